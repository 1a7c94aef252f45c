//! Password hashes: Argon2id with 19 MiB and two passes.

use anyhow::{Result, anyhow, ensure};
use argon2::password_hash::SaltString;
use argon2::{Argon2, PasswordHash, PasswordHasher, PasswordVerifier};
use unicode_normalization::UnicodeNormalization;

use crate::store::random;

const LENGTHS: std::ops::RangeInclusive<usize> = 8..=256;

/// A terminal and a tablet may encode one accented letter differently.
fn normalised(password: &str) -> String {
    password.nfkc().collect()
}

pub fn hash(password: &str) -> Result<String> {
    let (shortest, longest) = LENGTHS.into_inner();
    ensure!(
        LENGTHS.contains(&password.chars().count()),
        "a password has {shortest} to {longest} characters"
    );
    let hash = SaltString::encode_b64(&random::<16>()?).and_then(|salt| {
        Ok(Argon2::default().hash_password(normalised(password).as_bytes(), &salt)?.to_string())
    });
    hash.map_err(|error| anyhow!("cannot hash the password: {error}"))
}

/// Without a hash it takes as long, so that the time does not tell who is a user.
pub fn matches(password: &str, stored: Option<&str>) -> bool {
    match stored.and_then(|stored| PasswordHash::new(stored).ok()) {
        Some(stored) => {
            Argon2::default().verify_password(normalised(password).as_bytes(), &stored).is_ok()
        }
        None => {
            let _ = hash("nobody has this password");
            false
        }
    }
}

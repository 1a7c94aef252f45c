//! The words that name findings and their modifiers. They are short, and so can be copied freely.

use std::fmt;
use std::ops::Deref;

use arrayvec::ArrayString;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

const MAX_LETTERS: usize = 40;

macro_rules! name {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, TS)]
        pub struct $name(#[ts(type = "string")] ArrayString<MAX_LETTERS>);

        impl $name {
            /// `None` if it is too long to be one. Only a scheme can say whether it is known.
            pub fn new(word: &str) -> Option<Self> {
                ArrayString::from(word).ok().map(Self)
            }

            /// For a word that is written in the source.
            pub fn of(word: &'static str) -> Self {
                Self::new(word).expect("the word is short")
            }

            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl Deref for $name {
            type Target = str;

            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl PartialEq<&str> for $name {
            fn eq(&self, other: &&str) -> bool {
                self.as_str() == *other
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(self)
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(self)
            }
        }
    };
}

name! {
    /// Such as `pleural_effusion`. It means the same finding in every bundle.
    FindingId
}

name! {
    /// Such as `left`, `lower_lobe` or `17mm`.
    Modifier
}

name! {
    /// Of a rule in the rulebook, such as `one_shadow`.
    RuleName
}

impl Modifier {
    /// No chest holds anything longer.
    pub const MAX_MILLIMETRES: u16 = 500;
    /// The one change that goes with `absent`.
    pub const RESOLVED: &str = "resolved";

    /// From `17mm` or `1.7cm`, to the nearest millimetre.
    pub fn measured(text: &str) -> Option<Self> {
        let (number, unit) = [("mm", 1.0), ("cm", 10.0)]
            .into_iter()
            .find_map(|(ending, unit)| Some((text.strip_suffix(ending)?, unit)))?;
        let number = number.trim_end_matches(['_', '-']);
        let is_plain = number.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.');
        let size = (number.parse::<f32>().ok().filter(|_| is_plain)? * unit).round();
        (1.0..=Self::MAX_MILLIMETRES.into()).contains(&size).then(|| Self::size(size as u16))
    }

    pub fn size(millimetres: u16) -> Self {
        Self::new(&format!("{millimetres}mm")).expect("a size is short")
    }

    /// Of a size.
    pub fn millimetres(self) -> Option<u16> {
        let size = self.strip_suffix("mm")?.parse().ok()?;
        (1..=Self::MAX_MILLIMETRES).contains(&size).then_some(size)
    }
}

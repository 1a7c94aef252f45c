//! Who may use the review page, and who is logged in.

use anyhow::{Result, ensure};
use rusqlite::{Connection, OptionalExtension, Row, params};
use serde_json::json;

use super::audit;
use super::studies::Person;
use crate::clock::{self, Moment};

#[derive(Clone)]
pub struct User {
    pub name: String,
    pub full_name: String,
    pub password_hash: String,
    /// Without it, the user can only look.
    pub can_sign: bool,
}

pub struct Login {
    pub user: User,
    pub created: Moment,
    pub last_used: Moment,
}

/// SHA-256 of a login's cookie, so that a copy of the store logs nobody in.
pub type TokenHash = [u8; 32];

impl User {
    fn read(row: &Row) -> rusqlite::Result<Self> {
        Ok(Self {
            name: row.get("name")?,
            full_name: row.get("full_name")?,
            password_hash: row.get("password")?,
            can_sign: row.get("can_sign")?,
        })
    }

    pub fn person(&self) -> Person<'_> {
        Person { name: &self.full_name, user: Some(&self.name) }
    }
}

/// Names match in any letter case.
pub fn find(db: &Connection, name: &str) -> Result<Option<User>> {
    Ok(db.query_row("SELECT * FROM users WHERE name = ?", [name], User::read).optional()?)
}

pub fn all(db: &Connection) -> Result<Vec<User>> {
    let mut query = db.prepare("SELECT * FROM users ORDER BY name")?;
    Ok(query.query_map([], User::read)?.collect::<Result<_, _>>()?)
}

pub fn add(db: &Connection, user: &User) -> Result<()> {
    let User { name, full_name, password_hash, can_sign } = user;
    let added = db.execute(
        "INSERT OR IGNORE INTO users VALUES (?, ?, ?, ?, 0)",
        params![name, full_name, password_hash, can_sign],
    )?;
    ensure!(added > 0, "there is a user called {name} already");
    let detail = json!({"user": name, "signs_as": full_name, "can_sign": can_sign});
    audit::log(db, None, "user added", detail)
}

pub fn set_can_sign(db: &Connection, name: &str, can_sign: bool) -> Result<()> {
    let changed =
        db.execute("UPDATE users SET can_sign = ? WHERE name = ?", params![can_sign, name])?;
    ensure!(changed > 0, "there is no user called {name}");
    audit::log(db, None, "role changed", json!({"user": name, "can_sign": can_sign}))
}

/// Those who cannot log in, because they come from a backup and nobody has said that they still may.
pub fn suspended(db: &Connection) -> Result<Vec<String>> {
    let mut query = db.prepare("SELECT name FROM users WHERE suspended ORDER BY name")?;
    Ok(query.query_map([], |row| row.get(0))?.collect::<Result<_, _>>()?)
}

pub(super) fn reinstate(db: &Connection, name: &str) -> Result<()> {
    let changed = db.execute("UPDATE users SET suspended = 0 WHERE name = ?", [name])?;
    ensure!(changed > 0, "there is no user called {name}");
    Ok(())
}

/// It lifts a suspension. It also ends the user's logins, as does the next.
pub fn set_password(db: &Connection, name: &str, hash: &str) -> Result<()> {
    let changed =
        db.execute("UPDATE users SET password = ?, suspended = 0 WHERE name = ?", [hash, name])?;
    ensure!(changed > 0, "there is no user called {name}");
    db.execute("DELETE FROM logins WHERE user = ? COLLATE NOCASE", [name])?;
    audit::log(db, None, "password changed", json!({"user": name}))
}

pub fn remove(db: &Connection, name: &str) -> Result<()> {
    let removed = db.execute("DELETE FROM users WHERE name = ?", [name])?;
    ensure!(removed > 0, "there is no user called {name}");
    audit::log(db, None, "user removed", json!({"user": name}))
}

/// False if the user is suspended, or their password has changed since it was checked. Logins from before `oldest` go.
pub fn log_in(db: &Connection, user: &User, token: TokenHash, oldest: Moment) -> Result<bool> {
    db.execute("DELETE FROM logins WHERE created < ?", [oldest])?;
    let added = db.execute(
        "INSERT INTO logins SELECT ?1, name, ?2, ?2 FROM users WHERE name = ?3 AND password = ?4 AND NOT suspended",
        params![token, clock::now(), user.name, user.password_hash],
    )?;
    Ok(added > 0)
}

pub fn login(db: &Connection, token: TokenHash) -> Result<Option<Login>> {
    let mut query =
        db.prepare_cached("SELECT * FROM logins JOIN users ON name = user WHERE token = ?")?;
    let read = |row: &Row| {
        Ok(Login {
            user: User::read(row)?,
            created: row.get("created")?,
            last_used: row.get("last_used")?,
        })
    };
    Ok(query.query_row([token], read).optional()?)
}

pub fn keep_alive(db: &Connection, token: TokenHash) -> Result<()> {
    db.execute("UPDATE logins SET last_used = ? WHERE token = ?", params![clock::now(), token])?;
    Ok(())
}

pub fn log_out(db: &Connection, token: TokenHash) -> Result<()> {
    db.execute("DELETE FROM logins WHERE token = ?", [token])?;
    Ok(())
}

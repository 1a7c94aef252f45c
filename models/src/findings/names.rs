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

impl Modifier {
    /// No chest holds anything longer.
    pub const MAX_MILLIMETRES: u16 = 500;

    pub fn size(millimetres: u16) -> Self {
        Self::new(&format!("{millimetres}mm")).expect("a size is short")
    }

    /// Of a size.
    pub fn millimetres(self) -> Option<u16> {
        self.strip_suffix("mm")?.parse().ok()
    }
}

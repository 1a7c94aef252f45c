//! States, and the two kinds of modifier that a classifier can propose.

use std::fmt;

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::Modifier;

macro_rules! vocabulary {
    ($(#[$doc:meta])* $name:ident { $($(#[$variant_doc:meta])* $variant:ident = $word:literal,)+ }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, TS)]
        pub enum $name {
            $($(#[$variant_doc])* #[serde(rename = $word)] $variant,)+
        }

        impl $name {
            pub const ALL: &[Self] = &[$(Self::$variant),+];

            pub fn word(self) -> &'static str {
                match self {
                    $(Self::$variant => $word,)+
                }
            }

            pub fn from_word(word: &str) -> Option<Self> {
                Self::ALL.iter().copied().find(|value| value.word() == word)
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(self.word())
            }
        }
    };
}

vocabulary! {
    /// The first four are TS-MRGen's classes, in the order of the classifier's softmax.
    State {
        Present = "present",
        Absent = "absent",
        Uncertain = "uncertain",
        Omitted = "omitted",
        /// The classifier's score lies between its two thresholds.
        Undecided = "undecided",
        /// The classifier has shown no skill at this finding.
        NotAssessed = "not_assessed",
        /// A person cannot judge it on this image.
        Obscured = "obscured",
    }
}

vocabulary! {
    /// The patient's side, which is the opposite of the image's.
    Side {
        Left = "left",
        Right = "right",
        Bilateral = "bilateral",
    }
}

vocabulary! {
    Severity {
        Mild = "mild",
        Moderate = "moderate",
        Severe = "severe",
    }
}

impl Side {
    /// Both together: two different sides make bilateral.
    pub fn and(self, other: Self) -> Self {
        if self == other { self } else { Self::Bilateral }
    }
}

impl State {
    /// Whether prose asserts, doubts or denies a finding in this state.
    pub fn is_stated(self) -> bool {
        matches!(self, Self::Present | Self::Absent | Self::Uncertain)
    }

    /// Whether the finding is said to be there, for sure or possibly.
    pub fn is_raised(self) -> bool {
        matches!(self, Self::Present | Self::Uncertain)
    }

    /// Of two things said about one finding, the stronger stands.
    pub fn strength(self) -> u8 {
        match self {
            Self::Present => 3,
            Self::Uncertain => 2,
            Self::Absent => 1,
            Self::Omitted | Self::Undecided | Self::NotAssessed | Self::Obscured => 0,
        }
    }

    /// Raised, or waiting for a look.
    pub fn is_in_question(self) -> bool {
        self.is_raised() || self == Self::Undecided
    }
}

impl From<Side> for Modifier {
    fn from(side: Side) -> Self {
        Self::of(side.word())
    }
}

impl From<Severity> for Modifier {
    fn from(severity: Severity) -> Self {
        Self::of(severity.word())
    }
}

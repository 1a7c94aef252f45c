//! States and modifiers, with the words that people type for them.

use std::fmt;

use serde::{Deserialize, Serialize};

macro_rules! vocabulary {
    ($(#[$doc:meta])* $name:ident { $($(#[$variant_doc:meta])* $variant:ident = $word:literal,)+ }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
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
    /// Whether prose says anything about a finding in this state.
    pub fn is_stated(self) -> bool {
        matches!(self, Self::Present | Self::Absent | Self::Uncertain)
    }

    /// Whether the finding is said to be there, for sure or possibly. Only then can it have modifiers.
    pub fn is_raised(self) -> bool {
        matches!(self, Self::Present | Self::Uncertain)
    }

    /// Raised, or waiting for a look.
    pub fn is_in_question(self) -> bool {
        self.is_raised() || self == Self::Undecided
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Finding {
    pub state: State,
    pub side: Option<Side>,
    pub severity: Option<Severity>,
}

impl Finding {
    pub fn modifiers(self) -> impl Iterator<Item = &'static str> {
        self.side.map(Side::word).into_iter().chain(self.severity.map(Severity::word))
    }
}

impl From<State> for Finding {
    fn from(state: State) -> Self {
        Self { state, side: None, severity: None }
    }
}

/// As a person types it: `present:left:mild`.
impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.state)?;
        self.modifiers().try_for_each(|modifier| write!(f, ":{modifier}"))
    }
}

//! Why an update was refused, as one word that an alert can be chosen by.

use anyhow::Error;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum RefusalKind {
    /// The repository's metadata cannot be fetched.
    Unreachable,
    /// Something in it is not as the trusted keys signed it.
    Untrusted,
    /// It has expired, or the clock is wrong.
    Expired,
    /// The program has to be upgraded first.
    TooNew,
    Disk,
    Download,
    /// The release failed its self-test or its trial here.
    Failed,
    /// It is clearly worse on this box's own references.
    Worse,
    /// It waits for a person to accept it.
    Held,
    Other,
}

#[derive(Debug, thiserror::Error)]
#[error("{words}")]
struct Refusal {
    kind: RefusalKind,
    words: String,
}

impl RefusalKind {
    pub fn word(self) -> &'static str {
        match self {
            Self::Unreachable => "unreachable",
            Self::Untrusted => "untrusted",
            Self::Expired => "expired",
            Self::TooNew => "too_new",
            Self::Disk => "disk",
            Self::Download => "download",
            Self::Failed => "failed",
            Self::Worse => "worse",
            Self::Held => "held",
            Self::Other => "other",
        }
    }

    pub fn because(self, words: impl Into<String>) -> Error {
        Refusal { kind: self, words: words.into() }.into()
    }

    /// Gives this kind to an error that has none.
    pub fn unless_known(self, error: Error) -> Error {
        if error.is::<Refusal>() { error } else { self.because(format!("{error:#}")) }
    }

    pub fn of(error: &Error) -> Self {
        error.downcast_ref::<Refusal>().map_or(Self::Other, |refusal| refusal.kind)
    }
}

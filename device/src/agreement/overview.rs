//! What a running node keeps at hand for `/metrics` and the status page.

use super::drift::Drift;
use super::figures::Figures;
use super::{Ledger, Reference};

#[derive(Clone, Default)]
pub struct Overview {
    pub hospital: Figures,
    pub signed: Figures,
    pub drift: Vec<Drift>,
}

impl Overview {
    pub fn of(ledger: &Ledger) -> Self {
        let [hospital, signed] =
            [Reference::Hospital, Reference::Signed].map(|reference| ledger.figures(reference));
        Self { hospital, signed, drift: ledger.drift() }
    }
}

//! Whose a result is, and under which identifiers a receiver knows it.

use crate::store::Seed;
use crate::store::identity::Identity;

/// The same for every revision of a study and for their withdrawal, while its patient and order stay.
#[derive(Clone, Copy)]
pub struct Addressee<'a> {
    pub identity: &'a Identity,
    pub(super) seed: Seed,
    /// It stands for the study.
    pub(super) study: u128,
    pub(super) institution: &'a str,
}

/// From which [`Addressee::study`] is derived.
pub(super) const PURPOSE: &str = "fhir";

impl Addressee<'_> {
    /// It does not depend on the study's number, which a restored store may give anew.
    pub(super) fn exam_number(&self) -> u128 {
        self.seed.uuid(&format!("exam {} {}", self.identity.study_uid(), self.identity.address()))
    }
}

//! Clinical F1: whether two readings of the same studies call the same findings present.

pub use plainfilm_models::metrics::Tally;
use serde::Serialize;

#[derive(Clone, Debug, Serialize)]
pub struct ClinicalF1 {
    pub micro: Option<f64>,
    /// Over the findings that either reading has.
    pub r#macro: Option<f64>,
    /// In the scheme's order.
    pub findings: Vec<Tally>,
}

impl ClinicalF1 {
    /// Each case is a place in the scheme, whether it was expected, and whether it was found.
    pub fn of(places: usize, cases: impl IntoIterator<Item = (usize, bool, bool)>) -> Self {
        let mut findings = vec![Tally::default(); places];
        cases.into_iter().for_each(|(place, expected, found)| findings[place].add(expected, found));
        let r#macro = super::statistics::mean(findings.iter().filter_map(|tally| tally.f1()));
        Self { micro: Tally::total(findings.clone()).f1(), r#macro, findings }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn micro_pools_the_cases_and_macro_leaves_out_what_nobody_saw() {
        let cases = [
            (0, true, true),
            (0, true, true),
            (0, true, true),
            (1, true, false),
            (1, false, true),
            (2, false, false),
        ];
        let found = ClinicalF1::of(3, cases);
        assert_eq!((found.micro, found.r#macro), (Some(0.75), Some(0.5)));
    }
}

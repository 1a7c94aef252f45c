//! Joining a study's images.

use super::{Analysis, Refusal, StudyScores};
use crate::radiograph::PatientIdentity;

/// The scores of the chest views, or the most telling reason why there are none to use.
pub fn study_scores<'a>(
    analyses: impl Iterator<Item = &'a Analysis> + Clone,
) -> Result<StudyScores, Refusal> {
    if !PatientIdentity::are_one(analyses.clone().map(|image| &image.patient)) {
        return Err(Refusal::MixedPatients);
    }
    let refusal = analyses.clone().filter_map(|image| image.outcome.as_ref().err().copied()).min();
    if let Some(child @ (Refusal::Child | Refusal::LooksLikeChild)) = refusal {
        return Err(child);
    }
    let views = analyses
        .clone()
        .map(|image| image.outcome.as_ref().ok().filter(|_| !image.yields_in(analyses.clone())));
    // A refused image beside a lateral is probably the frontal, so its reason says more.
    let without_frontal = if views.clone().flatten().next().is_some() {
        Refusal::LateralOnly
    } else {
        Refusal::NoImage
    };
    let refusal = refusal.filter(|&refusal| refusal != Refusal::NoImage).unwrap_or(without_frontal);
    let mut scores = StudyScores::new(views).ok_or(refusal)?;
    // An object with no image in it, such as a dose report, hides nothing. Nor does a subtraction.
    let hides = |refusal: &Refusal| !matches!(refusal, Refusal::NoImage | Refusal::Subtraction);
    let is_lost =
        |image: &Analysis| image.failure.is_some() || image.outcome.as_ref().is_err_and(hides);
    scores.is_whole = !analyses.clone().any(is_lost);
    Ok(scores)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::graphs::ViewScores;
    use crate::image::Region;
    use crate::radiograph::Tags;
    use crate::reading::ChestView;

    fn chest(lateral: bool, patient: &str) -> Analysis {
        let scores = ViewScores { raised: vec![0.5], ..ViewScores::default() };
        let chest = ChestView { lateral, ..ChestView::new(Region::WHOLE, scores) };
        Analysis { patient: PatientIdentity::new(|_| patient), outcome: Ok(chest), failure: None }
    }

    fn refused(refusal: Refusal) -> Analysis {
        Analysis { patient: PatientIdentity::default(), outcome: Err(refusal), failure: None }
    }

    #[test]
    fn the_tags_of_a_damaged_file_still_count() {
        let damaged = |age, patient: &str| {
            let tags = Tags {
                age_years: Some(age),
                patient: PatientIdentity::new(|_| patient),
                ..Tags::default()
            };
            study_scores([chest(false, "a"), Analysis::without_pixels(Some(tags))].iter()).err()
        };
        assert_eq!(
            [damaged(50.0, "a"), damaged(5.0, "a"), damaged(50.0, "b")],
            [None, Some(Refusal::Child), Some(Refusal::MixedPatients)]
        );
    }

    #[test]
    fn a_study_needs_a_frontal_view_of_one_adult() {
        for (images, expected) in [
            (vec![chest(false, "a"), chest(true, "a"), refused(Refusal::ForProcessing)], None),
            (vec![chest(true, "a"), refused(Refusal::NoImage)], Some(Refusal::LateralOnly)),
            (vec![chest(true, "a"), refused(Refusal::Negative)], Some(Refusal::Negative)),
            (vec![chest(false, "a"), refused(Refusal::Child)], Some(Refusal::Child)),
            (
                vec![chest(false, "a"), refused(Refusal::LooksLikeChild)],
                Some(Refusal::LooksLikeChild),
            ),
            (vec![chest(false, "a"), chest(false, "b")], Some(Refusal::MixedPatients)),
            (vec![refused(Refusal::NoImage)], Some(Refusal::NoImage)),
        ] {
            assert_eq!(study_scores(images.iter()).err(), expected);
        }
    }
}

//! From radiographs to findings: what is refused, how a study's views are joined, and how scores
//! become states.

mod analyser;
mod analysis;
mod chest_view;
mod decision;
mod refusal;
mod study;

pub use self::analyser::Analyser;
pub use self::analysis::Analysis;
pub use self::chest_view::ChestView;
pub(crate) use self::decision::described;
pub use self::decision::{
    Assessment, Calibration, Decisions, Frontal, Rule, SideLimits, StudyScores, Thresholds,
    log_odds,
};
pub use self::refusal::{MIN_AGE_YEARS, MIN_IMAGE_SIDE, Refusal, Term};
pub use self::study::study_scores;

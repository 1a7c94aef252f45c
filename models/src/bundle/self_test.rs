//! Running every graph of a bundle once, on this machine.

use anyhow::{Result, ensure};

use super::Bundle;
use crate::examination::Examiner;
use crate::runtime::{Timer, Writer};
use crate::view::View;

pub const WRONG_ANSWERS: &str = "on this machine the model does not give its known answers";

impl Bundle<'_> {
    /// The classifier and the writer must give their known answers. The gate and TIMER have none,
    /// and must give finite numbers.
    pub fn self_test(&self) -> Result<()> {
        let (manifest, known) = (&self.manifest, &self.manifest.known_answer);
        let (examiner, writer) = (Examiner::load(self)?, Writer::load(self)?);
        let (_, scores, assessment) = examiner.assess_sample(manifest)?;
        let report = writer.write(&assessment.findings)?.findings_text;
        ensure!(known.is_reproduced_by(&assessment.probabilities, &report), WRONG_ANSWERS);
        examiner.gate.sight(&View::of(&known.picture(), manifest.view_size))?;
        Timer::load(self)?.map(|timer| timer.write(&scores, writer.language())).transpose()?;
        Ok(())
    }
}

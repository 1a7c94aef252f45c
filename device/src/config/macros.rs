//! A name for some findings and text, which the typing box offers.

use anyhow::{Context, Result, ensure};
use plainfilm_models::findings::{Edits, ImageEdits, Scheme, State};
use serde::{Deserialize, Serialize};
use ts_rs::TS;

const MAX_NAME_CHARS: usize = 40;
const MAX_TEXT_CHARS: usize = 4000;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, TS)]
#[serde(default, deny_unknown_fields)]
pub struct Macro {
    pub name: String,
    /// As they are typed on the command line.
    pub findings: String,
    /// For the findings section.
    pub text: String,
    pub impression: String,
}

impl Macro {
    /// Names match in any letter case, however they are spaced.
    pub fn key(name: &str) -> String {
        name.split_whitespace().collect::<Vec<_>>().join(" ").to_lowercase()
    }

    /// Its findings, if all of it is valid.
    pub fn edits(&self, scheme: &Scheme) -> Result<Edits> {
        let Self { name, findings, text, impression } = self;
        let is_name = (1..=MAX_NAME_CHARS).contains(&name.trim().chars().count());
        ensure!(
            is_name && !name.contains(char::is_control),
            "a macro's name has 1 to {MAX_NAME_CHARS} characters"
        );
        let parts = [findings, text, impression];
        ensure!(parts.iter().any(|it| !it.trim().is_empty()), "the macro {name} is empty");
        ensure!(
            parts.iter().all(|it| it.chars().count() <= MAX_TEXT_CHARS),
            "each part of the macro {name} has up to {MAX_TEXT_CHARS} characters"
        );
        let edits =
            Edits::parse_list(scheme, findings).with_context(|| format!("the macro {name}"))?;
        let is_models = |state| matches!(state, State::Undecided | State::NotAssessed);
        ensure!(
            edits.image == ImageEdits::default()
                && !edits.iter().any(|it| is_models(it.finding.state())),
            "the macro {name} may only set findings as a signer does, and rest=normal"
        );
        Ok(edits)
    }
}

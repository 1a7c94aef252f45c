//! A revision of format 4 held a person's edits of whole findings, and the model's proposal only
//! within its draft.

use anyhow::Result;
use plainfilm_models::draft::{Draft, Proposal};
use plainfilm_models::findings::{Edit, Edits, Finding, Rest, State};
use plainfilm_models::reading::Assessment;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::actions::Actions;
use super::work::{Held, Reopened, Work};

pub fn convert_revision(revision: &mut Value) -> Result<()> {
    let draft: Option<Draft> = field(&revision["record"]["outcome"]["drafted"])?;
    if let Some(draft) = &draft {
        let old = &mut revision["record"]["outcome"]["drafted"];
        let proposal = proposal_in(draft, old)?;
        if draft.ratio.is_none() {
            old["unstated_ratio"] = old["proposed_ratio"].clone();
        }
        revision["record"]["proposal"] = json!(proposal);
    }

    let edits: Edits = field(&revision["edits"])?;
    let mut work = Work {
        findings: edits.iter().map(|edit| (edit.id, held(&edit.finding))).collect(),
        rest_is_normal: edits.rest == Rest::Normal,
        image: edits.image,
        typed: field(&revision["typed"])?,
        comparison: field(&revision["comparison"])?,
        ..Work::default()
    };
    let mut reopened: Vec<Edit> = field(&revision["reopened"])?;
    reopened.retain(|edit| {
        let entry = draft.as_ref().and_then(|draft| draft.entry(&edit.id));
        edits.get(edit.id).is_none_or(|set| set.state() == State::Undecided)
            && !entry.is_some_and(|entry| entry.covered)
    });
    for edit in &reopened {
        let why = "A later image speaks against it.".to_owned();
        work.reopened.insert(edit.id, Reopened { why, was: held(&edit.finding) });
    }
    revision["reopened"] = json!(reopened);
    revision["actions"] = json!(Actions::from(work));
    revision.as_object_mut().and_then(|fields| fields.remove("edits"));
    Ok(())
}

fn field<T: DeserializeOwned + Default>(value: &Value) -> Result<T> {
    Ok(serde_json::from_value::<Option<T>>(value.clone())?.unwrap_or_default())
}

fn held(finding: &Finding) -> Vec<Held> {
    (0..).zip(finding.occurrences()).map(|(number, it)| Held::new(number, it.clone())).collect()
}

fn proposal_in(draft: &Draft, old: &Value) -> Result<Proposal> {
    let entries = || draft.findings.iter();
    let assessment = Assessment {
        findings: entries().map(|entry| (entry.id, entry.proposed.clone())).collect(),
        probabilities: entries().filter_map(|it| Some((it.id, it.probability?))).collect(),
        shown_by: entries().filter_map(|it| Some((it.id, it.shown_by?))).collect(),
        abnormal_probability: draft.abnormal_probability,
        likely_normal: draft.likely_normal,
        because: Default::default(),
    };
    Ok(Proposal {
        assessment,
        observations: entries().filter_map(|it| Some((it.id, it.observation?))).collect(),
        quality: draft.quality.clone(),
        ratio: field(&old["proposed_ratio"])?,
    })
}

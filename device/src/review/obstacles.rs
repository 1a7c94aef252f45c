//! All that stands between a study and a signature, of its report or of an addendum, on any route.

use anyhow::Result;
use plainfilm_models::anatomy::Flaw;
use plainfilm_models::draft::{Draft, Entry};
use plainfilm_models::findings::{Rest, State};
use plainfilm_models::text::Contradiction as TextClash;
use rusqlite::Connection;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::store::doubts::DoubtKind;
use crate::store::revision::Revision;
use crate::store::studies::Study;
use crate::store::trusted_time;
use crate::wording::{self, capitalised};

#[derive(Serialize, TS)]
pub struct Obstacle {
    pub kind: ObstacleKind,
    /// Whole sentences.
    pub text: String,
    /// What a signer confirms to pass it. Without one, it has to be mended.
    pub promise: Option<&'static str>,
    /// Where to mend it.
    pub occurrence: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, TS, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
#[value(rename_all = "snake_case")]
pub enum ObstacleKind {
    #[value(skip)]
    Revising,
    #[value(skip)]
    Dismissed,
    #[value(skip)]
    NoPatient,
    #[value(skip)]
    DamagedImage,
    #[value(skip)]
    Clock,
    #[value(skip)]
    Mirrored,
    #[value(skip)]
    Question,
    #[value(skip)]
    Reopened,
    #[value(skip)]
    NoText,
    #[value(skip)]
    NoChange,
    Conflict,
    Contradiction,
    UncodedText,
    CutOff,
    RatioDisagrees,
    OldText,
    #[value(skip)]
    LateImages,
}

impl ObstacleKind {
    /// Those that `despite_conflict` and `despite_contradictions` confirm.
    pub fn despite(conflict: bool, contradictions: bool) -> impl Iterator<Item = Self> {
        conflict.then_some(Self::Conflict).into_iter().chain(
            [Self::Contradiction, Self::UncodedText].into_iter().filter(move |_| contradictions),
        )
    }

    fn promise(self) -> Option<&'static str> {
        Some(match self {
            Self::Conflict => "These images are this patient's",
            Self::Contradiction => "My text and the findings are both as I mean them",
            Self::UncodedText => "What is called normal is true beside my text",
            Self::CutOff => "The rest is normal as far as the image shows",
            Self::RatioDisagrees => "The ratio and the heart's size are both as I mean them",
            Self::OldText => "My text is true of these images",
            Self::LateImages => "I have looked at every image",
            _ => return None,
        })
    }
}

#[derive(Default)]
struct List(Vec<Obstacle>);

impl List {
    fn add(&mut self, kind: ObstacleKind, applies: bool, text: impl Into<String>) {
        let obstacle =
            Obstacle { kind, text: text.into(), promise: kind.promise(), occurrence: None };
        self.0.extend(applies.then_some(obstacle));
    }
}

/// `revision` is what would be signed: the latest, or what `sign::signable` makes of an amendment.
pub fn of(db: &Connection, study: &Study, revision: Option<&Revision>) -> Result<Vec<Obstacle>> {
    use ObstacleKind::*;
    let (mut list, signed) = (List::default(), study.latest.as_ref().filter(|_| study.is_signed()));
    let is_first = signed.is_none();
    let Some(revision) = revision.filter(|_| !(is_first && study.is_due)) else {
        list.add(Revising, true, "An image is being analysed.");
        return Ok(list.0);
    };
    list.add(Dismissed, study.dismissed.is_some(), "It is dismissed; restore it first.");
    let no_patient = "It has no patient; give it one on the review page.";
    list.add(NoPatient, is_first && !study.identity.has_patient(), no_patient);
    let damaged = "One of its stored images is missing or damaged; send it again from the unit or the archive.";
    list.add(DamagedImage, is_first && study.damaged_images > 0, damaged);
    let fault = trusted_time::fault(db)?;
    list.add(Clock, fault.is_some(), format!("{}.", capitalised(&fault.unwrap_or_default())));
    match revision.draft() {
        Some(draft) => of_findings(&mut list, revision, draft, signed.and_then(Revision::draft)),
        None => list.add(
            NoText,
            revision.typed.is_blank(),
            "It was not analysed, so there is no report to sign until you type one.",
        ),
    }
    let was_withdrawn = study.doubts.iter().any(|doubt| doubt.kind == DoubtKind::Withdrawn);
    let conflict = match study.conflict {
        true => "Another patient's images have this study's UID.",
        false => "Its last report was withdrawn, and it still has the same patient.",
    };
    list.add(Conflict, is_first && (study.conflict || was_withdrawn), conflict);

    // An addendum's codes have to follow its text, or it would correct nothing for those who read codes.
    let codings = revision.codings.iter().filter(|_| !is_first);
    let is_new = |it: &&TextClash| {
        signed.is_none_or(|old| !old.contradictions.contains(it) && !old.codings.contains(it))
    };
    let doubts = revision.contradictions.iter().chain(codings).filter(is_new);
    let doubts: Vec<_> = doubts.filter_map(|it| in_words(revision, it)).collect();
    let text = format!("Typed text contradicts a finding.\n{}", doubts.join("\n"));
    list.add(Contradiction, !doubts.is_empty(), text);
    let uncoded = uncoded_text(revision, signed);
    let text = format!(
        "The rest is called normal, but no finding accounts for this text.\n{}",
        uncoded.join("\n")
    );
    list.add(UncodedText, !uncoded.is_empty(), text);
    let work = revision.actions.work();
    let old_text = "The text was typed before an image left this study.";
    list.add(OldText, work.is_text_in_doubt && !work.typed.is_blank(), old_text);

    if let Some(signed) = signed {
        let is_late = revision.images.iter().any(|id| !signed.images.contains(id));
        let text = "An image came after the report was signed, and the model has not read it.";
        list.add(LateImages, is_late, text);
        let is_empty = revision.addendum.as_ref().is_none_or(|it| it.text.is_empty());
        list.add(NoChange, is_empty, "The addendum is empty.");
    }
    list.0.sort_by_key(|obstacle| obstacle.promise.is_some());
    Ok(list.0)
}

/// In quotation marks. What the `signed` report has, or a contradiction names, is not asked twice.
fn uncoded_text(revision: &Revision, signed: Option<&Revision>) -> Vec<String> {
    let is_normal = |it: &&Revision| it.draft().is_some_and(|draft| draft.rest == Rest::Normal);
    let is_contradicted = |id: &_| revision.contradictions.iter().any(|it| it.finding == *id);
    let sentences: Vec<&str> = match &revision.remarks {
        Some(all) => {
            let open = all.iter().filter(|it| !it.raises.iter().any(is_contradicted));
            open.map(|it| &*it.sentence).collect()
        }
        None => revision.typed.findings.lines().chain(revision.typed.impression.lines()).collect(),
    };
    let is_new = |sentence: &&str| {
        let old = signed.filter(is_normal).map(|it| [&it.typed.findings, &it.typed.impression]);
        !sentence.trim().is_empty() && !old.iter().flatten().any(|text| text.contains(sentence))
    };
    let sentences = sentences.into_iter().filter(|_| is_normal(&revision)).filter(is_new);
    sentences.map(|sentence| format!("“{sentence}”")).collect()
}

/// What was confirmed for the `signed` report is not asked again.
fn of_findings(list: &mut List, revision: &Revision, draft: &Draft, signed: Option<&Draft>) {
    use ObstacleKind::*;
    let is_unsettled = draft.orientation.is_none() && draft.quality.contains(&Flaw::Mirrored);
    list.add(Mirrored, is_unsettled, "An image looks mirrored; say whether it is.");

    let work = revision.actions.work();
    let question = |entry: &Entry| {
        work.occurrences(entry).into_iter().find(|it| it.occurrence.state == State::Undecided)
    };
    let is_reopened = |entry: &&Entry| revision.reopened.iter().any(|edit| edit.id == entry.id);
    let lists: [(_, Vec<&Entry>, _); 2] = [
        (
            Question,
            draft.findings.iter().filter(|it| question(it).is_some()).collect(),
            "These findings are undecided",
        ),
        (
            Reopened,
            draft.findings.iter().filter(is_reopened).collect(),
            "The images have changed, so look at these again",
        ),
    ];
    for (kind, mut entries, heading) in lists {
        entries.sort_by_key(|entry| !entry.urgent);
        let Some(&first) = entries.first() else { continue };
        let names: Vec<_> = entries.iter().map(|entry| entry.name.as_str()).collect();
        let held = question(first).or_else(|| work.occurrences(first).into_iter().next());
        let text = format!("{heading}: {}.", names.join(", "));
        let occurrence = held.map(|held| held.id(first.id));
        list.0.push(Obstacle { kind, text, promise: None, occurrence });
    }

    let is_normal = |draft: &Draft| draft.rest == Rest::Normal;
    let limits = draft.quality.iter().filter(|flaw| flaw.limits_view()).map(Flaw::to_string);
    let limits = limits.collect::<Vec<_>>().join(", ");
    list.add(
        CutOff,
        is_normal(draft) && !signed.is_some_and(is_normal) && !limits.is_empty(),
        format!("{}: the image may not show all that is called normal.", capitalised(&limits)),
    );
    let disagreeing = |draft: &Draft| draft.ratio.filter(|ratio| ratio.disagrees);
    if let Some(ratio) = disagreeing(draft).filter(|&it| signed.and_then(disagreeing) != Some(it)) {
        let value = ratio.lines.stated();
        let text = format!("A ratio of {value} contradicts what the report says of the heart.");
        list.add(RatioDisagrees, true, text);
    }
}

/// As in “No effusion.” But pleural effusion is present, left.
pub fn in_words(revision: &Revision, contradiction: &TextClash) -> Option<String> {
    let entry = revision.draft()?.entry(&contradiction.finding)?;
    Some(format!("“{}” But {} is {}.", contradiction.sentence, entry.name, wording::summary(entry)))
}

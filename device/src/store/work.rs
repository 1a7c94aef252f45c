//! What people have made of a study: the sum of their acts. Each revision keeps these as JSON.

use std::collections::BTreeMap;

use plainfilm_models::anatomy::Point;
use plainfilm_models::draft::Entry;
use plainfilm_models::findings::{
    Edit, Edits, Finding, FindingId, ImageEdits, Modifier, Occurrence, Rest, Side, State,
};
use plainfilm_models::rules::{speaks_against, turned_whole};
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::{ImageId, StudyId};
use crate::clock::Moment;

/// Since a prior study, in the order of their keys on the page.
pub const CHANGES: [&str; 5] = ["unchanged", "improved", "worse", Modifier::RESOLVED, "new"];

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Work {
    /// The findings that a person has touched. The others are the model's.
    pub findings: BTreeMap<FindingId, Vec<Held>>,
    /// Those that have to be looked at again.
    pub reopened: BTreeMap<FindingId, Reopened>,
    pub rest_is_normal: bool,
    pub image: ImageEdits,
    pub typed: Typed,
    /// It was typed about images that are no longer all the study's.
    pub is_text_in_doubt: bool,
    /// What the signer of an addendum says of it.
    pub note: String,
    /// Without it, the site's list decides.
    pub critical: Option<bool>,
    pub told: Option<Told>,
    pub comparison: Option<Comparison>,
}

/// An occurrence, with its identity and all that a person has attached to it.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Held {
    /// No two of a finding ever share one. The model's own is 0.
    pub number: u32,
    pub occurrence: Occurrence,
    /// What it was before it was denied, and will be if it is raised again.
    pub dormant: Option<Occurrence>,
    /// If its side comes from an image, and so turns with the answer to whether that is mirrored.
    pub side_as_shown: Option<Side>,
    pub marks: Vec<Mark>,
    /// A size that the ruler gave, on an image that is not corrected for magnification.
    pub at_detector: Option<Modifier>,
    /// The key of the prior study's occurrence that it is the same as.
    pub follows: Option<String>,
}

/// A click or a ruler. It stays on the image for as long as the occurrence has the words that it gave.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Mark {
    pub image: ImageId,
    pub from: Point,
    pub to: Option<Point>,
    pub words: Vec<Modifier>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Reopened {
    pub why: String,
    /// The person's, which stands again if they keep it.
    pub was: Vec<Held>,
}

/// A person's own text for each section.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize, TS)]
pub struct Typed {
    pub findings: String,
    pub impression: String,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum TextBox {
    Findings,
    Impression,
    Addendum,
}

#[derive(Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct Told {
    pub whom: String,
    pub at: Moment,
}

/// The prior study that the signer compared it with.
#[derive(Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct Comparison {
    pub study: StudyId,
    /// As YYYY-MM-DD.
    pub date: Option<String>,
}

/// One change to one thing. It holds its result, so it means the same under any model and release.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Act {
    Put(FindingId, Box<Held>),
    Remove(FindingId, u32),
    /// Back to the model's proposal.
    Reset(FindingId),
    /// A reopened finding stands as the person had it.
    Keep(FindingId),
    Rest(bool),
    Image(ImageEdits),
    Text(TextBox, String),
    Critical(bool),
    Told(Option<Told>),
    Comparison(Option<Comparison>),
    NewImages(NewImages),
    /// Images have left the study, so everything is asked again, for this reason.
    AskAgain(String),
    /// The work on another study, whose images have all come here. This one says otherwise of those findings.
    Adopt(Box<Work>, Vec<FindingId>),
    /// A join is undone. The first work came with it, and the second was here before.
    Disown(Box<[Work; 2]>),
    /// The work is as it was before a join.
    Revert(Box<Work>),
    /// The images are another patient's, so no comparison holds, and nobody has been told.
    OtherPatient,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct NewImages {
    /// See `rules::shown_by_late_images`.
    pub shown: Vec<(FindingId, Finding)>,
    pub has_frontal: bool,
    /// One replaces a copy that was flipped or turned, so a side that was set may be the wrong one.
    pub is_reoriented: bool,
}

impl Typed {
    pub fn is_blank(&self) -> bool {
        self.findings.trim().is_empty() && self.impression.trim().is_empty()
    }
}

impl Held {
    pub fn new(number: u32, occurrence: Occurrence) -> Self {
        Self {
            number,
            occurrence,
            dormant: None,
            side_as_shown: None,
            marks: Vec::new(),
            at_detector: None,
            follows: None,
        }
    }

    /// How the API and the obstacles name it.
    pub fn id(&self, finding: FindingId) -> String {
        format!("{finding}/{}", self.number)
    }

    /// Whether it is more than a finding's bare denial.
    pub fn is_listed(&self) -> bool {
        self.occurrence.state.is_in_question() || self.occurrence.is_resolved()
    }

    /// Those of a denied one wait with its details.
    pub fn drop_untrue_marks(&mut self) {
        let words = &self.dormant.as_ref().unwrap_or(&self.occurrence).modifiers;
        self.marks.retain(|mark| mark.words.iter().all(|word| words.contains(word)));
    }

    /// Whether it says what has become of something since a prior study.
    fn is_compared(&self) -> bool {
        self.follows.is_some() || CHANGES.iter().any(|change| self.occurrence.has(change))
    }

    pub fn is_sized_at_detector(&self) -> bool {
        self.at_detector.is_some_and(|size| self.occurrence.modifiers.contains(&size))
    }
}

pub fn finding_of(all: &[Held]) -> Finding {
    Finding::of(all.iter().map(|held| held.occurrence.clone()).collect())
}

impl Work {
    /// What the rulebook takes.
    pub fn edits(&self) -> Edits {
        let edit = |(&id, all): (_, &Vec<Held>)| Edit { id, finding: finding_of(all) };
        let mut edits: Edits = self.findings.iter().map(edit).collect();
        edits.rest = if self.rest_is_normal { Rest::Normal } else { Rest::Unreviewed };
        edits.image = self.image;
        edits
    }

    /// A person's, or else the model's as the draft shows them.
    pub fn occurrences(&self, entry: &Entry) -> Vec<Held> {
        let adopt = |(number, shown): (u32, &Occurrence)| {
            let own = entry.proposed.occurrences().get(number as usize);
            let own = own.filter(|own| own.state.is_in_question());
            // A question that "the rest is normal" has answered still knows where it was.
            let dormant = own
                .filter(|_| entry.covered)
                .map(|own| turned_whole(own, false, self.image.orientation));
            let side_as_shown = own.and_then(Occurrence::side);
            Held { side_as_shown, dormant, ..Held::new(number, shown.clone()) }
        };
        // What only follows from another finding is changed there, and is nobody's to adopt.
        let models = || match entry.implied {
            0 => (0..).zip(entry.finding.occurrences()).map(adopt).collect(),
            _ => vec![Held::new(0, Occurrence::new(State::NotAssessed, []))],
        };
        self.findings.get(&entry.id).cloned().unwrap_or_else(models)
    }

    pub fn text(&self, text_box: TextBox) -> &str {
        match text_box {
            TextBox::Findings => &self.typed.findings,
            TextBox::Impression => &self.typed.impression,
            TextBox::Addendum => &self.note,
        }
    }

    pub fn apply(&mut self, act: &Act) {
        match act.clone() {
            Act::Put(id, held) => {
                self.reopened.remove(&id);
                let all = self.findings.entry(id).or_default();
                match all.iter_mut().find(|old| old.number == held.number) {
                    Some(old) => *old = *held,
                    None => all.push(*held),
                }
            }
            Act::Remove(id, number) => {
                self.findings.entry(id).or_default().retain(|held| held.number != number)
            }
            Act::Reset(id) => {
                self.findings.remove(&id);
                self.reopened.remove(&id);
            }
            Act::Keep(id) => self.findings.extend(self.reopened.remove(&id).map(|it| (id, it.was))),
            Act::Rest(is_normal) => self.rest_is_normal = is_normal,
            Act::Image(image) => self.image = image,
            Act::Text(TextBox::Findings, text) => self.typed.findings = text,
            Act::Text(TextBox::Impression, text) => self.typed.impression = text,
            Act::Text(TextBox::Addendum, text) => self.note = text,
            Act::Critical(is_marked) => self.critical = Some(is_marked),
            Act::Told(told) => self.told = told,
            Act::Comparison(comparison) => self.comparison = comparison,
            Act::NewImages(images) => self.meet(&images),
            Act::AskAgain(why) => {
                self.forget_images(true);
                for id in Vec::from_iter(self.findings.keys().copied()) {
                    self.reopen(id, &why, true);
                }
                self.is_text_in_doubt = !self.typed.is_blank();
                (self.critical, self.told, self.comparison) = (None, None, None);
            }
            Act::Adopt(other, contested) => self.adopt(*other, &contested),
            Act::Disown(works) => self.disown(&works[0], &works[1]),
            Act::Revert(earlier) => *self = *earlier,
            Act::OtherPatient => {
                let compared =
                    self.findings.iter().filter(|(_, all)| all.iter().any(Held::is_compared));
                for id in Vec::from_iter(compared.map(|(&id, _)| id)) {
                    self.reopen(id, "It was compared with another patient's study.", false);
                }
                (self.told, self.comparison) = (None, None);
            }
        }
    }

    /// What either study raised is kept. A denial comes along only where nothing here speaks against it.
    fn adopt(&mut self, other: Self, contested: &[FindingId]) {
        for (id, theirs) in other.findings {
            let is_contested = contested.contains(&id);
            if !theirs.iter().any(Held::is_listed) {
                if !is_contested {
                    self.findings.entry(id).or_insert(theirs);
                }
                continue;
            }
            let all = self.findings.entry(id).or_default();
            // The model's own occurrence, which is number 0, may be another one here.
            let mut number = all.iter().map(|held| held.number).max().unwrap_or(0);
            all.retain(Held::is_listed);
            for held in theirs.into_iter().filter(Held::is_listed) {
                if all.iter().all(|own| own.occurrence != held.occurrence) {
                    number += 1;
                    all.push(Held { number, ..held });
                }
            }
            self.reopened.remove(&id);
            if is_contested || other.reopened.contains_key(&id) {
                self.reopen(
                    id,
                    "It comes from another study, so check it against all the images.",
                    false,
                );
            }
        }
        for (own, theirs) in [
            (&mut self.typed.findings, other.typed.findings),
            (&mut self.typed.impression, other.typed.impression),
        ] {
            if !own.contains(theirs.trim()) {
                *own = format!("{}\n{}", own.trim_end(), theirs.trim()).trim_start().to_owned();
            }
        }
        self.is_text_in_doubt |= other.is_text_in_doubt;
        self.critical = self.critical.or(other.critical.filter(|&is_marked| is_marked));
        self.told = self.told.take().or(other.told);
    }

    /// Takes out what came with `theirs`, unless it was here before or has been changed since.
    fn disown(&mut self, theirs: &Self, before: &Self) {
        for &id in theirs.findings.keys() {
            let has = |work: &Self, held: &Held| {
                let mut listed = work.findings.get(&id).into_iter().flatten();
                listed.any(|it| {
                    it.is_listed() && it.occurrence.modifiers == held.occurrence.modifiers
                })
            };
            let keep_own = |all: &mut Vec<Held>| {
                all.retain(|held| !held.is_listed() || !has(theirs, held) || has(before, held));
                all.is_empty()
            };
            if self.findings.get_mut(&id).is_some_and(keep_own) {
                self.findings.remove(&id);
            }
            if self.reopened.get_mut(&id).is_some_and(|it| keep_own(&mut it.was)) {
                self.reopened.remove(&id);
            }
        }
        for section in [TextBox::Findings, TextBox::Impression] {
            let brought = theirs.text(section).trim();
            if !before.text(section).contains(brought) {
                let rest = self.text(section).replacen(brought, "", 1);
                self.apply(&Act::Text(section, rest.trim().to_owned()));
            }
        }
    }

    /// A person's work was about the images that they saw.
    fn meet(&mut self, images: &NewImages) {
        self.forget_images(images.has_frontal);
        for Edit { id, finding: set } in self.edits().iter() {
            let mut shown = images.shown.iter().filter(|(own, _)| *own == id);
            if images.is_reoriented && set.side().is_some() {
                self.reopen(
                    id,
                    "An image was sent again flipped or turned, so check its side.",
                    true,
                );
            } else if let Some((_, shown)) = shown.find(|(_, it)| speaks_against(it, &set)) {
                let verb = if shown.state() == State::Present { "shows" } else { "may show" };
                let side = match shown.side() {
                    Some(Side::Bilateral) => " on both sides".to_owned(),
                    side => side.map(|side| format!(" on the {side}")).unwrap_or_default(),
                };
                self.reopen(id, &format!("A later image {verb} it{side}."), false);
            }
        }
    }

    fn forget_images(&mut self, frontal_too: bool) {
        self.rest_is_normal = false;
        // Whoever marks a new finding as routine has to have seen it.
        self.critical.take_if(|is_marked| !*is_marked);
        if frontal_too {
            self.image = ImageEdits::default();
            self.findings.values_mut().flatten().for_each(|held| held.side_as_shown = None);
        }
    }

    /// Nothing is lost. What a person raised stands, or becomes a question; what they denied gives
    /// way to the model's proposal, so that the worklist shows what the new image does.
    fn reopen(&mut self, id: FindingId, why: &str, as_question: bool) {
        let Some(mut all) = self.findings.remove(&id) else { return };
        let was = self.reopened.remove(&id).map_or_else(|| all.clone(), |earlier| earlier.was);
        self.reopened.insert(id, Reopened { why: why.to_owned(), was });
        for held in all.iter_mut().filter(|it| as_question && it.occurrence.state.is_raised()) {
            let question = Occurrence::new(State::Undecided, held.occurrence.modifiers.clone());
            held.dormant = Some(std::mem::replace(&mut held.occurrence, question));
        }
        if all.iter().any(|held| held.occurrence.state.is_in_question()) {
            self.findings.insert(id, all);
        }
    }
}

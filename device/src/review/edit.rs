//! Changing a study's report. Each change to an unsigned study is a new revision. A signed one is
//! reopened, and its changes wait as an amendment until that is signed as an addendum.

use anyhow::{Context, Result, bail, ensure};
use plainfilm_models::Model;
use rusqlite::Connection;

use super::action::Action;
use super::derive::derive;
use super::step::Making;
use super::{invalid, unless};
use crate::store::actions::Change;
use crate::store::revision::Revision;
use crate::store::studies::{self, Author, Person, Refused, Study};
use crate::store::{Store, StudyId, deployment, history};

const MAX_KEY_CHARS: usize = 64;
/// Others may get their changes in while one is being worded, which is then made again.
const MAX_ATTEMPTS: usize = 20;

pub enum Request<'a> {
    Act(&'a [Action]),
    Undo,
    Redo,
    /// Drops the unsigned addendum.
    Discard,
}

/// What the person had before them.
#[derive(Clone, Copy)]
pub enum Seen {
    /// The study, unsigned, whatever its revision.
    Unsigned,
    /// This revision, which has to be the latest and unsigned.
    Exactly(u32),
    /// This revision. Other people's actions may have followed it.
    Revision(u32),
    /// This many changes, which have to be all.
    Change(u32),
}

pub struct Editing<'a> {
    pub store: &'a Store,
    pub model: &'a Model,
    pub editor: Person<'a>,
    /// A request that is sent again with the same one counts once.
    pub key: Option<&'a str>,
}

impl Editing<'_> {
    /// The report is worded outside any transaction, so that no image waits for the writer. `answer`
    /// runs in the one that stores it, so it never shows somebody else's change as this one.
    pub fn change<T>(
        &self,
        (id, seen): (StudyId, Seen),
        request: &Request,
        answer: impl Fn(&Connection) -> Result<T>,
    ) -> Result<T> {
        let is_short = self.key.is_none_or(|key| key.chars().count() <= MAX_KEY_CHARS);
        unless(is_short, format!("a key has up to {MAX_KEY_CHARS} characters"))?;
        for _ in 0..MAX_ATTEMPTS {
            let study = self.store.read(|db| studies::get(db, id))?;
            let old = study.working()?;
            if self.key.is_some_and(|key| old.actions.has_key(key)) {
                return self.store.read(answer);
            }
            self.check(&study, seen, request)?;
            let new = self.changed(&study, old, request)?;
            let stored = self.store.write(|db| {
                let now = studies::get(db, id)?;
                let version = |it: &Revision| (it.number, it.actions.count);
                if version(now.working()?) != version(old) {
                    return Ok(None);
                }
                match now.is_signed() {
                    true => history::amend(db, &now, &new, self.editor)?,
                    false => history::add_revision(db, &now, new, Author::Editor(self.editor))?,
                }
                answer(db).map(Some)
            })?;
            if let Some(answer) = stored {
                return Ok(answer);
            }
        }
        bail!(Refused::Revising)
    }

    fn check(&self, study: &Study, seen: Seen, request: &Request) -> Result<()> {
        let (now, stale) = (study.working()?, Refused::Stale(study.revision_number()));
        match seen {
            Seen::Unsigned => drop(study.open_revision(None)?),
            Seen::Exactly(number) => drop(study.open_revision(Some(number))?),
            Seen::Change(count) => ensure!(count == now.actions.count, stale),
            Seen::Revision(number) if number == now.number => {}
            Seen::Revision(number) => {
                let is_sweeping =
                    matches!(request, Request::Act(all) if all.iter().any(Action::is_sweeping));
                ensure!((1..now.number).contains(&number) && !is_sweeping, stale);
                let then = self.store.read(|db| studies::revision(db, study.id, number))?.actions;
                // Any other revision, such as a signature or a new patient, counts no change.
                let are_all_actions = then.count + now.number == now.actions.count + number;
                ensure!(
                    are_all_actions && then.count >= now.actions.renewed && !study.is_signed(),
                    Refused::Stale(now.number)
                );
            }
        }
        Ok(())
    }

    /// What `old` becomes. Nothing is stored.
    pub fn changed(&self, study: &Study, old: &Revision, request: &Request) -> Result<Revision> {
        if !study.is_signed() && old.draft().is_some_and(|draft| !self.model.can_word(draft)) {
            // Its own model is gone, and the one in use has other findings.
            self.store.write(|db| deployment::begin_again(db, study.id))?;
            bail!(Refused::Revising);
        }
        let (mut new, signed) = (old.clone(), study.latest.as_ref().filter(|_| study.is_signed()));
        let (line, occurrence) = match request {
            Request::Act(actions) => {
                let made = Making::new(self.store, study, self.model.scheme(), old);
                let Making { step, work, last_number, goes_on, .. } =
                    made.take_all(actions, self.editor.name)?;
                let (label, occurrence) = (step.label.clone(), step.occurrence.clone());
                let is_change = work != old.actions.work();
                if is_change {
                    new.actions.last_number = last_number;
                    new.actions.take(step, goes_on);
                }
                (Some(label).filter(|_| is_change), occurrence)
            }
            Request::Undo => {
                let step =
                    new.actions.undo().with_context(|| invalid("there is nothing to undo"))?;
                (Some(format!("Undone: {}", step.label)), step.occurrence)
            }
            Request::Redo => {
                let step =
                    new.actions.redo().with_context(|| invalid("there is nothing to redo"))?;
                (Some(step.label), step.occurrence)
            }
            Request::Discard => {
                let signed = signed.with_context(|| invalid("it is not signed yet"))?;
                new.actions.begin_from(signed.actions.work());
                (Some("The unsigned addendum is discarded".to_owned()), None)
            }
        };
        new.actions.note(Change {
            key: self.key.map(Into::into),
            by: Some(self.editor.name.to_owned()),
            lines: line.into_iter().collect(),
            occurrence,
            ..Change::default()
        });
        derive(self.model, &mut new, &Vec::from_iter(signed.into_iter().chain([old])))?;
        Ok(new)
    }
}

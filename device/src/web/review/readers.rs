//! Who has which study open, so that two readers are not sent to the same one. It locks nothing.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use super::access::Visitor;
use crate::store::StudyId;
use crate::store::users::TokenHash;

/// A tab that is out of sight may poll only once a minute.
const PATIENCE: Duration = Duration::from_secs(75);

/// By study and login: the reader's name, and when their page last asked.
#[derive(Default)]
pub struct Readers(HashMap<(StudyId, TokenHash), (String, Instant)>);

impl Readers {
    /// Somebody who cannot sign keeps no study from a reader who can.
    pub fn enter(&mut self, study: StudyId, Visitor { user, token, .. }: &Visitor) {
        self.0.retain(|_, (_, at)| at.elapsed() < PATIENCE);
        if user.can_sign {
            self.0.insert((study, *token), (user.full_name.clone(), Instant::now()));
        }
    }

    pub fn leave(&mut self, study: StudyId, visitor: &Visitor) {
        self.0.remove(&(study, visitor.token));
    }

    pub fn log_out(&mut self, visitor: &Visitor) {
        self.0.retain(|(_, token), _| *token != visitor.token);
    }

    /// The names of those who have it open under another login.
    pub fn others(&self, study: StudyId, visitor: &Visitor) -> Vec<String> {
        let others = self.0.iter().filter(|((open, token), (_, at))| {
            *open == study && *token != visitor.token && at.elapsed() < PATIENCE
        });
        let mut names: Vec<_> = others.map(|(_, (name, _))| name.clone()).collect();
        names.sort();
        names.dedup();
        names
    }
}

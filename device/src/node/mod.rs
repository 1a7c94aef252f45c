//! What the parts of a running node share: the settings, the store, the loaded models and its health.
//!
//! All that must outlast a restart is in the store, so any part can stop at any moment.

mod gauge;
mod health;

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use anyhow::Result;
use tracing::error;

pub use self::gauge::{Gauge, Held};
use crate::agreement::Overview;
use crate::config::Config;
use crate::deployment::Models;
use crate::panel::Readings;
use crate::panics::{contained, locked};
use crate::store::Store;
use crate::store::deployment::Deployment;
use crate::store::users::User;

pub const AFTER_FAULT: Duration = Duration::from_secs(1);
/// How long a stop waits for images and results that are on their way.
const GRACE: Duration = Duration::from_secs(10);
/// An archive may go on sending a study after its answer was given up on.
const PRIOR_AWAITED: Duration = Duration::from_secs(3600);

pub struct Node {
    pub config: Config,
    pub store: Store,
    pub models: Models,
    pub associations: Arc<Gauge>,
    pub panel: Mutex<Readings>,
    /// The secret of a link that logs this user in once. Only the demo makes one.
    pub invitation: Mutex<Option<(String, User)>>,
    pub agreement: Mutex<Arc<Overview>>,

    working: Arc<Gauge>,
    stopping: AtomicBool,
    /// The parts that act on each change to the store.
    followers: Mutex<Vec<Thread>>,
    /// The parts whose last step failed, and why.
    faults: Mutex<BTreeMap<String, String>>,
    /// When each part last ended a step.
    last_steps: Mutex<BTreeMap<String, Instant>>,
    /// When and why an image was last refused through the box's fault, if none has been stored since.
    refusing: Mutex<Option<(Instant, String)>>,
    /// The UIDs of the studies that an archive has been asked to send as priors, and when.
    awaited: Mutex<BTreeMap<String, Instant>>,
    /// Since the start.
    arrivals: Mutex<BTreeMap<Arrival, u64>>,
}

/// What became of an object that was sent to the node.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Arrival {
    Stored,
    Repeated,
    Ignored,
    Refused,
}

impl Node {
    pub fn new(config: Config, store: Store) -> Result<Self> {
        Ok(Self {
            models: Models::new(&config)?,
            config,
            store,
            associations: Arc::default(),
            panel: Mutex::default(),
            invitation: Mutex::default(),
            agreement: Mutex::default(),

            working: Arc::default(),
            stopping: AtomicBool::new(false),
            followers: Mutex::default(),
            faults: Mutex::default(),
            last_steps: Mutex::default(),
            refusing: Mutex::default(),
            awaited: Mutex::default(),
            arrivals: Mutex::default(),
        })
    }

    /// Repeats a step, which says whether there may be more to do at once.
    pub fn start(
        self: &Arc<Self>,
        part: &str,
        rest: Duration,
        mut step: impl FnMut(&Arc<Self>) -> Result<bool> + Send + 'static,
    ) -> Result<Thread> {
        let (node, part) = (self.clone(), part.to_owned());
        locked(&self.last_steps).insert(part.clone(), Instant::now());
        let repeat = move || {
            while !node.is_stopping() {
                let outcome = contained(|| step(&node));
                locked(&node.last_steps).insert(part.clone(), Instant::now());
                match outcome {
                    Ok(is_busy) => {
                        locked(&node.faults).remove(&part);
                        if !is_busy {
                            thread::park_timeout(rest);
                        }
                    }
                    Err(error) => {
                        let cause = format!("{error:#}");
                        if locked(&node.faults).insert(part.clone(), cause.clone()).as_ref()
                            != Some(&cause)
                        {
                            error!("{part}: {cause}; trying again");
                        }
                        thread::sleep(AFTER_FAULT);
                    }
                }
            }
        };
        Ok(thread::Builder::new().spawn(repeat)?.thread().clone())
    }

    pub fn add_follower(&self, part: Thread) {
        locked(&self.followers).push(part);
    }

    /// Tells the followers that the store has changed.
    pub fn wake(&self) {
        locked(&self.followers).iter().for_each(Thread::unpark);
    }

    pub fn model_version(&self) -> Result<String> {
        let active = self.store.read(Deployment::read)?.installed.pop();
        Ok(active.map_or_else(|| self.models.base.version().to_owned(), |active| active.model))
    }

    pub fn is_stopping(&self) -> bool {
        self.stopping.load(Ordering::SeqCst)
    }

    /// A stop waits while this is held. `None` once it has begun.
    pub fn begin_work(&self) -> Option<Held> {
        Some(Gauge::hold(&self.working)).filter(|_| !self.is_stopping())
    }

    /// Waits a little for the work in hand.
    pub fn stop(&self) {
        self.stopping.store(true, Ordering::SeqCst);
        let start = Instant::now();
        while self.working.get() > 0 && start.elapsed() < GRACE {
            thread::sleep(Duration::from_millis(10));
        }
    }

    pub fn has_room(&self) -> Result<bool> {
        Ok(self.store.free_bytes()? >= u64::from(self.config.limits.min_free_mib) << 20)
    }

    pub fn await_prior(&self, study_uid: &str) {
        let mut awaited = locked(&self.awaited);
        awaited.retain(|_, since| since.elapsed() < PRIOR_AWAITED);
        awaited.insert(study_uid.to_owned(), Instant::now());
    }

    pub fn awaits_prior(&self, study_uid: &str) -> bool {
        locked(&self.awaited).get(study_uid).is_some_and(|since| since.elapsed() < PRIOR_AWAITED)
    }

    pub fn count(&self, arrival: Arrival) {
        *locked(&self.arrivals).entry(arrival).or_default() += 1;
    }

    pub fn arrivals(&self, arrival: Arrival) -> u64 {
        locked(&self.arrivals).get(&arrival).copied().unwrap_or(0)
    }
}

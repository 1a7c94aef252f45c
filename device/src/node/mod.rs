//! `serve`: the DICOM node. Its parts share nothing but the store, so any of them can stop at any moment.

pub mod child;
mod drafter;
pub mod examiner;
#[cfg(target_os = "linux")]
mod front;
pub mod intake;
pub mod models;
pub mod render;
mod sender;
mod trial;
mod updater;
mod watch;
mod watchdog;
mod web;

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::net::{IpAddr, TcpListener};
use std::os::unix::fs::MetadataExt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, ensure};
use sd_notify::NotifyState;
use serde_json::json;

use self::drafter::Drafter;
use self::models::Models;
use self::sender::Sender;
use self::updater::Updater;
use self::watch::Watcher;
use crate::config::{Config, Destination, Seconds, Tls};
use crate::dicom::scp;
use crate::outgoing::Fonts;
use crate::panel::Readings;
use crate::store::deployment::Deployment;
use crate::store::queue::Release;
use crate::store::{Store, audit};
use crate::stored::Place;
use crate::update::shelf::Shelf;
use crate::{clock, output};

/// How soon an idle part notices what another process, or the clock, has made due.
const TICK: Duration = Duration::from_millis(250);
const AFTER_FAULT: Duration = Duration::from_secs(1);
const RETENTION_INTERVAL: Duration = Duration::from_secs(600);
/// How long a stop waits for images and results that are on their way.
const GRACE: Duration = Duration::from_secs(10);

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    place: Place,
    /// Settings; `plainfilm config` prints them all [default: DIR/plainfilm.toml, if it is there]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// [default: 11112]
    #[arg(long, value_name = "N")]
    dicom_port: Option<u16>,
    /// [default: 8080]
    #[arg(long, value_name = "N")]
    http_port: Option<u16>,
    /// How long a draft waits for more images before it is sent [default: 15]
    #[arg(long, value_name = "N")]
    quiet_seconds: Option<Seconds>,
    /// Send both SRs and the PDF to this archive too
    #[arg(long, value_name = "AET@HOST:PORT")]
    forward: Vec<Destination>,
    /// Also send drafts, marked unverified
    #[arg(long)]
    send_drafts: bool,
}

pub struct Node {
    pub config: Config,
    pub store: Store,
    pub associations: Arc<Gauge>,
    models: Models,
    fonts: Fonts,
    working: Arc<Gauge>,
    stopping: AtomicBool,
    /// The parts that act on each change to the store.
    followers: Mutex<Vec<Thread>>,
    /// The parts whose last step failed, and why.
    faults: Mutex<BTreeMap<String, String>>,
    /// The parts that have ended a step since the watchdog was last fed.
    progressed: Mutex<BTreeSet<String>>,
    panel: Mutex<Readings>,
    /// Objects since the start, by what became of them.
    arrivals: Mutex<BTreeMap<&'static str, u64>>,
}

/// Counts what is going on.
#[derive(Default)]
pub struct Gauge(AtomicUsize);

pub struct Held {
    gauge: Arc<Gauge>,
    /// From 1.
    pub place: usize,
}

impl Gauge {
    pub fn hold(gauge: &Arc<Self>) -> Held {
        Held { gauge: gauge.clone(), place: gauge.0.fetch_add(1, Ordering::SeqCst) + 1 }
    }

    fn get(&self) -> usize {
        self.0.load(Ordering::SeqCst)
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        self.gauge.0.fetch_sub(1, Ordering::SeqCst);
    }
}

/// Never with a name, an ID, a UID or a sender's file name. Studies go by their numbers.
pub fn log(message: impl AsRef<str>) {
    output::complain(&format!("{} {}", clock::rfc3339(clock::now()), message.as_ref()));
}

fn locked<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A panic costs only the work in hand.
fn contained<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| Err(anyhow!("an internal error")))
}

impl Arguments {
    fn settings(&self) -> Result<Config> {
        let mut config = Config::read(self.config.as_deref(), &self.place.data_dir)?;
        config.dicom.port = self.dicom_port.unwrap_or(config.dicom.port);
        config.http.port = self.http_port.unwrap_or(config.http.port);
        config.quiet_seconds = self.quiet_seconds.unwrap_or(config.quiet_seconds);
        config.send_drafts |= self.send_drafts;
        config.destinations.extend(self.forward.iter().cloned());
        config.check()?;
        Ok(config)
    }
}

pub fn serve(arguments: &Arguments) -> Result<()> {
    let config = arguments.settings()?;
    let store = Store::open(&arguments.place.data_dir)?;
    ensure!(
        fs::metadata(store.folder())?.uid() == rustix::process::geteuid().as_raw(),
        "{} belongs to another user, who could not open what this node stores; run it as that user",
        store.folder().display()
    );
    let lock = File::create(store.folder().join("lock"))?;
    lock.try_lock().map_err(|_| anyhow!("another node is serving {}", store.folder().display()))?;
    let incoming = intake::folder(&store);
    if incoming.exists() {
        fs::remove_dir_all(&incoming)?;
    }
    fs::create_dir(&incoming)?;

    let server_tls = |tls: &Option<Tls>, key: &'static str| {
        tls.as_ref().map(Tls::server).transpose().context(key)
    };
    let (dicom_tls, http_tls) =
        (server_tls(&config.dicom.tls, "dicom.tls")?, server_tls(&config.http.tls, "http.tls")?);
    let senders = config.destinations.iter().map(Sender::new).collect::<Result<Vec<_>>>()?;
    let watcher = Watcher::new(&config.watch, &store).context("watch.folder")?;
    let updater = Updater::new(&config.update).context("update")?;
    let node = Arc::new(Node {
        models: Models::new(config.model())?,
        fonts: Fonts::load(&config.fonts).context("fonts")?,
        config,
        store,
        associations: Arc::default(),
        working: Arc::default(),
        stopping: AtomicBool::new(false),
        followers: Mutex::default(),
        faults: Mutex::default(),
        progressed: Mutex::default(),
        panel: Mutex::default(),
        arrivals: Mutex::default(),
    });
    let (mut drafter, model) = (Drafter::new(&node)?, node.model_version()?);
    let server = web::Server::new(
        &node,
        bind("http", node.config.http.listen, node.config.http.port)?,
        http_tls,
    )?;
    let dicom = bind("dicom", node.config.dicom.listen, node.config.dicom.port)?;
    node.store.write(|db| {
        node.release().start(db)?;
        audit::log(
            db,
            None,
            "started",
            json!({"model": model, "version": env!("CARGO_PKG_VERSION")}),
        )
    })?;
    log(format!("model {model}. Research software, not a medical device"));
    log(format!(
        "listening: DICOM {} as {}, HTTP {}",
        dicom.local_addr()?,
        node.config.dicom.ae_title.0,
        server.address()?
    ));

    node.start("receiver", TICK, move |node| {
        scp::listen(node, &dicom, dicom_tls.as_ref()).map(|()| true)
    })?;
    let mut followers = vec![
        node.start("drafter", TICK, move |node| drafter.step(node))?,
        node.start("queue", TICK, |node| node.queue_results())?,
    ];
    node.start("retention", RETENTION_INTERVAL, |node| node.remove_old_studies())?;
    for sender in senders {
        let part = format!("sender to {}", sender.name());
        followers.push(node.start(&part, TICK, move |node| sender.step(node))?);
    }
    *locked(&node.followers) = followers;
    if let Some(mut watcher) = watcher {
        node.start("watcher", watch::INTERVAL, move |node| watcher.step(node))?;
    }
    if let Some(mut updater) = updater {
        node.start("updater", TICK, move |node| updater.step(node))?;
    }
    #[cfg(target_os = "linux")]
    if node.config.panel != Default::default() {
        node.start("front panel", TICK, |node| front::run(node))?;
    }
    watchdog::notify(NotifyState::Ready);
    server.run_until_stopped(|| node.stop())
}

fn bind(section: &str, address: IpAddr, port: u16) -> Result<TcpListener> {
    TcpListener::bind((address, port))
        .with_context(|| format!("{section}.port: cannot listen on {address}:{port}"))
}

impl Node {
    /// Repeats a step, which says whether there may be more to do at once.
    fn start(
        self: &Arc<Self>,
        part: &str,
        rest: Duration,
        mut step: impl FnMut(&Arc<Self>) -> Result<bool> + Send + 'static,
    ) -> Result<Thread> {
        let (node, part) = (self.clone(), part.to_owned());
        let repeat = move || {
            while !node.is_stopping() {
                let outcome = contained(|| step(&node));
                locked(&node.progressed).insert(part.clone());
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
                            log(format!("{part}: {cause}; trying again"));
                        }
                        thread::sleep(AFTER_FAULT);
                    }
                }
            }
        };
        Ok(thread::Builder::new().spawn(repeat)?.thread().clone())
    }

    /// Tells the followers that the store has changed.
    fn wake(&self) {
        locked(&self.followers).iter().for_each(Thread::unpark);
    }

    fn model_version(&self) -> Result<String> {
        let active = self.store.read(Deployment::read)?.installed.pop();
        Ok(active.map_or_else(|| self.models.base.version().to_owned(), |active| active.model))
    }

    /// What keeps it from taking and drafting images.
    fn faults(&self) -> Vec<String> {
        let failing = |part| format!("the {part} is failing; see the log");
        let mut faults: Vec<String> = locked(&self.faults).keys().map(failing).collect();
        faults.extend(self.check_disk().err().map(|refusal| refusal.to_string()));
        faults
    }

    pub fn is_stopping(&self) -> bool {
        self.stopping.load(Ordering::SeqCst)
    }

    /// A stop waits while this is held. `None` once it has begun.
    pub fn begin_work(&self) -> Option<Held> {
        Some(Gauge::hold(&self.working)).filter(|_| !self.is_stopping())
    }

    fn stop(&self) -> Result<()> {
        watchdog::notify(NotifyState::Stopping);
        self.stopping.store(true, Ordering::SeqCst);
        let start = Instant::now();
        while self.working.get() > 0 && start.elapsed() < GRACE {
            thread::sleep(Duration::from_millis(10));
        }
        log("stopped");
        self.store.write(|db| audit::log(db, None, "stopped", json!({})))?;
        self.store.checkpoint()
    }

    fn release(&self) -> Release<'_> {
        let destinations =
            self.config.destinations.iter().map(|destination| destination.name.as_str()).collect();
        Release {
            destinations,
            drafts: self.config.send_drafts,
            quiet: self.config.quiet_seconds.0,
        }
    }

    fn queue_results(&self) -> Result<bool> {
        let release = self.release();
        let is_ready = !self.store.read(|db| release.ready(db))?.is_empty();
        if is_ready {
            self.store.write(|db| release.queue(db))?;
            self.wake();
        }
        Ok(is_ready)
    }

    fn remove_old_studies(&self) -> Result<bool> {
        let mut removed = 0;
        while !self.is_stopping() && self.config.retention.remove_one(&self.store)? {
            removed += 1;
        }
        if removed > 0 {
            log(format!("retention removed {removed} studies"));
            self.store.checkpoint()?;
        }
        if self.store.bundle_folder().exists() {
            Shelf::lock(&self.store)?.tidy()?;
        }
        Ok(false)
    }
}

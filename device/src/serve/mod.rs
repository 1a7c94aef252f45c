//! Starting and stopping the node: one thread for each part, and the web server on this one.

#[cfg(target_os = "linux")]
mod front_panel;
mod housekeeping;
mod monitor;
mod watchdog;

use std::fs::{self, File};
use std::net::{IpAddr, SocketAddr, TcpListener};
use std::os::unix::fs::MetadataExt;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use sd_notify::NotifyState;
use serde_json::json;
use tracing::{info, warn};

use self::housekeeping::Housekeeper;
use self::monitor::Monitor;
use crate::config::{Config, Tls};
use crate::deployment::Updater;
use crate::drafting::Drafter;
use crate::intake::watch::{self, Watcher};
use crate::intake::{self, hl7, scp};
use crate::node::Node;
use crate::store::{Store, audit, deployment, restoring, studies};
use crate::{delivery, web};

/// How soon an idle part notices what another process, or the clock, has made due.
const TICK: Duration = Duration::from_millis(250);

/// `started` is told the page's address, before the first request is answered.
pub fn serve(
    config: Config,
    store: Store,
    started: impl FnOnce(&Arc<Node>, SocketAddr) -> Result<()>,
) -> Result<()> {
    let _lock = claim(&store)?;
    let server_tls = |tls: &Option<Tls>, key: &'static str| {
        tls.as_ref().map(Tls::server).transpose().context(key)
    };
    let (dicom_tls, http_tls) =
        (server_tls(&config.dicom.tls, "dicom.tls")?, server_tls(&config.http.tls, "http.tls")?);
    let hl7_tls = server_tls(&config.hl7.tls, "hl7.tls")?;
    let senders = delivery::senders(&config)?;
    let fetchers = delivery::prior_fetchers(&config)?;
    let watcher = Watcher::new(&config.watch, &store).context("watch.folder")?;
    let updater = Updater::new(&config.update).context("update")?;
    let mut housekeeper = Housekeeper::new();
    let node = Arc::new(Node::new(config, store)?);
    let (mut drafter, model) = (Drafter::new(&node)?, node.model_version()?);
    let http = bind("http", node.config.http.listen, node.config.http.port)?;
    let server = web::Server::new(&node, http, http_tls)?;
    let dicom = bind("dicom", node.config.dicom.listen, node.config.dicom.port)?;
    let hl7 =
        node.config.hl7.port.map(|port| bind("hl7", node.config.hl7.listen, port)).transpose()?;
    node.store.write(|db| {
        studies::set_silent(db, node.config.silent)?;
        delivery::resume(&node.config, db)?;
        let detail = json!({"model": model, "version": env!("CARGO_PKG_VERSION")});
        audit::log(db, None, "started", detail)
    })?;
    info!("model {model}. Research software, not a medical device");
    node.store.read(restoring::fault)?.inspect(|fault| warn!("{fault}"));
    if node.config.silent {
        info!("silent: nothing is sent, and new studies stay off the worklist");
    }
    if let Some(socket) = hl7 {
        info!("taking reports by HL7 at {}", socket.local_addr()?);
        let listener = hl7::Listener { socket, tls: hl7_tls, connections: Arc::default() };
        node.start("HL7 listener", TICK, move |node| listener.step(node))?;
    }
    let title = &node.config.dicom.ae_title.0;
    info!("listening: DICOM {} as {title}, HTTP {}", dicom.local_addr()?, server.address()?);

    node.start("receiver", TICK, move |node| {
        scp::listen(node, &dicom, dicom_tls.as_ref()).map(|()| true)
    })?;
    node.add_follower(node.start("drafter", TICK, move |node| drafter.step(node))?);
    node.add_follower(node.start("queue", TICK, |node| delivery::queue_results(node))?);
    node.start("housekeeper", housekeeping::INTERVAL, move |node| housekeeper.step(node))?;
    let mut monitor = Monitor::default();
    node.start("monitor", monitor::INTERVAL, move |node| {
        monitor.step(node);
        Ok(false)
    })?;
    for sender in senders {
        let part = format!("sender to {}", sender.name());
        node.add_follower(node.start(&part, TICK, move |node| sender.step(node))?);
    }
    for fetcher in fetchers {
        let part = format!("priors from {}", fetcher.name);
        node.start(&part, TICK, move |node| fetcher.step(node))?;
    }
    if let Some(mut watcher) = watcher {
        node.start("watcher", watch::INTERVAL, move |node| watcher.step(node))?;
    }
    if let Some(mut updater) = updater {
        node.start("updater", TICK, move |node| {
            if updater.poll(&node.store, &node.config) {
                node.wake();
            }
            Ok(false)
        })?;
    }
    #[cfg(target_os = "linux")]
    if node.config.panel != Default::default() {
        node.start("front panel", TICK, |node| front_panel::run(node))?;
    }
    started(&node, server.address()?)?;
    watchdog::notify(NotifyState::Ready);
    server.run_until_stopped(watchdog::feed(node.clone()), || stop(&node))
}

/// Makes this the store's only node for as long as the file is held, and drops unfinished uploads.
fn claim(store: &Store) -> Result<File> {
    ensure!(
        fs::metadata(store.folder())?.uid() == rustix::process::geteuid().as_raw(),
        "{} belongs to another user, who could not open what this node stores; run it as that user",
        store.folder().display()
    );
    let lock = File::create(store.folder().join("lock"))?;
    lock.try_lock().map_err(|_| anyhow!("another node is serving {}", store.folder().display()))?;
    let incoming = intake::folder(store);
    if incoming.exists() {
        fs::remove_dir_all(&incoming)?;
    }
    fs::create_dir(&incoming)?;
    Ok(lock)
}

fn bind(section: &str, address: IpAddr, port: u16) -> Result<TcpListener> {
    TcpListener::bind((address, port))
        .with_context(|| format!("{section}.port: cannot listen on {address}:{port}"))
}

fn stop(node: &Node) -> Result<()> {
    watchdog::notify(NotifyState::Stopping);
    node.stop();
    info!("stopped");
    node.store.write(|db| {
        deployment::set_runtime(db, None)?;
        audit::log(db, None, "stopped", json!({}))
    })?;
    node.store.checkpoint()
}

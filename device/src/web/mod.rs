//! The node's HTTP side.

mod metrics;
mod monitoring;
mod review;
mod stow;

use std::net::{SocketAddr, TcpListener};
use std::sync::Arc;

use anyhow::Result;

use axum::{Extension, Router};
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use rustls::ServerConfig;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::runtime::Runtime;
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::sync::Semaphore;
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsAcceptor;

use crate::node::{AFTER_FAULT, Node};

pub struct Server {
    node: Arc<Node>,
    runtime: Runtime,
    listener: tokio::net::TcpListener,
    tls: Option<TlsAcceptor>,
    routes: Router,
    stop_signals: [Signal; 2],
}

impl Server {
    pub fn new(
        node: &Arc<Node>,
        listener: TcpListener,
        tls: Option<Arc<ServerConfig>>,
    ) -> Result<Self> {
        let runtime =
            tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
        let _inside = runtime.enter();
        listener.set_nonblocking(true)?;
        let routes =
            monitoring::routes(node).merge(stow::routes(node)?).merge(review::routes(node));
        Ok(Self {
            node: node.clone(),
            listener: tokio::net::TcpListener::from_std(listener)?,
            tls: tls.map(TlsAcceptor::from),
            routes,
            stop_signals: [signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?],
            runtime,
        })
    }

    pub fn address(&self) -> Result<SocketAddr> {
        Ok(self.listener.local_addr()?)
    }

    /// Until SIGTERM or SIGINT. Requests in hand go on while `stop` runs.
    pub fn run_until_stopped(
        self,
        beside: impl Future<Output = ()> + Send + 'static,
        stop: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let Self {
            node,
            runtime,
            listener,
            tls,
            routes,
            stop_signals: [mut terminate, mut interrupt],
        } = self;
        runtime.block_on(async {
            tokio::select! {
                _ = terminate.recv() => {}
                _ = interrupt.recv() => {}
                () = accept(&node, listener, tls, routes) => {}
                _ = runtime.spawn(beside) => {}
            }
        });
        let stopped = stop();
        runtime.shutdown_background();
        stopped
    }
}

async fn accept(
    node: &Arc<Node>,
    listener: tokio::net::TcpListener,
    tls: Option<TlsAcceptor>,
    routes: Router,
) {
    let places = Arc::new(Semaphore::new(node.config.limits.http_connections.get().into()));
    loop {
        let Ok((socket, peer)) = listener.accept().await else {
            sleep(AFTER_FAULT).await;
            continue;
        };
        let Ok(place) = places.clone().try_acquire_owned() else { continue };
        // Without it, a short answer can wait 40 ms.
        let _ = socket.set_nodelay(true);
        let (node, tls, routes) =
            (node.clone(), tls.clone(), routes.clone().layer(Extension(peer)));
        tokio::spawn(async move {
            let _place = place;
            let Some(tls) = tls else { return serve(&node, socket, routes).await };
            if let Ok(Ok(stream)) =
                timeout(node.config.limits.idle_seconds.0, tls.accept(socket)).await
            {
                serve(&node, stream, routes).await;
            }
        });
    }
}

async fn serve(node: &Node, stream: impl AsyncRead + AsyncWrite + Unpin, routes: Router) {
    let mut connection = http1::Builder::new();
    connection.timer(TokioTimer::new()).header_read_timeout(node.config.limits.idle_seconds.0);
    // A client that leaves or falls silent is no fault of ours.
    let _ =
        connection.serve_connection(TokioIo::new(stream), TowerToHyperService::new(routes)).await;
}

//! Blocking connections, with or without TLS.

pub mod https;
pub mod mllp;
mod pinning;

use std::io::{self, ErrorKind, Read, Write};
use std::net::{TcpStream, ToSocketAddrs};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use rustls::client::WebPkiServerVerifier;
use rustls::client::danger::ServerCertVerifier;
use rustls::crypto::{CryptoProvider, aws_lc_rs};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::WebPkiClientVerifier;
use rustls::{
    ClientConfig, ClientConnection, RootCertStore, ServerConfig, ServerConnection, StreamOwned,
};

use self::pinning::Pinning;
use crate::config::{Address, Tls};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

pub trait Stream: Read + Write {}

impl<T: Read + Write> Stream for T {}

pub type Chain = Vec<CertificateDer<'static>>;

pub fn certificates(file: &Path) -> Result<Chain> {
    let chain = CertificateDer::pem_file_iter(file).and_then(Iterator::collect::<Result<Chain, _>>);
    let chain = chain.with_context(|| format!("cannot read {}", file.display()))?;
    ensure!(!chain.is_empty(), "{} holds no PEM certificate", file.display());
    Ok(chain)
}

fn provider() -> Arc<CryptoProvider> {
    aws_lc_rs::default_provider().into()
}

impl Tls {
    /// The certificates of `ca`: as a peer may present them itself, and as authorities.
    fn trusted(&self) -> Result<Option<(Chain, Arc<RootCertStore>)>> {
        let Some(file) = &self.ca else { return Ok(None) };
        let (pinned, mut roots) = (certificates(file)?, RootCertStore::empty());
        pinned.iter().try_for_each(|certificate| roots.add(certificate.clone())).context("ca")?;
        Ok(Some((pinned, roots.into())))
    }

    pub fn identity(&self) -> Result<Option<(Chain, PrivateKeyDer<'static>)>> {
        match (&self.certificate, &self.key) {
            (Some(certificate), Some(key)) => {
                let key = PrivateKeyDer::from_pem_file(key)
                    .with_context(|| format!("cannot read {}", key.display()))?;
                Ok(Some((certificates(certificate)?, key)))
            }
            (None, None) => Ok(None),
            _ => bail!("certificate and key go together"),
        }
    }

    pub fn server(&self) -> Result<Arc<ServerConfig>> {
        let (chain, key) = self.identity()?.context("it needs a certificate and a key")?;
        let callers = match self.trusted()? {
            Some((pinned, roots)) => {
                let usual =
                    WebPkiClientVerifier::builder_with_provider(roots, provider()).build()?;
                Arc::new(Pinning { pinned, usual })
            }
            None => WebPkiClientVerifier::no_client_auth(),
        };
        Ok(ServerConfig::builder_with_provider(provider())
            .with_safe_default_protocol_versions()?
            .with_client_cert_verifier(callers)
            .with_single_cert(chain, key)?
            .into())
    }

    pub fn client(&self) -> Result<Arc<ClientConfig>> {
        let (pinned, roots) = self.trusted()?.context("it needs a ca")?;
        let usual: Arc<dyn ServerCertVerifier> =
            WebPkiServerVerifier::builder_with_provider(roots, provider()).build()?;
        let builder = ClientConfig::builder_with_provider(provider())
            .with_safe_default_protocol_versions()?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(Pinning { pinned, usual }));
        Ok(Arc::new(match self.identity()? {
            Some((chain, key)) => builder.with_client_auth_cert(chain, key)?,
            None => builder.with_no_client_auth(),
        }))
    }
}

pub fn client_tls(tls: Option<&Tls>) -> Result<Option<Arc<ClientConfig>>> {
    tls.map(Tls::client).transpose().context("tls")
}

/// Why a peer could not be reached, without the system's error numbers.
pub fn in_words(error: &anyhow::Error, patience: Duration) -> String {
    let word = |cause: &(dyn std::error::Error + 'static)| {
        let kind = cause.downcast_ref().map(io::Error::kind);
        if kind == Some(ErrorKind::WouldBlock)
            || matches!(cause.downcast_ref(), Some(ureq::Error::Timeout(_)))
        {
            return format!("it did not answer within {} s", patience.as_secs_f32());
        }
        let text = cause.to_string();
        text.trim_start_matches("io: ").split(" (os error").next().unwrap_or_default().to_owned()
    };
    error.chain().map(word).collect::<Vec<_>>().join(": ")
}

fn limit(socket: &TcpStream, idle: Duration) -> Result<()> {
    socket.set_nodelay(true)?;
    socket.set_read_timeout(Some(idle))?;
    Ok(socket.set_write_timeout(Some(idle))?)
}

pub fn accept(
    socket: TcpStream,
    tls: Option<&Arc<ServerConfig>>,
    idle: Duration,
) -> Result<Box<dyn Stream>> {
    limit(&socket, idle)?;
    Ok(match tls {
        Some(tls) => Box::new(StreamOwned::new(ServerConnection::new(tls.clone())?, socket)),
        None => Box::new(socket),
    })
}

pub fn connect(
    address: &Address,
    tls: Option<&Arc<ClientConfig>>,
    idle: Duration,
) -> Result<Box<dyn Stream>> {
    let mut socket = Err(anyhow!("the name has no address"));
    for candidate in
        (address.host.as_str(), address.port).to_socket_addrs().context(address.to_string())?
    {
        socket = socket.or_else(|_| Ok(TcpStream::connect_timeout(&candidate, CONNECT_TIMEOUT)?));
    }
    let socket = socket.with_context(|| format!("cannot connect to {address}"))?;
    limit(&socket, idle)?;
    Ok(match tls {
        Some(tls) => Box::new(StreamOwned::new(
            ClientConnection::new(tls.clone(), address.host.clone().try_into()?)?,
            socket,
        )),
        None => Box::new(socket),
    })
}

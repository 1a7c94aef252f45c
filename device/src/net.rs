//! Blocking connections, with or without TLS.

use std::fs;
use std::io::{Read, Write};
use std::net::{TcpStream, ToSocketAddrs};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use rustls::crypto::{CryptoProvider, aws_lc_rs};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::WebPkiClientVerifier;
use rustls::{
    ClientConfig, ClientConnection, RootCertStore, ServerConfig, ServerConnection, StreamOwned,
};
use ureq::tls::{Certificate, ClientCert, PrivateKey, RootCerts, TlsConfig};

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
    fn roots(&self) -> Result<Option<RootCertStore>> {
        let Some(file) = &self.ca else { return Ok(None) };
        let mut roots = RootCertStore::empty();
        certificates(file)?
            .into_iter()
            .try_for_each(|certificate| roots.add(certificate))
            .context("ca")?;
        Ok(Some(roots))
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
        let callers = match self.roots()? {
            Some(roots) => {
                WebPkiClientVerifier::builder_with_provider(roots.into(), provider()).build()?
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
        let builder = ClientConfig::builder_with_provider(provider())
            .with_safe_default_protocol_versions()?
            .with_root_certificates(self.roots()?.context("it needs a ca")?);
        Ok(Arc::new(match self.identity()? {
            Some((chain, key)) => builder.with_client_auth_cert(chain, key)?,
            None => builder.with_no_client_auth(),
        }))
    }
}

/// For HTTP requests. Without `ca`, the usual public authorities are trusted.
pub fn web_tls(tls: Option<&Tls>) -> Result<TlsConfig> {
    let converted = |chain: Chain| -> Vec<Certificate> {
        chain.iter().map(|der| Certificate::from_der(der).to_owned()).collect()
    };
    let mut settings = TlsConfig::builder();
    if let Some(ca) = tls.and_then(|tls| tls.ca.as_ref()) {
        settings = settings.root_certs(RootCerts::new_with_certs(&converted(certificates(ca)?)));
    }
    if let Some(tls) = tls
        && let Some(((chain, _), key)) = tls.identity()?.zip(tls.key.as_ref())
    {
        let key = PrivateKey::from_pem(&fs::read(key)?)?;
        settings = settings.client_cert(Some(ClientCert::new_with_certs(&converted(chain), key)));
    }
    Ok(settings.build())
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

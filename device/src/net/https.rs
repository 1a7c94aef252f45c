//! HTTP requests under our own TLS settings, since ureq's cannot pin a certificate.

use std::fs;
use std::io::{Read, Write};
use std::sync::Arc;

use anyhow::Result;
use rustls::{ClientConfig, ClientConnection, StreamOwned};
use ureq::config::ConfigBuilder;
use ureq::tls::{Certificate, ClientCert, PrivateKey, TlsConfig};
use ureq::typestate::AgentScope;
use ureq::unversioned::resolver::DefaultResolver;
use ureq::unversioned::transport::{
    Buffers, ConnectProxyConnector, ConnectionDetails, Connector, Either, LazyBuffers, NextTimeout,
    TcpConnector, Transport, TransportAdapter,
};
use ureq::{Agent, Error};

use crate::config::Tls;

/// Without `ca`, the usual public authorities are trusted.
pub fn agent(settings: ConfigBuilder<AgentScope>, tls: Option<&Tls>) -> Result<Agent> {
    let Some(tls) = tls else { return Ok(settings.build().into()) };
    if tls.ca.is_some() {
        let plain = ().chain(ConnectProxyConnector::default()).chain(TcpConnector::default());
        let connector = plain.chain(Securing(tls.client()?));
        return Ok(Agent::with_parts(settings.build(), connector, DefaultResolver::default()));
    }
    let mut own = None;
    if let Some(((chain, _), key)) = tls.identity()?.zip(tls.key.as_ref()) {
        let chain: Vec<_> = chain.iter().map(|der| Certificate::from_der(der).to_owned()).collect();
        own = Some(ClientCert::new_with_certs(&chain, PrivateKey::from_pem(&fs::read(key)?)?));
    }
    Ok(settings.tls_config(TlsConfig::builder().client_cert(own).build()).build().into())
}

#[derive(Debug)]
struct Securing(Arc<ClientConfig>);

struct Secured {
    buffers: LazyBuffers,
    stream: StreamOwned<ClientConnection, TransportAdapter>,
}

impl<Plain: Transport> Connector<Plain> for Securing {
    type Out = Either<Plain, Secured>;

    fn connect(
        &self,
        to: &ConnectionDetails,
        plain: Option<Plain>,
    ) -> Result<Option<Self::Out>, Error> {
        let plain = match plain {
            Some(plain) if to.needs_tls() => plain,
            plain => return Ok(plain.map(Either::A)),
        };
        let host = to.uri.host().unwrap_or_default().trim_matches(['[', ']']).to_owned();
        let name = host.try_into().map_err(|_| Error::Tls("the host's name is not valid"))?;
        let socket =
            TransportAdapter::new(Box::new(plain) as Box<dyn Transport>, to.current_time.clone());
        Ok(Some(Either::B(Secured {
            buffers: LazyBuffers::new(
                to.config.input_buffer_size(),
                to.config.output_buffer_size(),
            ),
            stream: StreamOwned::new(ClientConnection::new(self.0.clone(), name)?, socket),
        })))
    }
}

impl Transport for Secured {
    fn buffers(&mut self) -> &mut dyn Buffers {
        &mut self.buffers
    }

    fn transmit_output(&mut self, amount: usize, timeout: NextTimeout) -> Result<(), Error> {
        self.stream.sock.set_timeout(timeout);
        self.stream.write_all(&self.buffers.output()[..amount])?;
        Ok(self.stream.flush()?)
    }

    fn await_input(&mut self, timeout: NextTimeout) -> Result<bool, Error> {
        self.stream.sock.set_timeout(timeout);
        let amount = self.stream.read(self.buffers.input_append_buf())?;
        self.buffers.input_appended(amount);
        Ok(amount > 0)
    }

    fn is_open(&mut self) -> bool {
        self.stream.sock.get_mut().is_open()
    }

    fn is_tls(&self) -> bool {
        true
    }
}

impl std::fmt::Debug for Secured {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("Secured")
    }
}

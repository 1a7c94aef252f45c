//! Trusting a peer that presents one of the very certificates that we were given.
//!
//! A self-signed certificate is often marked as an authority's and names no host, as those from
//! Orthanc's manual are, so it fails the usual check. The handshake still proves that the peer has its key.

use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::danger::{ClientCertVerified, ClientCertVerifier};
use rustls::{DigitallySignedStruct, DistinguishedName, Error, SignatureScheme};

#[derive(Debug)]
pub struct Pinning<Verifier: ?Sized> {
    pub pinned: Vec<CertificateDer<'static>>,
    /// For any other certificate.
    pub usual: Arc<Verifier>,
}

/// The methods that rustls asks of both kinds of verifier.
macro_rules! usual_signatures {
    () => {
        fn verify_tls12_signature(
            &self,
            message: &[u8],
            certificate: &CertificateDer,
            signature: &DigitallySignedStruct,
        ) -> Result<HandshakeSignatureValid, Error> {
            self.usual.verify_tls12_signature(message, certificate, signature)
        }

        fn verify_tls13_signature(
            &self,
            message: &[u8],
            certificate: &CertificateDer,
            signature: &DigitallySignedStruct,
        ) -> Result<HandshakeSignatureValid, Error> {
            self.usual.verify_tls13_signature(message, certificate, signature)
        }

        fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
            self.usual.supported_verify_schemes()
        }
    };
}

impl ServerCertVerifier for Pinning<dyn ServerCertVerifier> {
    fn verify_server_cert(
        &self,
        presented: &CertificateDer,
        intermediates: &[CertificateDer],
        name: &ServerName,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        if self.pinned.contains(presented) {
            return Ok(ServerCertVerified::assertion());
        }
        self.usual.verify_server_cert(presented, intermediates, name, ocsp, now)
    }

    usual_signatures!();
}

impl ClientCertVerifier for Pinning<dyn ClientCertVerifier> {
    fn root_hint_subjects(&self) -> &[DistinguishedName] {
        self.usual.root_hint_subjects()
    }

    fn verify_client_cert(
        &self,
        presented: &CertificateDer,
        intermediates: &[CertificateDer],
        now: UnixTime,
    ) -> Result<ClientCertVerified, Error> {
        if self.pinned.contains(presented) {
            return Ok(ClientCertVerified::assertion());
        }
        self.usual.verify_client_cert(presented, intermediates, now)
    }

    usual_signatures!();
}

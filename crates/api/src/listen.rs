//! Taking connections, and dropping those of clients that stall.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::GracefulShutdown;
use hyper_util::service::TowerToHyperService;
use rustls::ServerConfig;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpListener;
use tokio::time::timeout;
use tokio_io_timeout::TimeoutStream;
use tokio_rustls::TlsAcceptor;

const LONGEST_HEAD: usize = 128 << 10;
const LONGEST_HANDSHAKE: Duration = Duration::from_secs(10);

trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

#[derive(Clone)]
pub struct Tls(TlsAcceptor);

impl Tls {
    /// From two PEM files. The certificate's may go on with its chain.
    pub fn new(certificate: &Path, key: &Path) -> Result<Tls, String> {
        let chain = CertificateDer::pem_file_iter(certificate).and_then(Iterator::collect);
        let chain = chain.map_err(|error| format!("`tls_cert` cannot be read as PEM: {error}"))?;
        // The parser's complaint could quote the key.
        let key = PrivateKeyDer::from_pem_file(key).map_err(
            |_| "`tls_key` must be a file with a private key, as PEM with no passphrase",
        )?;
        diffgate_network::install_tls();
        let provider = CryptoProvider::get_default().ok_or("TLS is not set up")?;
        let config = ServerConfig::builder_with_provider(provider.clone())
            .with_safe_default_protocol_versions();
        let config = config.and_then(|it| it.with_no_client_auth().with_single_cert(chain, key));
        let config = config
            .map_err(|error| format!("`tls_cert` and `tls_key` do not go together: {error}"))?;
        Ok(Tls(TlsAcceptor::from(Arc::new(config))))
    }
}

/// Returns once `stopped` has, and the calls in flight have been answered.
///
/// A client has `patience` to send a call's headers, idle time included, and to take each part of an answer.
pub(crate) async fn serve(
    listener: TcpListener,
    tls: Option<Tls>,
    router: Router,
    patience: Duration,
    stopped: impl Future,
) {
    let (connections, mut http) = (GracefulShutdown::new(), http1::Builder::new());
    http.timer(TokioTimer::new()).header_read_timeout(patience).max_buf_size(LONGEST_HEAD);
    let accepting = async {
        loop {
            let stream = match listener.accept().await {
                Ok((stream, _)) => stream,
                // Most likely there is no file descriptor left, until some connection ends.
                Err(error) => {
                    tracing::error!(%error, "cannot take a connection");
                    tokio::time::sleep(Duration::from_millis(200)).await;
                    continue;
                }
            };
            // With Nagle's algorithm, the last chunk of a streamed answer would wait for an ACK.
            let _ = stream.set_nodelay(true);
            let mut stream = TimeoutStream::new(stream);
            stream.set_write_timeout(Some(patience));
            let (http, watcher, tls) = (http.clone(), connections.watcher(), tls.clone());
            let service = TowerToHyperService::new(router.clone());
            tokio::spawn(async move {
                let stream: Box<dyn Stream> = match tls {
                    None => Box::new(Box::pin(stream)),
                    Some(Tls(tls)) => {
                        match timeout(patience.min(LONGEST_HANDSHAKE), tls.accept(Box::pin(stream)))
                            .await
                        {
                            Ok(Ok(stream)) => Box::new(stream),
                            _ => return,
                        }
                    }
                };
                let _ = watcher.watch(http.serve_connection(TokioIo::new(stream), service)).await;
            });
        }
    };
    tokio::select! {
        _ = stopped => {}
        () = accepting => {}
    }
    drop(listener);
    connections.shutdown().await;
}

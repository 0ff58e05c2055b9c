//! A loopback proxy that holds a store's requests, so that a test can act in the middle of a job.

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{mpsc, watch};

pub struct Proxy {
    pub endpoint: String,
    held: mpsc::UnboundedReceiver<()>,
    released: watch::Sender<bool>,
}

impl Proxy {
    /// Holds every request, and has nowhere to send one.
    pub async fn stalled() -> Proxy {
        Proxy::holding("", String::new()).await
    }

    /// Holds the requests that start with `prefix`, and passes the rest on to `upstream`.
    pub async fn holding(prefix: &'static str, upstream: String) -> Proxy {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let endpoint = format!("http://{}", listener.local_addr().unwrap());
        let ((on_hold, held), (released, gate)) =
            (mpsc::unbounded_channel(), watch::channel(false));
        tokio::spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                tokio::spawn(relay(
                    client,
                    prefix,
                    upstream.clone(),
                    on_hold.clone(),
                    gate.clone(),
                ));
            }
        });
        Proxy { endpoint, held, released }
    }

    pub async fn wait_for_a_request(&mut self) {
        self.held.recv().await.unwrap();
    }

    pub fn release(&self) {
        self.released.send_replace(true);
    }

    /// The store `s3://stalled/`, as configuration.
    pub fn as_a_store(&self) -> String {
        let endpoint = &self.endpoint;
        format!(
            "[stores.s]\nurl = 's3://stalled/'\nendpoint = '{endpoint}'\ncredentials = 'anonymous'"
        )
    }
}

async fn relay(
    client: TcpStream,
    prefix: &str,
    upstream: String,
    on_hold: mpsc::UnboundedSender<()>,
    mut gate: watch::Receiver<bool>,
) -> Option<()> {
    let (mut from_client, to_client) = client.into_split();
    let (mut to_client, mut to_store, mut buffer) = (Some(to_client), None, vec![0; 1 << 16]);
    loop {
        let length = from_client.read(&mut buffer).await.ok().filter(|&length| length > 0)?;
        if buffer.starts_with(prefix.as_bytes()) && !*gate.borrow() {
            on_hold.send(()).ok()?;
            gate.wait_for(|&released| released).await.ok()?;
        }
        if let Some(mut to_client) = to_client.take() {
            let address = upstream.trim_start_matches("http://");
            let (mut from_store, writer) = TcpStream::connect(address).await.ok()?.into_split();
            tokio::spawn(async move { tokio::io::copy(&mut from_store, &mut to_client).await });
            to_store = Some(writer);
        }
        to_store.as_mut()?.write_all(&buffer[..length]).await.ok()?;
    }
}

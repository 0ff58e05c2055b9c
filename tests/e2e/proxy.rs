//! A loopback proxy before a store, so that a test can act in the middle of a job.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{mpsc, watch};

pub struct Proxy {
    pub endpoint: String,
    held: mpsc::UnboundedReceiver<()>,
    rules: Arc<Rules>,
}

struct Rules {
    /// Of the requests that are held or failed.
    prefix: &'static str,
    upstream: String,
    on_hold: mpsc::UnboundedSender<()>,
    released: watch::Sender<bool>,
    /// Each is the whole answer to one request, after which the connection is dropped.
    faults: Mutex<Vec<&'static str>>,
    answered_bytes: AtomicUsize,
}

impl Proxy {
    /// Holds every request, and has nowhere to send one.
    pub async fn stalled() -> Proxy {
        Proxy::holding("", String::new()).await
    }

    /// Holds the requests that start with `prefix`, and passes the rest on to `upstream`.
    pub async fn holding(prefix: &'static str, upstream: String) -> Proxy {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let (endpoint, (on_hold, held)) =
            (format!("http://{}", listener.local_addr().unwrap()), mpsc::unbounded_channel());
        let rules = Arc::new(Rules {
            prefix,
            upstream,
            on_hold,
            released: watch::Sender::new(false),
            faults: Mutex::default(),
            answered_bytes: AtomicUsize::new(0),
        });
        let proxy = Proxy { endpoint, held, rules: rules.clone() };
        tokio::spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                tokio::spawn(relay(client, rules.clone()));
            }
        });
        proxy
    }

    /// Answers the first reads with `faults`.
    pub async fn failing(faults: Vec<&'static str>, upstream: String) -> Proxy {
        let proxy = Proxy::holding("GET ", upstream).await;
        *proxy.rules.faults.lock().unwrap() = faults;
        proxy.release();
        proxy
    }

    pub fn faults_left(&self) -> usize {
        self.rules.faults.lock().unwrap().len()
    }

    /// Since the last call.
    pub fn take_answered_bytes(&self) -> usize {
        self.rules.answered_bytes.swap(0, Relaxed)
    }

    pub async fn wait_for_a_request(&mut self) {
        self.held.recv().await.unwrap();
    }

    pub fn release(&self) {
        self.rules.released.send_replace(true);
    }

    /// The store `s3://stalled/`, as configuration.
    pub fn as_a_store(&self) -> String {
        let endpoint = &self.endpoint;
        format!(
            "[stores.s]\nurl = 's3://stalled/'\nendpoint = '{endpoint}'\ncredentials = 'anonymous'"
        )
    }
}

/// Takes turns, which is enough for a client that sends its next request only after an answer.
async fn relay(mut client: TcpStream, rules: Arc<Rules>) -> Option<()> {
    let (mut store, mut request, mut answer) =
        (None::<TcpStream>, vec![0; 1 << 16], vec![0; 1 << 16]);
    loop {
        let length = tokio::select! {
            read = client.read(&mut request) => read.ok().filter(|&length| length > 0)?,
            Some(read) = async { Some(store.as_mut()?.read(&mut answer).await) } => {
                let length = read.ok().filter(|&length| length > 0)?;
                rules.answered_bytes.fetch_add(length, Relaxed);
                client.write_all(&answer[..length]).await.ok()?;
                continue;
            }
        };
        if request.starts_with(rules.prefix.as_bytes()) {
            rules.on_hold.send(()).ok()?;
            rules.released.subscribe().wait_for(|&released| released).await.ok()?;
            let fault = rules.faults.lock().unwrap().pop();
            if let Some(fault) = fault {
                return client.write_all(fault.as_bytes()).await.ok();
            }
        }
        if store.is_none() {
            store = TcpStream::connect(rules.upstream.trim_start_matches("http://")).await.ok();
        }
        store.as_mut()?.write_all(&request[..length]).await.ok()?;
    }
}

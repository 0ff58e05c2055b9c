//! What every client of another process shares: the stores, the catalogs, the warehouses, the job
//! database and the webhooks.

pub mod http;
pub mod oauth;
pub mod postgres;

use diffgate_support::{Result, Watch};
use tokio::runtime::Handle;

/// Must come before any HTTP client is built, and may come more than once.
pub fn install_tls() {
    #[expect(
        deprecated,
        reason = "the other provider is a long C build, for post-quantum key exchange"
    )]
    let _ = rustls::crypto::ring::default_provider().install_default();
}

/// Blocks this thread until `answer` is there, or the job is stopped.
pub fn wait<T>(runtime: &Handle, watch: &Watch, answer: impl Future<Output = T>) -> Result<T> {
    let mut answer = std::pin::pin!(answer);
    watch.wait(|patience| {
        runtime.block_on(async { tokio::time::timeout(patience, &mut answer).await.ok() })
    })
}

/// The innermost cause of a failed call, less any XML of a store or query of a URL. Those can
/// repeat an access key or a signature.
pub fn root_cause(error: &dyn std::error::Error) -> String {
    if let Some(source) = error.source() {
        return root_cause(source);
    }
    let message = error.to_string();
    message.split(['<', '?']).next().unwrap_or_default().trim_end_matches([' ', ':']).to_owned()
}

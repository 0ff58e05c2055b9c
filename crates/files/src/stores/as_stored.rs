//! Asking Google for objects as they are stored.
//!
//! It would unpack one that is marked as gzip, and then give neither its size nor a range. A listing
//! must not be asked for so, since it may then come packed, and the client unpacks nothing.

use async_trait::async_trait;
use object_store::ClientOptions;
use object_store::client::{
    HttpClient, HttpConnector, HttpError, HttpRequest, HttpResponse, HttpService, ReqwestConnector,
};
use reqwest::header::{ACCEPT_ENCODING, HeaderValue};

#[derive(Debug)]
pub(super) struct AsStored;

#[derive(Debug)]
struct Client(HttpClient);

impl HttpConnector for AsStored {
    fn connect(&self, options: &ClientOptions) -> object_store::Result<HttpClient> {
        Ok(HttpClient::new(Client(ReqwestConnector::default().connect(options)?)))
    }
}

#[async_trait]
impl HttpService for Client {
    async fn call(&self, mut request: HttpRequest) -> Result<HttpResponse, HttpError> {
        if request.method().is_safe() && request.uri().query().is_none_or(str::is_empty) {
            request.headers_mut().insert(ACCEPT_ENCODING, HeaderValue::from_static("gzip"));
        }
        self.0.execute(request).await
    }
}

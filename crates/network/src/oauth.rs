//! Short-lived tokens, from the endpoint that the configuration names and from nowhere else.

use std::time::{Duration, Instant};

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use diffgate_support::{ErrorKind, Result};
use reqwest::header::CONTENT_TYPE;
use reqwest::{Client, RequestBuilder, Url};
use ring::rand::SystemRandom;
use ring::signature::{RSA_PKCS1_SHA256, RsaKeyPair};
use rustls::pki_types::PrivatePkcs8KeyDer;
use rustls::pki_types::pem::PemObject;
use serde::Deserialize;
use serde_json::json;
use tokio::sync::Mutex;

use crate::http::{Tries, parsed, unauthorized, unavailable};

/// A token is replaced this long before it ends.
const MARGIN: Duration = Duration::from_secs(60);
const HOUR: u32 = 3600;

pub struct Exchange {
    url: Url,
    scope: String,
    grant: Grant,
    /// The token, and until when to use it.
    current: Mutex<Option<(String, Instant)>>,
}

enum Grant {
    ClientCredentials { id: String, secret: String, are_in_the_form: bool },
    SignedAssertion { email: String, key_id: Option<String>, key: Box<RsaKeyPair> },
}

impl Exchange {
    pub fn of_a_client(url: Url, scope: &str, id: String, secret: String) -> Exchange {
        Exchange::new(url, scope, Grant::ClientCredentials { id, secret, are_in_the_form: false })
    }

    /// For a server that does not look for the credentials in a header.
    pub fn of_a_client_in_the_form(url: Url, scope: &str, id: String, secret: String) -> Exchange {
        Exchange::new(url, scope, Grant::ClientCredentials { id, secret, are_in_the_form: true })
    }

    fn new(url: Url, scope: &str, grant: Grant) -> Exchange {
        Exchange { url, scope: scope.to_owned(), grant, current: None.into() }
    }

    /// From the JSON of a Google key file.
    pub fn of_a_service_account(file: &str, scope: &str) -> Option<Exchange> {
        #[derive(Deserialize)]
        struct KeyFile {
            client_email: String,
            private_key: String,
            private_key_id: Option<String>,
            token_uri: String,
        }
        let file: KeyFile = serde_json::from_str(file).ok()?;
        let key = PrivatePkcs8KeyDer::from_pem_slice(file.private_key.as_bytes()).ok()?;
        let key = Box::new(RsaKeyPair::from_pkcs8(key.secret_pkcs8_der()).ok()?);
        let grant =
            Grant::SignedAssertion { email: file.client_email, key_id: file.private_key_id, key };
        Some(Exchange::new(file.token_uri.parse().ok()?, scope, grant))
    }

    /// A token that is good for a while, and is not the `refused` one.
    pub async fn token(&self, client: &Client, refused: Option<&str>) -> Result<String> {
        #[derive(Deserialize)]
        struct Answer {
            access_token: Option<String>,
            expires_in: Option<u32>,
            error: Option<String>,
        }
        let mut current = self.current.lock().await;
        if let Some((token, until)) = &*current
            && Instant::now() < *until
            && refused != Some(token)
        {
            return Ok(token.clone());
        }
        let (mut tries, asked) = (Tries::default(), Instant::now());
        let (status, body) = loop {
            if let Some(answer) = tries.whole(self.request(client)?).await? {
                break answer;
            }
        };
        match parsed(&body) {
            Ok(Answer { access_token: Some(token), expires_in, .. }) if status.is_success() => {
                let life = Duration::from_secs(expires_in.unwrap_or(HOUR).into());
                Ok(current.insert((token, asked + life.saturating_sub(MARGIN))).0.clone())
            }
            _ if status.is_server_error() => Err(unavailable(status)),
            Ok(Answer { error: Some(code), .. }) => Err(unauthorized(code)),
            _ => Err(unauthorized(status)),
        }
    }

    fn request(&self, client: &Client) -> Result<RequestBuilder> {
        let mut form = form_urlencoded::Serializer::new(String::new());
        let mut request = (client.post(self.url.clone()))
            .header(CONTENT_TYPE, "application/x-www-form-urlencoded");
        match &self.grant {
            Grant::ClientCredentials { id, secret, are_in_the_form } => {
                form.extend_pairs([("grant_type", "client_credentials"), ("scope", &self.scope)]);
                if *are_in_the_form {
                    form.extend_pairs([("client_id", id), ("client_secret", secret)]);
                } else {
                    request = request.basic_auth(id, Some(secret));
                }
            }
            Grant::SignedAssertion { email, key_id, key } => {
                let now = chrono::Utc::now().timestamp();
                let header = json!({"alg": "RS256", "typ": "JWT", "kid": key_id});
                let claims = json!({
                    "iss": email, "scope": self.scope, "aud": self.url.as_str(),
                    "iat": now, "exp": now + i64::from(HOUR),
                });
                let signed =
                    [header, claims].map(|it| BASE64_URL_SAFE_NO_PAD.encode(it.to_string()));
                let (signed, mut signature) =
                    (signed.join("."), vec![0; key.public().modulus_len()]);
                key.sign(
                    &RSA_PKCS1_SHA256,
                    &SystemRandom::new(),
                    signed.as_bytes(),
                    &mut signature,
                )
                .map_err(|_| ErrorKind::Internal.error("a token request could not be signed"))?;
                let assertion = format!("{signed}.{}", BASE64_URL_SAFE_NO_PAD.encode(signature));
                form.append_pair("grant_type", "urn:ietf:params:oauth:grant-type:jwt-bearer");
                form.append_pair("assertion", &assertion);
            }
        }
        Ok(request.body(form.finish()))
    }
}

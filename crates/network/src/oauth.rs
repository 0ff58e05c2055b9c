//! Short-lived tokens, from the endpoint that the configuration names. Only an operator who has
//! chosen ambient credentials has them looked for elsewhere.

use std::time::{Duration, Instant};

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use diffgate_support::{ErrorKind, Result};
use google_cloud_auth::credentials::{AccessTokenCredentials, Builder};
use reqwest::{Client, RequestBuilder, Url};
use ring::rand::SystemRandom;
use ring::signature::{RSA_PKCS1_SHA256, RsaKeyPair};
use rustls::pki_types::PrivatePkcs8KeyDer;
use rustls::pki_types::pem::PemObject;
use serde::Deserialize;
use serde_json::json;
use tokio::sync::{Mutex, OnceCell};

use crate::http::{PATIENCE, Tries, parsed, unauthorized, unavailable};

/// A token is replaced this long before it ends.
const MARGIN: Duration = Duration::from_secs(60);
const HOUR: u32 = 3600;

pub struct Exchange {
    scope: String,
    login: Login,
    /// The token, and until when to use it.
    current: Mutex<Option<(String, Instant)>>,
}

enum Login {
    At(Url, Grant),
    /// Google's library starts to fetch tokens as soon as it is set up, so that waits for the first use.
    GoogleDefault(OnceCell<AccessTokenCredentials>),
}

enum Grant {
    Client {
        client: OAuthClient,
        are_in_the_form: bool,
    },
    SignedAssertion {
        email: String,
        key_id: Option<String>,
        key: Box<RsaKeyPair>,
    },
    /// Of a Google service account, by another login.
    Impersonation(Box<Exchange>),
}

pub struct OAuthClient {
    pub id: String,
    pub secret: String,
    /// With one, the client acts for a user and not for itself.
    pub refresh_token: Option<String>,
}

impl Exchange {
    pub fn of_a_client(url: Url, scope: &str, client: OAuthClient) -> Exchange {
        Exchange::new(scope, Login::At(url, Grant::Client { client, are_in_the_form: false }))
    }

    /// For a server that does not look for the credentials in a header.
    pub fn of_a_client_in_the_form(url: Url, scope: &str, client: OAuthClient) -> Exchange {
        Exchange::new(scope, Login::At(url, Grant::Client { client, are_in_the_form: true }))
    }

    /// Google's application default credentials: a file of any kind, or else the metadata service.
    pub fn of_google_by_default(scope: &str) -> Exchange {
        Exchange::new(scope, Login::GoogleDefault(OnceCell::new()))
    }

    /// As the service account whose `generateAccessToken` method is at `url`.
    pub fn impersonating(self, url: Url, scope: &str) -> Exchange {
        Exchange::new(scope, Login::At(url, Grant::Impersonation(Box::new(self))))
    }

    fn new(scope: &str, login: Login) -> Exchange {
        Exchange { scope: scope.to_owned(), login, current: None.into() }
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
        Some(Exchange::new(scope, Login::At(file.token_uri.parse().ok()?, grant)))
    }

    /// A token that is good for a while, and is not the `refused` one.
    pub async fn token(&self, client: &Client, refused: Option<&str>) -> Result<String> {
        #[derive(Deserialize)]
        struct Answer {
            #[serde(alias = "accessToken")]
            access_token: Option<String>,
            expires_in: Option<u32>,
            error: Option<serde_json::Value>,
        }
        let (url, grant) = match &self.login {
            Login::At(url, grant) => (url, grant),
            Login::GoogleDefault(credentials) => return self.default_token(credentials).await,
        };
        let mut current = self.current.lock().await;
        if let Some((token, until)) = &*current
            && Instant::now() < *until
            && refused != Some(token)
        {
            return Ok(token.clone());
        }
        let (mut tries, asked) = (Tries::new(Duration::ZERO), Instant::now());
        let (status, body) = loop {
            if let Some(answer) = tries.whole(self.request(client, url, grant).await?).await? {
                break answer;
            }
        };
        match parsed(&body) {
            Ok(Answer { access_token: Some(token), expires_in, .. }) if status.is_success() => {
                let life = Duration::from_secs(expires_in.unwrap_or(HOUR).into());
                Ok(current.insert((token, asked + life.saturating_sub(MARGIN))).0.clone())
            }
            _ if status.is_server_error() => Err(unavailable(status)),
            Ok(Answer { error: Some(code), .. }) => {
                Err(unauthorized(code.as_str().or(code["message"].as_str()).unwrap_or_default()))
            }
            _ => Err(unauthorized(status)),
        }
    }

    async fn default_token(
        &self,
        credentials: &OnceCell<AccessTokenCredentials>,
    ) -> Result<String> {
        let set_up =
            async || Builder::default().with_scopes([&self.scope]).build_access_token_credentials();
        // A parser's complaint could quote the file.
        let credentials = credentials.get_or_try_init(set_up).await.map_err(|_| {
            ErrorKind::SourceUnreadable.error(
                "Google's default credentials cannot be read. Check the file that GOOGLE_APPLICATION_CREDENTIALS names",
            )
        })?;
        let token = tokio::time::timeout(2 * PATIENCE, credentials.access_token()).await;
        match token
            .map_err(|_| unavailable("Google's default credentials gave no token in time"))?
        {
            Ok(token) => Ok(token.token),
            Err(error) if error.is_transient() => Err(unavailable(crate::root_cause(&error))),
            Err(error) => Err(unauthorized(crate::root_cause(&error))),
        }
    }

    async fn request(&self, client: &Client, url: &Url, grant: &Grant) -> Result<RequestBuilder> {
        let (mut request, mut form) = (client.post(url.clone()), Vec::new());
        match grant {
            Grant::Impersonation(own) => {
                let token = Box::pin(own.token(client, None)).await?;
                return Ok(request.bearer_auth(token).json(&json!({"scope": [self.scope]})));
            }
            Grant::Client {
                client: OAuthClient { id, secret, refresh_token },
                are_in_the_form,
            } => {
                form.extend(match refresh_token {
                    Some(token) => vec![
                        ("grant_type", "refresh_token".into()),
                        ("refresh_token", token.clone()),
                    ],
                    None => vec![("grant_type", "client_credentials".into())],
                });
                form.extend((!self.scope.is_empty()).then(|| ("scope", self.scope.clone())));
                if *are_in_the_form {
                    form.extend([("client_id", id.clone()), ("client_secret", secret.clone())]);
                } else {
                    request = request.basic_auth(id, Some(secret));
                }
            }
            Grant::SignedAssertion { email, key_id, key } => {
                let now = chrono::Utc::now().timestamp();
                let header = json!({"alg": "RS256", "typ": "JWT", "kid": key_id});
                let claims = json!({
                    "iss": email, "scope": self.scope, "aud": url.as_str(),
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
                form.push(("grant_type", "urn:ietf:params:oauth:grant-type:jwt-bearer".into()));
                form.push(("assertion", assertion));
            }
        }
        Ok(request.form(&form))
    }
}

//! The ways to log in to Snowflake. A token that expires is fetched anew for each session.

use diffgate_network::oauth::{Exchange, OAuthClient};
use diffgate_support::{ErrorKind, Result};
use reqwest::{Client, Url};
use tokio::runtime::Handle;

use crate::settings::Settings;

pub(super) const PREFIX: &str = "adbc.snowflake.sql.";

pub(super) struct Login {
    /// The driver's.
    pub options: Vec<(String, String)>,
    token: Option<Token>,
}

enum Token {
    Fixed(String),
    /// Another process keeps it fresh.
    File(String),
    Exchanged(Box<Exchange>, Client),
}

impl Login {
    pub fn new(settings: &mut Settings) -> Result<Login, String> {
        let own = |name: &str, value: String| (format!("{PREFIX}client_option.{name}"), value);
        let mut tokens = Vec::from_iter(settings.secret("oauth_token").map(Token::Fixed));
        tokens.extend(settings.file("oauth_token_file").map(Token::File));
        tokens.extend(exchanged(settings)?);

        let mut ways = Vec::new();
        if let Some(provider) = settings.take("workload_identity") {
            let takes_a_token = match provider.as_str() {
                "aws" | "azure" | "gcp" => false,
                "oidc" if !tokens.is_empty() => true,
                _ => return Err("`workload_identity` must be aws, azure or gcp, or else oidc with an `oauth_token_file`".into()),
            };
            let token = tokens.pop_if(|_| takes_a_token);
            ways.push(("auth_wif", vec![own("identity_provider", provider.to_uppercase())], token));
        }
        ways.extend(tokens.into_iter().map(|token| ("auth_oauth", Vec::new(), Some(token))));
        ways.extend(
            settings
                .secret("token")
                .map(|token| ("auth_pat", Vec::new(), Some(Token::Fixed(token)))),
        );
        ways.extend(
            settings
                .secret("password")
                .map(|it| ("auth_snowflake", vec![("password".into(), it)], None)),
        );
        if let Some(key) = settings.secret_or_file("private_key", "private_key_file")? {
            let mut options = vec![own("jwt_private_key_pkcs8_value", key)];
            options.extend(
                settings
                    .secret("private_key_passphrase")
                    .map(|it| own("jwt_private_key_pkcs8_password", it)),
            );
            ways.push(("auth_jwt", options, None));
        }
        let Some((method, mut options, token)) = ways.pop().filter(|_| ways.is_empty()) else {
            return Err("give one of `private_key`, `workload_identity`, `token`, `client_id`, \
                `oauth_token_file`, `oauth_token` and `password`"
                .into());
        };
        options.push((format!("{PREFIX}auth_type"), method.into()));
        Ok(Login { options, token })
    }

    /// One that is good now, if this way has any. It blocks.
    pub fn token(&self, runtime: &Handle) -> Result<Option<String>> {
        let current = |token: &Token| match token {
            Token::Fixed(token) => Ok(token.clone()),
            Token::File(path) => {
                std::fs::read_to_string(path).map(|it| it.trim().to_owned()).map_err(|error| {
                    ErrorKind::SourceUnreadable
                        .error("`oauth_token_file` cannot be read")
                        .quoting(error.kind())
                })
            }
            Token::Exchanged(exchange, client) => runtime.block_on(exchange.token(client, None)),
        };
        self.token.as_ref().map(current).transpose()
    }
}

fn exchanged(settings: &mut Settings) -> Result<Option<Token>, String> {
    let Some(id) = settings.take("client_id") else { return Ok(None) };
    let secret = settings.secret("client_secret").ok_or("`client_secret` is missing")?;
    let client = OAuthClient { id, secret, refresh_token: settings.secret("refresh_token") };
    let url =
        Url::parse(&settings.require("token_url")?).map_err(|_| "`token_url` must be a URL")?;
    let exchange = Exchange::of_a_client(url, &settings.take("scope").unwrap_or_default(), client);
    Ok(Some(Token::Exchanged(Box::new(exchange), diffgate_network::http::client()?)))
}

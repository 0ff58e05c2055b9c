//! The parameters of a PostgreSQL URL. The driver would skip one that it does not know, such as a
//! misspelled `sslmode`, so each is passed on, honoured here, or refused with the reason.

use std::time::Duration;

use reqwest::Url;

#[rustfmt::skip]
const OF_THE_DRIVER: [&str; 12] = [
    "sslmode", "sslrootcert", "sslcert", "sslkey", "host", "hostaddr", "port", "dbname", "user",
    "password", "options", "application_name",
];

pub struct Address {
    /// With only the parameters that the driver takes.
    pub url: Url,
    pub connect_timeout: Option<Duration>,
    pub target: Target,
}

/// What `target_session_attrs` asks of the server.
#[derive(Clone, Copy, PartialEq)]
pub enum Target {
    Any,
    ReadWrite,
    ReadOnly,
    Primary,
    Standby,
}

impl Address {
    /// No error quotes a value, which may be a secret.
    pub fn new(given: &Url) -> Result<Address, String> {
        let mut address =
            Address { url: given.clone(), connect_timeout: None, target: Target::Any };
        address.url.set_query(None);
        for (name, value) in given.query_pairs() {
            address.take(&name, &value)?;
        }
        Ok(address)
    }

    fn take(&mut self, name: &str, value: &str) -> Result<(), String> {
        match (name, value) {
            ("sslrootcert", "system") => {
                _ = self.url.query_pairs_mut().append_pair("sslmode", "verify-full")
            }
            _ if OF_THE_DRIVER.contains(&name) => {
                _ = self.url.query_pairs_mut().append_pair(name, value)
            }
            ("connect_timeout", _) => {
                let seconds =
                    value.parse::<u16>().map_err(|_| "`connect_timeout` must be whole seconds")?;
                self.connect_timeout = (seconds > 0).then(|| Duration::from_secs(seconds.into()));
            }
            ("target_session_attrs", _) => self.target = Target::named(value)?,
            // The driver does just this anyway.
            ("channel_binding" | "gssencmode", "disable" | "prefer")
            | ("sslnegotiation", "postgres")
            | ("sslsni", "1")
            | ("client_encoding", "utf8" | "UTF8" | "utf-8" | "UTF-8") => {}
            ("channel_binding", _) => {
                return Err("`channel_binding` cannot be required, as the driver has no \
                    SCRAM-SHA-256-PLUS. Put `sslmode=verify-full` in its place, which also proves the server"
                    .into());
            }
            _ if name.starts_with("keepalives") || name == "tcp_user_timeout" => {
                return Err(
                    "the driver sends no TCP keepalives, and diffgate notices a silent link by \
                    itself. Leave those parameters out"
                        .into(),
                );
            }
            _ => {
                let known = OF_THE_DRIVER.join(", ");
                return Err(format!(
                    "it can have only the parameters {known}, connect_timeout and target_session_attrs"
                ));
            }
        }
        Ok(())
    }
}

impl Target {
    fn named(name: &str) -> Result<Target, &'static str> {
        Ok(match name {
            // Of one host, there is nothing to prefer.
            "any" | "prefer-standby" => Target::Any,
            "read-write" => Target::ReadWrite,
            "read-only" => Target::ReadOnly,
            "primary" => Target::Primary,
            "standby" => Target::Standby,
            _ => {
                return Err(
                    "`target_session_attrs` must be any, read-write, read-only, primary, standby or prefer-standby",
                );
            }
        })
    }

    /// SQL that is true on a server of this kind.
    pub fn test(self) -> Option<&'static str> {
        match self {
            Target::Any => None,
            Target::ReadWrite => Some("select current_setting('transaction_read_only') = 'off'"),
            Target::ReadOnly => Some("select current_setting('transaction_read_only') = 'on'"),
            Target::Primary => Some("select not pg_is_in_recovery()"),
            Target::Standby => Some("select pg_is_in_recovery()"),
        }
    }
}

//! Who BigQuery is told that we are.

use diffgate_network::oauth::Exchange;
use reqwest::Url;

use crate::settings::Settings;

const SCOPE: &str = "https://www.googleapis.com/auth/bigquery";
/// What a login needs in order to become another.
const ALL_OF_THE_CLOUD: &str = "https://www.googleapis.com/auth/cloud-platform";

pub(super) fn configure(settings: &mut Settings) -> Result<Exchange, String> {
    let other = settings.take("impersonate_service_account");
    let scope = if other.is_some() { ALL_OF_THE_CLOUD } else { SCOPE };
    let key = settings.secret_or_file("service_account_key", "service_account_file")?;
    let own = match (key, settings.take("credentials").as_deref()) {
        (Some(key), None) => Exchange::of_a_service_account(&key, scope).ok_or(
            "the service account's key must be the JSON file that Google issues. For another kind of \
             file, name it in GOOGLE_APPLICATION_CREDENTIALS and set `credentials` to \"ambient\"",
        )?,
        (None, Some("ambient")) => Exchange::of_google_by_default(scope),
        _ => return Err("give `service_account_key` or `service_account_file`, or else set `credentials` to \"ambient\"".into()),
    };
    let Some(other) = other else { return Ok(own) };
    let url = match other.contains("://") {
        true => other,
        false => format!(
            "https://iamcredentials.googleapis.com/v1/projects/-/serviceAccounts/{other}:generateAccessToken"
        ),
    };
    let url =
        Url::parse(&url).map_err(|_| "`impersonate_service_account` must be an account's email")?;
    Ok(own.impersonating(url, SCOPE))
}

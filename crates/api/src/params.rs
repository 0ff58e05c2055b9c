//! What a call says outside its body: the job's id, the query, and `Prefer`.

use std::time::Duration;

use axum::extract::{FromRequestParts, Path};
use axum::http::HeaderMap;
use axum::http::request::Parts;
use diffgate_diff::{Code, Problem};
use serde::de::{DeserializeOwned, IntoDeserializer, value};
use uuid::Uuid;

use crate::answer::{Answer, Refusal};

const LONGEST_WAIT_SECONDS: u64 = 60;
pub(crate) const DEFAULT_PAGE_SIZE: u64 = 100;
pub(crate) const LARGEST_PAGE_SIZE: u64 = 1000;

pub(crate) struct JobId(pub Uuid);

impl<S: Send + Sync> FromRequestParts<S> for JobId {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Answer<JobId> {
        let id = Path::from_request_parts(parts, state).await.map(|Path(id)| JobId(id));
        id.map_err(|_| {
            Code::NotFound.problem("there is no such job or suite: their ids are UUIDs").into()
        })
    }
}

/// How long `Prefer: wait=N` holds an answer. A preference that makes no sense is no error.
pub(crate) fn patience(headers: &HeaderMap) -> Duration {
    let values = headers.get_all("prefer").iter().filter_map(|value| value.to_str().ok());
    let seconds = values.flat_map(|value| value.split([',', ';'])).find_map(|preference| {
        let (name, seconds) = preference.split_once('=')?;
        name.trim().eq_ignore_ascii_case("wait").then(|| count(seconds.trim().trim_matches('"')))?
    });
    Duration::from_secs(seconds.unwrap_or(0).min(LONGEST_WAIT_SECONDS))
}

fn count(digits: &str) -> Option<u64> {
    let is_a_count = !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit());
    is_a_count.then(|| digits.parse().unwrap_or(u64::MAX))
}

/// A query string. Unlike axum's, it takes repeated names, and refuses unknown ones.
pub(crate) struct Query(Vec<(String, String)>);

impl Query {
    pub fn new(query: Option<String>, known: &[&str]) -> Result<Query, Problem> {
        let query = query.unwrap_or_default();
        let pairs: Vec<_> = form_urlencoded::parse(query.as_bytes()).into_owned().collect();
        match pairs.iter().find(|(name, _)| !known.contains(&name.as_str())) {
            Some((name, _)) if known.is_empty() => Err(invalid(name, "this route takes none")),
            Some((name, _)) => Err(invalid(name, format!("unknown. Use {}", known.join(", ")))),
            None => Ok(Query(pairs)),
        }
    }

    pub fn all<T: DeserializeOwned>(&self, name: &str) -> Result<Vec<T>, Problem> {
        let values = self.0.iter().filter(|(given, _)| given == name);
        let parsed = values.map(|(_, text)| T::deserialize(text.as_str().into_deserializer()));
        parsed.collect::<Result<_, value::Error>>().map_err(|error| invalid(name, error))
    }

    pub fn optional<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>, Problem> {
        let mut values = self.all(name)?;
        if values.len() > 1 { Err(invalid(name, "give it once")) } else { Ok(values.pop()) }
    }

    pub fn flag(&self, name: &str) -> Result<Option<bool>, Problem> {
        let parsed = self.optional::<String>(name)?.map(|text| text.to_lowercase().parse());
        parsed.transpose().map_err(|_| invalid(name, "must be `true` or `false`"))
    }

    pub fn page_size(&self) -> Result<u64, Problem> {
        let Some(digits) = self.optional::<String>("page_size")? else {
            return Ok(DEFAULT_PAGE_SIZE);
        };
        let size = count(&digits).ok_or_else(|| invalid("page_size", "must be a whole number"))?;
        Ok(size.clamp(1, LARGEST_PAGE_SIZE))
    }
}

pub(crate) fn invalid(name: &str, why: impl std::fmt::Display) -> Problem {
    Code::InvalidRequest.problem(format!("the query parameter `{name}`: {why}"))
}

pub(crate) fn foreign_cursor() -> Problem {
    invalid("cursor", "must be the `next_cursor` of an earlier page of the same list")
}

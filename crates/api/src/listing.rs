//! What the lists of jobs and of suites share: their query, and how they are cut into pages.

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use chrono::{DateTime, NaiveDate, NaiveDateTime, Utc};
use diffgate_diff::result::Verdict;
use diffgate_diff::{Problem, check_track_name};
use diffgate_jobs::{JobFilter, Status};
use utoipa::IntoParams;
use uuid::Uuid;

use crate::answer::{Answer, Refusal};
use crate::params::{Query, foreign_cursor, invalid};

#[derive(IntoParams)]
#[into_params(parameter_in = Query)]
#[expect(dead_code, reason = "it only describes them")]
pub(crate) struct ListParameters {
    /// Only these.
    id: Option<Vec<Uuid>>,
    /// Only those with one of these.
    status: Option<Vec<Status>>,
    /// Only those with one of these.
    verdict: Option<Vec<Verdict>>,
    /// `true` keeps only those that have failed or whose verdict is `fail`.
    failing: Option<bool>,
    /// Only the jobs of this track.
    track: Option<String>,
    /// `name:value` pairs, all of which each must have.
    label: Option<Vec<String>>,
    /// A time with no offset is UTC.
    created_after: Option<DateTime<Utc>>,
    /// 100 by default, and at most 1,000.
    page_size: Option<u32>,
    /// The last page's `next_cursor`.
    cursor: Option<String>,
}

pub(crate) struct Wanted {
    pub filter: JobFilter,
    size: usize,
}

impl<S: Send + Sync> FromRequestParts<S> for Wanted {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Answer<Wanted> {
        let known = [
            "id",
            "status",
            "verdict",
            "failing",
            "track",
            "label",
            "created_after",
            "page_size",
            "cursor",
        ];
        let query = Query::new(parts.uri.query().map(str::to_owned), &known)?;
        let filter = JobFilter {
            ids: query.all("id")?,
            statuses: query.all("status")?,
            verdicts: query.all("verdict")?,
            is_failing: query.flag("failing")?.unwrap_or(false),
            track: query.optional("track")?,
            labels: query.all("label")?,
            created_after: query
                .optional::<String>("created_after")?
                .as_deref()
                .map(instant)
                .transpose()?,
            older_than: query.optional("cursor").map_err(|_| foreign_cursor())?,
        };
        filter
            .track
            .iter()
            .try_for_each(|name| check_track_name(name).map_err(|why| invalid("track", why)))?;
        if filter.ids.len() + filter.statuses.len() + filter.verdicts.len() > 1000 {
            return Err(
                invalid("id", "give at most 1,000, with those of `status` and `verdict`").into()
            );
        } else if filter.labels.len() > 64 || filter.labels.iter().any(|label| !label.contains(':'))
        {
            return Err(invalid("label", "must be `name:value`, at most 64 times").into());
        }
        Ok(Wanted { filter, size: query.page_size()? as usize })
    }
}

impl Wanted {
    /// One more than a page, which shows whether there is another.
    pub fn most(&self) -> u32 {
        self.size as u32 + 1
    }

    /// Cuts `items` to a page, and gives the cursor of the next.
    pub fn cut<T>(&self, items: &mut Vec<T>, id_of: fn(&T) -> Uuid) -> Option<String> {
        let next =
            (items.len() > self.size).then(|| id_of(&items[self.size - 1]).simple().to_string());
        items.truncate(self.size);
        next
    }
}

fn instant(text: &str) -> Result<DateTime<Utc>, Problem> {
    // An offset's `+` arrives as a space unless it was escaped.
    let with_offset = |text: &str| text.parse::<DateTime<Utc>>().ok();
    let unescaped = text.rsplit_once(' ').map(|(time, offset)| format!("{time}+{offset}"));
    (with_offset(text).or_else(|| with_offset(&unescaped?)))
        .or_else(|| Some(text.parse::<NaiveDateTime>().ok()?.and_utc()))
        .or_else(|| Some(NaiveDateTime::from(text.parse::<NaiveDate>().ok()?).and_utc()))
        .ok_or_else(|| invalid("created_after", "must be a time such as 2026-12-24T06:00:00Z"))
}

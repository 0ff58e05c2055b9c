//! A job's result: its first page, and then the others several at a time.

use std::ops::Range;
use std::time::Duration;

use bytes::Bytes;
use diffgate_network::http::parsed;
use diffgate_support::Result;
use futures_util::{StreamExt, TryStreamExt, stream};
use serde::Deserialize;

use super::{BigQuery, JobReference, Schema, types};
use crate::protocols::json::{self, Raw};
use crate::session::{Each, check_count};

const FIRST_ROWS: u64 = 2000;
const PAGE_BYTES: u64 = 2 << 20;
const PAGES_AT_ONCE: usize = 4;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Page<'a> {
    job_complete: bool,
    schema: Schema,
    #[serde(borrow)]
    rows: Vec<Raw<'a>>,
    total_rows: Option<String>,
    page_token: Option<String>,
}

/// Some rows of the result, as they came.
#[derive(Default)]
struct Fetched {
    bodies: Vec<Bytes>,
    rows: u64,
    rows_of_the_result: Option<u64>,
}

impl BigQuery {
    /// Waits for the job to end.
    pub(super) async fn read_result(&self, job: &JobReference, each: Each<'_>) -> Result<()> {
        let first = self.fetch_rows(job, 0..FIRST_ROWS).await?;
        let (mut sent, all) = (first.rows, first.rows_of_the_result);
        let bytes = first.bodies.iter().map(|body| body.len() as u64).sum::<u64>();
        let step = (PAGE_BYTES * sent / bytes.max(1)).max(1);
        first.give_to(each)?;
        if sent == FIRST_ROWS {
            let ranges =
                (sent..all.unwrap_or(0)).step_by(step as usize).map(|start| start..start + step);
            let mut others =
                stream::iter(ranges).map(|rows| self.fetch_rows(job, rows)).buffered(PAGES_AT_ONCE);
            while let Some(fetched) = others.try_next().await? {
                sent += fetched.rows;
                fetched.give_to(each)?;
            }
        }
        check_count(sent, all)
    }

    /// Fewer only at the end of the result. A page may have any number of rows, even none.
    async fn fetch_rows(&self, job: &JobReference, wanted: Range<u64>) -> Result<Fetched> {
        let (mut fetched, mut token) = (Fetched::default(), None::<String>);
        loop {
            let start = wanted.start + fetched.rows;
            let mut url = self.url(&["queries", &job.job_id], job.location.as_deref());
            (url.query_pairs_mut().append_pair("maxResults", &(wanted.end - start).to_string()))
                // By default, a time is a float.
                .append_pair("formatOptions.useInt64Timestamp", "true")
                .extend_pairs([token
                    .clone()
                    .map_or(("startIndex", start.to_string()), |it| ("pageToken", it))]);
            let body = self.api.follow(|it| it.get(url.clone())).await?;
            let page: Page = parsed(&body)?;
            if !page.job_complete {
                tokio::time::sleep(Duration::from_millis(50)).await;
                continue;
            }
            fetched.rows += page.rows.len() as u64;
            fetched.rows_of_the_result = page.total_rows.and_then(|total| total.parse().ok());
            token = page.page_token.filter(|token| !token.is_empty());
            fetched.bodies.push(body);
            if token.is_none() || wanted.start + fetched.rows >= wanted.end {
                return Ok(fetched);
            }
        }
    }
}

impl Fetched {
    fn give_to(self, each: Each) -> Result<()> {
        for body in &self.bodies {
            let page: Page = parsed(body)?;
            for rows in json::batches(&page.rows) {
                each(types::members(&page.schema.fields, rows)?.into_parts().1)?;
            }
        }
        Ok(())
    }
}

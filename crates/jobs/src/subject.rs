//! What a job or a suite compares, in a line for lists.

use diffgate_diff::report::shortened;
use serde::Deserialize;
use serde::de::IgnoredAny;

const LONGEST_SIDE: usize = 200;

/// The fields that name a side, in a request of any kind.
#[derive(Deserialize)]
struct Request {
    a: Option<Side>,
    b: Option<Side>,
    b_db: Option<Side>,
    source: Option<Side>,
    dbt: Option<Side>,
    path_a: Option<String>,
    path_b: Option<String>,
    table_a: Option<String>,
    table_b: Option<String>,
}

#[derive(Default, Deserialize)]
struct Side {
    path: Option<String>,
    upload: Option<IgnoredAny>,
    connection: Option<String>,
    catalog: Option<String>,
    schema: Option<String>,
    table: Option<String>,
    query: Option<IgnoredAny>,
    track: Option<String>,
}

/// As in `monday.csv against public.orders on warehouse`.
pub(crate) fn of(request: &str) -> Option<String> {
    let request: Request = serde_json::from_str(request).ok()?;
    if let Some(dbt) = request.dbt {
        return Some(format!("dbt models on {}", dbt.connection?));
    } else if let Some(source) = request.source {
        return Some(source.in_words());
    }
    let a = request.a.unwrap_or(Side {
        path: request.path_a,
        table: request.table_a,
        ..Side::default()
    });
    let b = request.b.or(request.b_db).unwrap_or(Side {
        path: request.path_b,
        table: request.table_b,
        ..Side::default()
    });
    Some(format!("{} against {}", a.in_words(), b.in_words()))
}

impl Side {
    fn in_words(self) -> String {
        let what = self.table.or(self.schema).or(self.query.map(|_| "a query".into()));
        let file = self.path.or(self.upload.map(|_| "an upload".into()));
        let words = match (what, self.connection.or(self.catalog), file) {
            (Some(what), Some(place), _) => format!("{what} on {place}"),
            (Some(what), None, Some(file)) => format!("{what} in {file}"),
            (_, Some(place), _) | (_, _, Some(place)) => place,
            _ => self.track.map_or("inline rows".into(), |track| format!("a run of {track}")),
        };
        shortened(&words, LONGEST_SIDE).into_owned()
    }
}

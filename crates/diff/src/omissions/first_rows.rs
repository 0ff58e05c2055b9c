//! Whether a guess about the first rows of a file could hide a difference.
//!
//! A row that is taken for the header is not compared as data, and names pair loosely. That hides
//! nothing where both sides lose the same rows, or where something shows that they are names.

use std::collections::{BTreeMap, BTreeSet};

use diffgate_engine::{A, B, MatchColumns, Mode, Outline, Rules, SideId, loosely_equal};
use diffgate_files::{HeaderGuess, LooksLike, Omission, Omitted};
use serde::{Deserialize, Serialize};

use super::Decision;
use crate::source::OpenSide;

/// A folder with more kinds of first row than this has shown all that it can.
const MOST_KEPT: usize = 100;

/// What one side's files have guessed. Stored with a track's run, so a new field needs a default.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct FirstRows {
    headers: Vec<Header>,
    /// The digests of headers that have a row of groups above them.
    upper_headers: BTreeSet<u64>,
}

/// One first row, in all the files that have it. See [`HeaderGuess`].
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
struct Header {
    looks: Looks,
    digest: u64,
    unordered_digest: u64,
    files: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Looks {
    Names,
    Either,
    Data,
}

impl FirstRows {
    pub fn new(omissions: &[Omitted]) -> FirstRows {
        let mut found = FirstRows::default();
        for Omitted { what, count, .. } in omissions {
            if let Omission::GuessedHeader(HeaderGuess { looks_like, digest, unordered_digest }) =
                *what
            {
                let looks = match looks_like {
                    LooksLike::Names => Looks::Names,
                    LooksLike::Either => Looks::Either,
                    LooksLike::Data => Looks::Data,
                };
                found.headers.push(Header { looks, digest, unordered_digest, files: *count });
            } else if let Omission::UpperHeader { digest } = *what {
                found.upper_headers.insert(digest);
            }
        }
        found
    }

    pub fn shortened(mut self) -> FirstRows {
        self.headers.truncate(MOST_KEPT);
        self.upper_headers = self.upper_headers.into_iter().take(MOST_KEPT).collect();
        self
    }
}

pub(super) fn decide(sides: [&OpenSide; 2], outline: &Outline, rules: &Rules) -> Vec<Decision> {
    let guesses = sides.map(|side| side.source.first_rows());
    let all_pair = outline.schema.only_in.iter().all(Vec::is_empty);
    let could_pass = all_pair && rules.mode != Mode::Schema;

    let upper_headers = guesses[A].upper_headers.union(&guesses[B].upper_headers);
    if could_pass && upper_headers.count() > 1 {
        return vec![Decision::Refuse(
            "the files have a row above the header that names groups of columns, and it is not the \
             same in all of them. Set `read.skip_rows` to 0 to compare it, or to the number of \
             rows to leave out"
                .into(),
        )];
    }

    let by_name = rules.match_columns == MatchColumns::Name;
    let names_agree = outline.schema.paired_names.iter().all(|[a, b]| loosely_equal(a, b));
    let has_declared_names = guesses.iter().any(|it| it.headers.is_empty());
    let is_vouched_for = sides.iter().any(|side| side.has_a_column_named_in(rules))
        || all_pair && names_agree && has_declared_names;
    let doubtful = doubtful_headers(&guesses, is_vouched_for);
    // By name, cells that have changed places move their columns with them.
    let lost_rows = doubtful.each_ref().map(|headers| {
        let mut rows = BTreeMap::<u64, u64>::new();
        for header in headers {
            let digest = if by_name { header.unordered_digest } else { header.digest };
            *rows.entry(digest).or_default() += header.files;
        }
        rows
    });
    let like_data =
        [A, B].into_iter().filter(|&side| doubtful[side].iter().any(|it| it.looks == Looks::Data));
    let like_data = Vec::from_iter(like_data.map(|side| sides[side].id).collect::<BTreeSet<_>>());

    const FIX: &str =
        "Set `read.header` to false if the files have no header, or to true if they have";
    if could_pass && lost_rows[A] != lost_rows[B] {
        if let Some(&side) = like_data.first() {
            return vec![Decision::Refuse(format!(
                "{}: a first row looks like data. Taken for a header it would not be compared, and \
                 the sides differ in such rows. {FIX}",
                side
            ))];
        } else if has_declared_names
            || BTreeSet::from_iter(lost_rows.iter().flat_map(BTreeMap::keys)).len() > 1
        {
            return vec![Decision::Warn(
                "guessed_header",
                format!(
                    "The first rows differ, and were taken for headers though nothing shows that they are. {FIX}."
                ),
            )];
        }
    }
    let warning = |side: SideId| {
        let detail =
            format!("A first row of {} looks like data, and was taken for a header. {FIX}.", side);
        Decision::Warn("guessed_header", detail)
    };
    like_data.into_iter().map(warning).collect()
}

/// For each side, the first rows that may be data.
fn doubtful_headers(guesses: &[FirstRows; 2], is_vouched_for: bool) -> [Vec<Header>; 2] {
    // What one file shows of a row holds for its copies, as in a part that has no rows to judge by.
    let mut best_looks = BTreeMap::<u64, Looks>::new();
    for header in guesses.iter().flat_map(|it| &it.headers) {
        let looks = best_looks.entry(header.unordered_digest).or_insert(header.looks);
        *looks = header.looks.min(*looks);
    }
    guesses.each_ref().map(|FirstRows { headers, .. }| {
        let judged =
            headers.iter().map(|it| Header { looks: best_looks[&it.unordered_digest], ..*it });
        let has_a_real_one = judged.clone().any(|it| it.looks != Looks::Data);
        let is_doubtful = |header: &Header| match header.looks {
            Looks::Names => false,
            Looks::Either => !is_vouched_for,
            // What vouches for a folder's header says nothing of a part that lacks it.
            Looks::Data => !is_vouched_for || has_a_real_one,
        };
        judged.filter(is_doubtful).collect()
    })
}

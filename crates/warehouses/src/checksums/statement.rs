//! The SQL by which a warehouse sums up its buckets.

use arrow_array::cast::AsArray;
use arrow_array::types::UInt64Type;
use arrow_schema::{DataType, FieldRef};
use diffgate_engine::SideId;
use diffgate_support::{ErrorKind, Result};

use super::recipes::Recipe;
use super::salt::{PRIME, Salt, WORD_DIGITS};
use super::search::{Share, Sums};
use super::styles::{CellSql, Written};
use crate::column::of;
use crate::conform;
use crate::reading::Reading;
use crate::relation::{Narrowed, Relation};
use crate::sql::fill;

/// PostgreSQL's functions take a hundred.
const MOST_ARGUMENTS: usize = 80;

pub(super) struct Statement<'a> {
    side: SideId,
    pub relation: &'a Relation,
    pub narrowed: Narrowed,
    recipe: &'static Recipe,
    key_digest: String,
    /// `None` where the key is the whole row.
    row_digest: Option<String>,
    has_a_null_key: String,
}

impl<'a> Statement<'a> {
    pub fn new(
        side: SideId,
        relation: &'a Relation,
        narrowed: Narrowed,
        styles: &[Written],
        salt: &Salt,
    ) -> Option<Statement<'a>> {
        let recipe = relation.source.connection.dialect.recipe?;
        let (mut pieces, mut key_pieces, mut nulls) = (vec![format!("'{}'", salt.0)], 1, vec![]);
        for written in styles {
            let (CellSql { is_null, text }, frame) =
                (written.sql[side].as_ref()?, written.frame(salt));
            // Unlike `coalesce`, this does not take a text that MySQL finds too long for a NULL.
            pieces.push(format!("case when {is_null} then '{}' else {text} end", frame.null));
            pieces.push(format!("'{}'", frame.end));
            if written.is_key {
                key_pieces = pieces.len();
                nulls.push(is_null.clone());
                nulls.extend(written.empty_is_null.then(|| format!("length({text}) = 0")));
            }
        }
        let digest = |pieces: &[String]| fill(recipe.digest, &joined(pieces));
        Some(Statement {
            key_digest: digest(&pieces[..key_pieces]),
            row_digest: (key_pieces < pieces.len()).then(|| digest(&pieces)),
            has_a_null_key: nulls.join(" or "),
            side,
            relation,
            narrowed,
            recipe,
        })
    }

    /// `None` if those are all the buckets.
    pub fn is_among(&self, buckets: &[u64], modulus: u64) -> Option<String> {
        let list = Vec::from_iter(buckets.iter().map(u64::to_string)).join(",");
        (buckets.len() as u64 != modulus)
            .then(|| format!("mod({}, {modulus}) in ({list})", self.word(&self.key_digest, 2)))
    }

    /// With `counts_keys`, also each bucket's keys and its rows with a NULL in theirs.
    pub fn sums(
        &self,
        share: &Share,
        counts_keys: bool,
        has_unique_keys: bool,
        job: Reading,
    ) -> Result<Vec<Sums>> {
        let counts = match (counts_keys, has_unique_keys) {
            (false, _) => &[][..],
            (true, true) => &["sum(has_null)"],
            (true, false) => &["sum(has_null)", "count(distinct key_digest)"],
        };
        let fields: Vec<FieldRef> = vec![of(DataType::UInt64).into(); 4 + counts.len()];
        let mut all = vec![Sums::default(); share.buckets()];
        let fetched = self.relation.source.fetch(
            &job.resources.watch,
            &self.sql(share, counts),
            &mut |arrays| {
                let arrays = conform::all(&arrays, &fields)?;
                let arrays =
                    Vec::from_iter(arrays.iter().map(|it| it.as_primitive::<UInt64Type>()));
                for (row, bucket) in arrays[0].iter().enumerate() {
                    let place =
                        bucket.and_then(|bucket| share.place_of(bucket)).ok_or_else(|| {
                            ErrorKind::SourceUnreadable
                                .error("a key could not be hashed. Set `pushdown` to `never`")
                        })?;
                    let cell = |at: usize| arrays.get(at).map(|array| array.value(row));
                    let [rows, first, second, null_keys] =
                        [1, 2, 3, 4].map(|at| cell(at).unwrap_or(0));
                    let keys = if counts_keys { cell(5).unwrap_or(rows) } else { 0 };
                    all[place] = Sums { rows, hashes: [first, second], keys, null_keys };
                }
                Ok(())
            },
        );
        fetched.map(|()| all).map_err(|error| error.at(self.side))
    }

    fn sql(&self, share: &Share, counts: &[&str]) -> String {
        let Statement { recipe, key_digest, has_a_null_key, .. } = self;
        let mut hashed = vec![format!("{key_digest} as key_digest")];
        hashed.extend(self.row_digest.iter().map(|digest| format!("{digest} as row_digest")));
        if !counts.is_empty() {
            hashed.push(format!("case when {has_a_null_key} then 1 else 0 end as has_null"));
        }
        let from = self.narrowed.and(self.is_among(share.parents, share.modulus).as_deref());
        let sum = |nth| {
            let digest = if self.row_digest.is_some() { "row_digest" } else { "key_digest" };
            // A row that could not be hashed counts differently on each side, and so never cancels.
            let word = format!("coalesce({}, {})", self.word(digest, nth), self.side as u8);
            format!("mod(sum({}), {PRIME})", fill(recipe.summand, &word))
        };
        let totals = ["count(*)".to_owned(), sum(0), sum(1)]
            .into_iter()
            .chain(counts.iter().map(|&it| it.into()));
        let as_bigint = self.relation.source.connection.dialect.as_bigint;
        let totals =
            totals.zip(1..).map(|(total, at)| format!("{} as c{at}", fill(as_bigint, &total)));
        format!(
            "select c0, {} from (select r.*, mod({}, {}) as c0 from (select {} from {from}{}) r) r group by c0",
            Vec::from_iter(totals).join(", "),
            self.word("key_digest", 2),
            share.modulus * share.fan,
            hashed.join(", "),
            recipe.fence,
        )
    }

    fn word(&self, digest: &str, nth: usize) -> String {
        fill(
            self.recipe.word,
            &format!("substr({digest}, {}, {WORD_DIGITS})", 1 + nth * WORD_DIGITS),
        )
    }
}

fn joined(pieces: &[String]) -> String {
    match pieces.len() {
        1 => pieces[0].clone(),
        ..=MOST_ARGUMENTS => format!("concat({})", pieces.join(", ")),
        _ => joined(&Vec::from_iter(pieces.chunks(MOST_ARGUMENTS).map(joined))),
    }
}

//! Which column of A goes with which of B, and how the two schemas differ.

use std::collections::HashMap;

use arrow_schema::{Field, FieldRef, SchemaRef};

use crate::names::Names;
use crate::{A, B, MatchColumns, Result, SchemaDiff, Type, lineage, mismatch, names};

const BY_NAME: [fn(&str) -> String; 2] = [str::to_owned, names::loose];

/// Every column of both sides, once: A's in their order, then those that only B has.
pub(crate) struct Pairing<'a> {
    schemas: &'a [SchemaRef; 2],
    pub columns: Vec<Paired>,
    /// Each of `columns` under its name on either side, A's first.
    names: Names<'a>,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Paired {
    pub positions: [Option<usize>; 2],
    pub ignored: bool,
}

impl Paired {
    pub fn is_shared(&self) -> bool {
        self.positions.iter().all(Option::is_some)
    }
}

impl<'a> Pairing<'a> {
    pub fn new(
        schemas: &'a [SchemaRef; 2],
        by: MatchColumns,
        ignored: &[String],
    ) -> Result<Pairing<'a>> {
        let fields = schemas.each_ref().map(|schema| &**schema.fields());
        let names = || [names_of(fields[A]), lineage::names_as_in_a(fields)];
        let partners = match by {
            MatchColumns::Name => partners_by(&names(), &BY_NAME),
            MatchColumns::Loose => loose_partners(&names()),
            MatchColumns::Position => (0..fields[A].len().max(fields[B].len()))
                .map(|at| fields.map(|fields| (at < fields.len()).then_some(at)))
                .collect(),
        };
        let named = [A, B].into_iter().flat_map(|side| {
            let positions = partners.iter().enumerate();
            positions
                .filter_map(move |(at, it)| Some((at, fields[side][it[side]?].name().as_str())))
        });
        let names = Names::new(named);
        let columns = partners.into_iter().map(|positions| Paired { positions, ignored: false });

        let mut pairing = Pairing { schemas, columns: columns.collect(), names };
        for name in ignored {
            let at = pairing.find(name, "ignore_columns")?;
            pairing.columns[at].ignored = true;
        }
        Ok(pairing)
    }

    /// The position in `columns` of the one that goes by `name` on either side, A's first.
    pub fn find(&self, name: &str, field: &str) -> Result<usize> {
        self.names.find(name, field)
    }

    pub fn fields(&self, column: &Paired) -> [Option<&'a Field>; 2] {
        [A, B].map(|side| column.positions[side].map(|at| self.schemas[side].field(at)))
    }

    pub fn name(&self, column: &Paired) -> &'a str {
        self.fields(column).into_iter().flatten().next().map_or("", |field| field.name())
    }

    pub fn schema_diff(&self) -> SchemaDiff {
        let mut diff = SchemaDiff::default();
        for column in &self.columns {
            let (name, fields) = (self.name(column).to_owned(), self.fields(column));
            let mut mismatch = None;
            if let [Some(a), Some(b)] = fields {
                diff.paired_names.push([a.name().clone(), b.name().clone()]);
                mismatch = mismatch::between(a, b);
            }
            match (fields.map(|field| field.and_then(Type::of)), mismatch) {
                _ if column.ignored => {}
                (_, Some(types)) => diff.type_mismatches.push((name, types)),
                ([Some(Type::Untyped), Some(b)], _) => diff.common.push((name, b)),
                ([Some(a), Some(_)], _) => diff.common.push((name, a)),
                ([Some(a), None], _) => diff.only_in[A].push((name, a)),
                ([None, b], _) => diff.only_in[B].extend(b.map(|b| (name, b))),
            }
        }
        diff
    }
}

/// Each field's position on both sides: A's fields in their order, then those that only B has.
///
/// Names pair exactly first, and then but for letter case and outer spaces.
pub(crate) fn partners_by_name(fields: [&[FieldRef]; 2]) -> Vec<[Option<usize>; 2]> {
    partners_by(&fields.map(names_of), &BY_NAME)
}

/// The same for any names, which at last also pair without regard to spaces, `_` and `-`.
pub fn loose_partners(names: &[Vec<&str>; 2]) -> Vec<[Option<usize>; 2]> {
    partners_by(names, &[str::to_owned, names::loose, names::bare])
}

fn names_of(fields: &[FieldRef]) -> Vec<&str> {
    fields.iter().map(|field| field.name().as_str()).collect()
}

/// Each of the `keys` pairs what those before it have left single.
fn partners_by(names: &[Vec<&str>; 2], keys: &[fn(&str) -> String]) -> Vec<[Option<usize>; 2]> {
    let (mut partners, mut taken) = (vec![None; names[A].len()], vec![false; names[B].len()]);
    keys.iter().for_each(|&key| pair_by(names, key, &mut partners, &mut taken));
    let of_a = partners.into_iter().enumerate().map(|(a, b)| [Some(a), b]);
    of_a.chain((0..taken.len()).filter(|&b| !taken[b]).map(|b| [None, Some(b)])).collect()
}

/// Pairs the still single names whose `key` exactly one on each side has.
fn pair_by(
    names: &[Vec<&str>; 2],
    key: fn(&str) -> String,
    partners: &mut [Option<usize>],
    taken: &mut [bool],
) {
    let mut singles: HashMap<String, [Vec<usize>; 2]> = HashMap::new();
    for side in [A, B] {
        for (at, name) in names[side].iter().enumerate() {
            let is_single = if side == A { partners[at].is_none() } else { !taken[at] };
            if is_single {
                singles.entry(key(name)).or_default()[side].push(at);
            }
        }
    }
    for [of_a, of_b] in singles.values() {
        if let (&[a], &[b]) = (of_a.as_slice(), of_b.as_slice()) {
            (partners[a], taken[b]) = (Some(b), true);
        }
    }
}

//! Which column of A goes with which of B, and how the two schemas differ.

use std::collections::HashMap;

use arrow_schema::{Field, SchemaRef};

use crate::{A, B, MatchColumns, Result, SchemaDiff, Type, names};

/// Every column of both sides, once: A's in their order, then those that only B has.
pub(crate) struct Pairing<'a> {
    schemas: &'a [SchemaRef; 2],
    pub columns: Vec<Paired>,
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
        let widths = schemas.each_ref().map(|schema| schema.fields().len());
        let mut partners: Vec<Option<usize>> = vec![None; widths[A]];
        let mut taken = vec![false; widths[B]];
        match by {
            MatchColumns::Name => {
                pair_by(schemas, str::to_owned, &mut partners, &mut taken);
                pair_by(schemas, names::loose, &mut partners, &mut taken);
            }
            MatchColumns::Position => {
                for at in 0..widths[A].min(widths[B]) {
                    (partners[at], taken[at]) = (Some(at), true);
                }
            }
        }
        let of_a = partners.into_iter().enumerate().map(|(a, b)| [Some(a), b]);
        let only_in_b = (0..widths[B]).filter(|&b| !taken[b]).map(|b| [None, Some(b)]);
        let columns = of_a.chain(only_in_b).map(|positions| Paired { positions, ignored: false });

        let mut pairing = Pairing { schemas, columns: columns.collect() };
        for name in ignored {
            let at = pairing.find(name, "ignore_columns")?;
            pairing.columns[at].ignored = true;
        }
        Ok(pairing)
    }

    /// The position in `columns` of the one that goes by `name` on either side, A's first.
    pub fn find(&self, name: &str, field: &str) -> Result<usize> {
        let named = [A, B].into_iter().flat_map(|side| {
            let columns = self.columns.iter().enumerate();
            columns.filter_map(move |(at, it)| Some((at, self.fields(it)[side]?.name().as_str())))
        });
        names::find(name, field, named)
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
            if let [Some(a), Some(b)] = fields {
                diff.paired_names.push([a.name().clone(), b.name().clone()]);
            }
            match fields.map(|field| field.and_then(Type::of)) {
                _ if column.ignored => {}
                [Some(a), Some(b)] if a == b || b == Type::Untyped => diff.common.push((name, a)),
                [Some(Type::Untyped), Some(b)] => diff.common.push((name, b)),
                [Some(a), Some(b)] => diff.type_mismatches.push((name, [a, b])),
                [Some(a), None] => diff.only_in[A].push((name, a)),
                [None, b] => diff.only_in[B].extend(b.map(|b| (name, b))),
            }
        }
        diff
    }
}

/// Pairs the still single columns whose `key` exactly one on each side has.
fn pair_by(
    schemas: &[SchemaRef; 2],
    key: fn(&str) -> String,
    partners: &mut [Option<usize>],
    taken: &mut [bool],
) {
    let mut singles: HashMap<String, [Vec<usize>; 2]> = HashMap::new();
    for side in [A, B] {
        for (at, field) in schemas[side].fields().iter().enumerate() {
            if if side == A { partners[at].is_none() } else { !taken[at] } {
                singles.entry(key(field.name())).or_default()[side].push(at);
            }
        }
    }
    for [of_a, of_b] in singles.values() {
        if let (&[a], &[b]) = (of_a.as_slice(), of_b.as_slice()) {
            (partners[a], taken[b]) = (Some(b), true);
        }
    }
}

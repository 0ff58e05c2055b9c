//! `read.formats` and `read.time_zone`: a side's cells, written anew in a spelling that needs neither.
//!
//! That is done to the table itself, before anything else sees it. So filters, keys and stored rows
//! all have the same cells, and no kernel knows of these options.

mod format;
mod literal;
mod local;

use std::borrow::Cow;
use std::sync::Arc;

use arrow_array::{ArrayRef, StringViewArray};
use arrow_schema::{DataType, Field, FieldRef};

pub use format::CellFormat;
pub(crate) use format::text_of;
pub(crate) use local::lacks_a_zone;

use self::local::Local;
use crate::pairing::Pairing;
use crate::shape::{shape, with_unique_names};
use crate::value::{Cell, Form};
use crate::*;

/// What the caller has said of a side's cells.
#[derive(Debug, Clone, Default)]
pub struct Rereading {
    /// By the columns' names before `rename`.
    pub formats: Vec<(String, CellFormat)>,
    /// That of times which have none.
    pub time_zone: Option<Zone>,
}

impl Rereading {
    pub fn is_empty(&self) -> bool {
        self.formats.is_empty() && self.time_zone.is_none()
    }

    /// Fills the gaps from `other`.
    pub fn or(mut self, mut other: Rereading) -> Rereading {
        other
            .formats
            .retain(|(name, _)| !self.formats.iter().any(|(it, _)| loosely_equal(it, name)));
        self.formats.extend(other.formats);
        Rereading { time_zone: self.time_zone.or(other.time_zone), ..self }
    }

    /// Whether a source, which knows only the cells as they stand, may judge `condition` wrongly.
    pub fn bears_on(&self, condition: &Condition) -> bool {
        let is_a_time = |value: &serde_json::Value| value.as_str().is_some_and(local::is_a_moment);
        self.formats.iter().any(|(column, _)| loosely_equal(column, &condition.column))
            || self.time_zone.is_some() && condition.values.iter().any(is_a_time)
    }
}

/// What a column's cells are meant as depends on its partner's type.
pub(crate) fn both(sides: [Side; 2], rules: &Rules) -> Result<[Side; 2]> {
    if sides.iter().all(|side| side.rereading.is_empty()) {
        return Ok(sides);
    }
    let shaped = |id: SideId| shape(&sides[id], &fields_of(&sides[id])).map_err(|it| it.at(id));
    let ((of_a, a), (of_b, b)) = (shaped(A)?, shaped(B)?);
    let (sources, schemas) = ([of_a, of_b], [a, b]);
    let pairing = Pairing::new(&schemas, rules.match_columns, &rules.ignore_columns)?;
    let reread_side = |id: SideId| {
        let mut partners = vec![None; sides[id].table.schema().fields().len()];
        for column in &pairing.columns {
            if let (Some(own), Some(other)) = (column.positions[id], column.positions[id.other()]) {
                let declared =
                    rules.types.iter().find(|(name, _)| loosely_equal(name, pairing.name(column)));
                let other = schemas[id.other()].field(other);
                let declared = declared.filter(|_| Type::of(other) == Some(Type::Untyped));
                partners[sources[id][own]] =
                    Some(declared.map_or(other.clone(), |(_, it)| it.field()));
            }
        }
        reread(sides[id].clone(), &partners, |_| true).map_err(|error| error.at(id))
    };
    Ok([reread_side(A)?, reread_side(B)?])
}

/// For a side that is kept. It stays as it is written, since its partners are not known yet, but for
/// the columns that its filter needs reread. Gives what is left to do, by the columns' final names.
pub(crate) fn for_its_filter(side: Side) -> Result<(Side, Rereading)> {
    let (rereading, filter) = (side.rereading.clone(), side.filter.clone());
    let is_tested = |name: &str| {
        filter.iter().any(|it| loosely_equal(&it.column, name) && rereading.bears_on(it))
    };
    let partners = vec![None; side.table.schema().fields().len()];
    let side = reread(side, &partners, is_tested)?;
    let mut formats = Vec::new();
    for (name, format) in rereading.formats.iter().filter(|(name, _)| !is_tested(name)) {
        let kept = side.old_and_new_names()?.into_iter().find(|(old, _)| loosely_equal(old, name));
        formats.extend(kept.map(|(_, new)| (new, format.clone())));
    }
    Ok((side, Rereading { formats, time_zone: rereading.time_zone.clone() }))
}

fn fields_of(side: &Side) -> Vec<FieldRef> {
    with_unique_names(&side.table.schema(), A, &mut Vec::new())
}

/// Rewrites the columns whose names are `wanted`.
fn reread(
    mut side: Side,
    partners: &[Option<Field>],
    wanted: impl Fn(&str) -> bool,
) -> Result<Side> {
    let Rereading { formats, time_zone } = std::mem::take(&mut side.rereading);
    if !formats.is_empty() {
        let (fields, mut rewrites) = (fields_of(&side), Vec::new());
        let names = Names::new(fields.iter().map(|it| it.name().as_str()).enumerate());
        for (name, format) in formats {
            let at = names.find(&name, "read.formats")?;
            if !matches!(Type::of(&fields[at]), Some(Type::Untyped | Type::Text | Type::Integer)) {
                let detail = format_args!(
                    "`read.formats` names {name:?}, which is neither text nor an integer. Leave it out"
                );
                return Err(ErrorKind::InvalidRequest.error(detail));
            }
            let form = partners[at].as_ref().map_or(Form::Own, Form::reading_as);
            rewrites.extend(wanted(&name).then_some((
                at,
                Some(Annotation::LooseText),
                Rewrite::Format(format, form),
            )));
        }
        side.table = rewritten(side.table, rewrites);
    }
    if let Some(zone) = time_zone {
        let schema = side.table.schema();
        let rewrites =
            schema.fields().iter().zip(partners).enumerate().filter_map(|(at, (own, other))| {
                let (annotation, local) =
                    Local::between(own, other.as_ref(), &zone).filter(|_| wanted(own.name()))?;
                Some((at, annotation, Rewrite::Local(local)))
            });
        side.table = rewritten(side.table, rewrites.collect());
    }
    Ok(side)
}

enum Rewrite {
    /// With the form of the column's partner.
    Format(CellFormat, Form),
    Local(Local),
}

impl Rewrite {
    /// `None` is NULL. A cell that the rewrite does not suit stays the text that it was.
    fn of<'c>(&self, cell: &'c Cell) -> Option<Cow<'c, str>> {
        match self {
            Rewrite::Format(format, form) => {
                text_of(cell).map(|text| format.read(&text, form).map_or(text, Cow::Owned))
            }
            Rewrite::Local(_) if *cell == Cell::Null => None,
            Rewrite::Local(local) => {
                Some(local.placed(cell).map_or_else(|| cell.to_text(), Cow::Owned))
            }
        }
    }
}

/// `table`, with some of its columns as text that has these annotations.
fn rewritten(
    table: Arc<dyn Table>,
    rewrites: Vec<(usize, Option<Annotation>, Rewrite)>,
) -> Arc<dyn Table> {
    let schema = table.schema();
    let conversions = rewrites.into_iter().map(|(column, annotation, rewrite)| {
        let as_written = schema.field(column).clone();
        let mut field = as_written.clone().with_data_type(DataType::Utf8View);
        if let Rewrite::Local(_) = rewrite {
            field.metadata_mut().insert(local::PLACED_KEY.to_owned(), "true".to_owned());
        }
        let convert = move |array: &ArrayRef| {
            let cells =
                Vec::from_iter((0..array.len()).map(|row| Cell::at(array, &as_written, row)));
            Ok(Arc::new(StringViewArray::from_iter(cells.iter().map(|cell| rewrite.of(cell)))) as _)
        };
        let field = annotation.into_iter().fold(field, |field, it| it.put_on(field));
        Conversion { column, field, convert: Box::new(convert) }
    });
    converted(table, conversions.collect())
}

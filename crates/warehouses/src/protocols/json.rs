//! Rows that come as JSON, turned into columns of text. No number passes through a float.

use std::borrow::Cow;
use std::sync::Arc;

use arrow_array::builder::{BinaryBuilder, StringBuilder};
use arrow_array::{ArrayRef, ListArray, StructArray};
use arrow_buffer::{NullBuffer, OffsetBuffer};
use arrow_schema::{Field, Fields};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use diffgate_network::http::parsed;
use diffgate_support::{Error, Result};
use serde_json::value::RawValue;

use crate::session::{BATCH_BYTES, unavailable};

/// `None` is NULL.
pub(crate) type Raw<'a> = Option<&'a RawValue>;

/// A page's rows, a batch at a time.
pub(crate) fn batches<'p, 'a>(mut rows: &'p [Raw<'a>]) -> impl Iterator<Item = &'p [Raw<'a>]> {
    std::iter::from_fn(move || {
        let mut bytes = 0;
        let fit = rows.iter().take_while(|row| {
            bytes += row.map_or(0, |row| row.get().len());
            bytes <= BATCH_BYTES
        });
        rows.split_off(..fit.count().max(1))
    })
}

pub(crate) fn read<'a, T: serde::Deserialize<'a>>(cell: &'a RawValue) -> Result<T> {
    parsed(cell.get().as_bytes())
}

/// Each string's content, or any other value as it stands, put through `respell`.
pub(crate) fn texts(
    cells: &[Raw],
    respell: impl Fn(&str) -> Option<Cow<'_, str>>,
) -> Result<ArrayRef> {
    let mut texts = StringBuilder::with_capacity(cells.len(), 0);
    for cell in cells {
        match cell.map(text).transpose()? {
            Some(text) => texts.append_value(respell(&text).ok_or_else(malformed)?),
            None => texts.append_null(),
        }
    }
    Ok(Arc::new(texts.finish()))
}

pub(crate) fn as_is(text: &str) -> Option<Cow<'_, str>> {
    Some(text.into())
}

pub(crate) fn from_base64(cells: &[Raw]) -> Result<ArrayRef> {
    let mut binaries = BinaryBuilder::with_capacity(cells.len(), 0);
    for cell in cells {
        let bytes = cell.map(text).transpose()?.map(|text| BASE64_STANDARD.decode(&*text));
        binaries.append_option(bytes.transpose().map_err(|_| malformed())?);
    }
    Ok(Arc::new(binaries.finish()))
}

/// `split` takes a cell apart, and `column` makes one array of all their items.
pub(crate) fn lists<'a, T>(
    cells: &[Raw<'a>],
    split: impl Fn(&'a RawValue) -> Result<Vec<T>>,
    column: impl FnOnce(Vec<T>) -> Result<ArrayRef>,
) -> Result<ListArray> {
    let (mut items, mut lengths) = (Vec::new(), Vec::new());
    for cell in cells {
        let its = cell.map(&split).transpose()?.unwrap_or_default();
        lengths.push(its.len());
        items.extend(its);
    }
    let (items, offsets) = (column(items)?, OffsetBuffer::from_lengths(lengths));
    let item = Arc::new(Field::new_list_field(items.data_type().clone(), true));
    Ok(ListArray::try_new(item, offsets, items, Some(nulls(cells)))?)
}

/// `split` takes a cell apart, and `column` makes an array of the n-th members. Rows are records too.
pub(crate) fn records<'a>(
    cells: &[Raw<'a>],
    width: usize,
    split: impl Fn(&'a RawValue) -> Result<Vec<Raw<'a>>>,
    column: impl Fn(usize, &[Raw<'a>]) -> Result<ArrayRef>,
) -> Result<StructArray> {
    let mut members = vec![Vec::new(); width];
    for cell in cells {
        let its = cell.map(&split).transpose()?.unwrap_or_else(|| vec![None; width]);
        if its.len() != width {
            return Err(malformed());
        }
        members.iter_mut().zip(its).for_each(|(member, cell)| member.push(cell));
    }
    let arrays = members.iter().enumerate().map(|(at, cells)| column(at, cells));
    side_by_side(arrays.collect::<Result<_>>()?, Some(nulls(cells)))
}

pub(crate) fn side_by_side(
    arrays: Vec<ArrayRef>,
    nulls: Option<NullBuffer>,
) -> Result<StructArray> {
    let fields = arrays.iter().map(|array| Field::new("", array.data_type().clone(), true));
    Ok(StructArray::try_new(Fields::from_iter(fields), arrays, nulls)?)
}

fn nulls(cells: &[Raw]) -> NullBuffer {
    cells.iter().map(Option::is_some).collect()
}

fn text(cell: &RawValue) -> Result<Cow<'_, str>> {
    match cell.get().strip_prefix('"').and_then(|text| text.strip_suffix('"')) {
        Some(escaped) if escaped.contains('\\') => read(cell).map(Cow::Owned),
        content => Ok(content.unwrap_or(cell.get()).into()),
    }
}

fn malformed() -> Error {
    unavailable("a value is not in the API's form")
}

//! One type for a column whose files disagree.

use arrow_schema::{DataType, Field};
use diffgate_engine::{Mark, Type};

/// A field to which the values of both can be cast without loss, if there is one.
///
/// Floats of two widths have none: a widened 0.1 is no longer 0.1.
pub(super) fn wide_enough(a: &Field, b: &Field) -> Option<Field> {
    use DataType::*;
    let data_type = match (a.data_type(), b.data_type()) {
        (_, Null) => return Some(a.clone()),
        (Null, _) => return Some(b.clone().with_name(a.name())),
        _ if Mark::of(a) != Mark::of(b) => return None,
        (x, y) if x == y || differ_only_in_item_names(x, y) => x.clone(),
        (Timestamp(x, zone), Timestamp(y, _)) if Type::of(a) == Type::of(b) => {
            Timestamp(*x.max(y), zone.clone())
        }
        (Time32(_) | Time64(_), Time32(_) | Time64(_)) => {
            Time64(arrow_schema::TimeUnit::Nanosecond)
        }
        (Duration(x), Duration(y)) => Duration(*x.max(y)),
        (Date32 | Date64, Date32 | Date64) => Date64,
        (x, y) if x.is_integer() && y.is_integer() && ![x, y].contains(&&UInt64) => Int64,
        (x, y) if x.is_string() && y.is_string() => Utf8View,
        (x, y) if Type::of(a) == Some(Type::Binary) && Type::of(b) == Type::of(a) && x != y => {
            BinaryView
        }
        (x, y) => {
            let ((whole_x, scale_x), (whole_y, scale_y)) = (digits(x)?, digits(y)?);
            let scale = scale_x.max(scale_y);
            match whole_x.max(whole_y) + scale {
                precision @ 1..=38 => Decimal128(precision as u8, scale as i8),
                precision @ 39..=76 => Decimal256(precision as u8, scale as i8),
                _ => return None,
            }
        }
    };
    Some(a.clone().with_data_type(data_type))
}

/// Writers call a list's item `item` or `element`.
fn differ_only_in_item_names(x: &DataType, y: &DataType) -> bool {
    match (x, y) {
        (DataType::List(x), DataType::List(y) | DataType::LargeList(y)) => {
            (x.is_nullable() || !y.is_nullable())
                && Mark::of(x) == Mark::of(y)
                && (x.data_type() == y.data_type()
                    || differ_only_in_item_names(x.data_type(), y.data_type()))
        }
        _ => false,
    }
}

/// Before and after the point.
fn digits(data_type: &DataType) -> Option<(i16, i16)> {
    use DataType::*;
    match *data_type {
        Decimal32(all, scale)
        | Decimal64(all, scale)
        | Decimal128(all, scale)
        | Decimal256(all, scale) => Some((i16::from(all) - i16::from(scale), scale.into())),
        _ => data_type.is_integer().then_some((20, 0)),
    }
}

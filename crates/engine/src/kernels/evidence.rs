//! What the cells of an untyped column show about how it is written.

use arrow_array::cast::AsArray;

use super::Cells;
use crate::Annotation;
use crate::value::{
    Evidence, Form, Glance, Scalar, Value, iso_instant, plain_instant, plain_number,
};

pub(crate) fn examine(cells: Cells) -> Evidence {
    let Cells { array, field, lens } = cells;
    let (texts, annotation) = (array.as_string_view_opt(), Annotation::of(field));
    let (mut glance, mut evidence) = (Glance::new(lens), Evidence::default());
    for row in (0..array.len()).filter(|&row| array.is_valid(row)) {
        let scalar = match (texts.map(|texts| texts.value(row)), annotation) {
            (Some(text), Some(Annotation::LooseText)) => match under_any_lens(text) {
                Some(evident) => {
                    evidence |= evident;
                    continue;
                }
                None => {
                    let reads_dates = matches!(lens.form, Form::Spelled { .. } | Form::Instant)
                        && lens.declared.is_none();
                    let date = reads_dates.then(|| {
                        plain_instant(text.as_bytes(), lens.notation.day_first, &mut evidence)
                    });
                    date.flatten().or_else(|| glance.text(text.as_bytes()))
                }
            },
            (Some(json), Some(Annotation::LooseJson)) => glance.json(json.as_bytes()),
            _ => None,
        };
        let has_one_spelling = match scalar {
            Some(scalar) => matches!(scalar, Scalar::Null | Scalar::Text(_)),
            None => matches!(cells.value(row, &mut evidence), Value::Null | Value::Text(_)),
        };
        if !has_one_spelling {
            evidence |= Evidence::VARIED_SPELLING;
        }
    }
    evidence | glance.evidence
}

/// What the commonest cells show: plain numbers, ISO dates and words.
#[inline]
fn under_any_lens(text: &str) -> Option<Evidence> {
    let (bytes, mut shown) = (text.as_bytes(), Evidence::default());
    match bytes {
        [_, _, _, _, b'-', _, _, b'-', _, _] => iso_instant(bytes).map(|_| shown),
        [b'-' | b'0'..=b'9', ..] => {
            plain_number(bytes, None, &mut shown).filter(|_| text != "-0")?;
            match shown {
                Evidence::POINT => Some(shown | Evidence::VARIED_SPELLING),
                _ => shown.is_empty().then_some(shown),
            }
        }
        // Unless it is `true` or `false`, or a date.
        [first, ..] if first.is_ascii_alphabetic() && !matches!(text.trim_end().len(), 4 | 5) => {
            (!bytes.iter().any(u8::is_ascii_digit)).then_some(shown)
        }
        _ => None,
    }
}

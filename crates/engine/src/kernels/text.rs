//! The kernels for text: as it stands, as what it spells, and as JSON.

use arrow_array::cast::AsArray;
use arrow_array::{Array, StringViewArray};
use arrow_buffer::Buffer;
use arrow_schema::DataType;
use jiter::Jiter;

use super::{Cells, Kernel, Reducer, Slot, put_all};
use crate::value::*;
use crate::{Annotation, Type};

pub(crate) const LONGEST_INLINE: usize = 12;

impl Cells<'_> {
    /// For strings, whether each one's value is the very text that it holds.
    pub fn are_only_text(&self) -> bool {
        matches!(Annotation::of(self.field), None | Some(Annotation::LooseText))
            && Shortcut::of(&self.lens) == Shortcut::Text
    }
}

impl<R: Reducer, S: Slot<R::Output>> Kernel<'_, R, S> {
    pub(super) fn texts(&mut self) {
        let array = self.cells.array;
        match (array.data_type(), self.cells.are_only_text()) {
            (DataType::Utf8View, true) => self.views(array.as_string_view()),
            (DataType::Utf8View, false) => self.spellings(array.as_string_view()),
            (DataType::Utf8, true) => {
                let array = array.as_string::<i32>();
                let (bytes, ends) = (array.value_data(), array.value_offsets().array_windows());
                let (reducer, empty) = (self.reducer, self.reducer.scalar(self.empty()));
                put_all(
                    self.slots,
                    ends,
                    #[inline(always)]
                    move |_, &[start, end]| {
                        let (rest, length) = (&bytes[start as usize..], (end - start) as usize);
                        match (length, rest.first_chunk()) {
                            (0, _) => empty,
                            (..=LONGEST_INLINE, Some(&ahead)) => {
                                reducer.short_text(inline_view(u128::from_le_bytes(ahead), length))
                            }
                            _ => reducer.scalar(Scalar::Text(&rest[..length])),
                        }
                    },
                )
            }
            (DataType::Utf8, false) => self.spellings(&array.as_string::<i32>().into()),
            _ => self.spellings(&array.as_string::<i64>().into()),
        }
    }

    fn empty(&self) -> Scalar<'static> {
        if self.cells.lens.empty_is_null { Scalar::Null } else { Scalar::Text(b"") }
    }

    fn views(&mut self, array: &StringViewArray) {
        let reducer = self.reducer;
        let empty = reducer.scalar(self.empty());
        let short =
            move |view: u128| if view as u32 == 0 { empty } else { reducer.short_text(view) };
        let (views, buffers) = (array.views().iter(), array.data_buffers());
        if buffers.is_empty() || views.clone().all(|&it| it as u32 as usize <= LONGEST_INLINE) {
            return put_all(self.slots, views, move |_, &view| short(view));
        }
        put_all(
            self.slots,
            views,
            #[inline(always)]
            move |_, view| match *view as u32 as usize {
                ..=LONGEST_INLINE => short(*view),
                _ => reducer.scalar(Scalar::Text(viewed(view, buffers))),
            },
        )
    }

    /// Each kind of column has a loop of its own for its commonest cells.
    fn spellings(&mut self, array: &StringViewArray) {
        let Cells { field, lens: lens @ Lens { form, notation, .. }, .. } = self.cells;
        let (mark, scale) = (notation.decimal, form.scale());
        match (Annotation::of(field), Shortcut::of(&lens), form) {
            (Some(Annotation::Written(of)), ..) => {
                self.each(array, move |text, _| written(text, of, form))
            }
            (Some(Annotation::Json | Annotation::LooseJson), shortcut, _) => {
                self.json(array, shortcut)
            }
            (_, Shortcut::Number, &Form::Float(width)) => self.each(
                array,
                #[inline(always)]
                move |text, evidence| {
                    width.plainly_spelled_by(plain_number(text, mark, evidence)?).map(Scalar::Float)
                },
            ),
            (_, Shortcut::Number, Form::Exact { .. }) => self.each(
                array,
                #[inline(always)]
                move |text, evidence| {
                    Some(Scalar::Exact(plain_number(text, mark, evidence)?.canonical(scale)))
                },
            ),
            (_, Shortcut::Number, _) => self.each(
                array,
                #[inline(always)]
                move |text, evidence| {
                    if let date @ Some(_) = plain_instant(text, notation.day_first, evidence) {
                        return date;
                    } else if is_plainly_a_word(text) && lens.fold == Fold::default() {
                        return Some(Scalar::Text(text));
                    }
                    Some(Scalar::Exact(plain_number(text, mark, evidence)?.stripped()))
                },
            ),
            (_, Shortcut::Instant, _) => self.each(
                array,
                #[inline(always)]
                move |text, evidence| plain_instant(text, notation.day_first, evidence),
            ),
            (_, Shortcut::Text | Shortcut::None, _) => self.each(array, |_, _| None),
        }
    }

    fn json(&mut self, array: &StringViewArray, shortcut: Shortcut) {
        // A column of JSON has one kind of value as a rule.
        let first = array.iter().flatten().next().unwrap_or_default().as_bytes();
        match (shortcut, self.cells.lens.form, first) {
            (Shortcut::Text, Form::Text, _) | (Shortcut::Text, _, [b'"', ..]) => {
                self.json_strings(array)
            }
            (_, Form::Text, _) => self.each(array, |_, _| None),
            (_, Form::Own | Form::Boolean, [b't' | b'f', ..]) => {
                self.each(array, |json, _| json_boolean(json).map(Scalar::Boolean))
            }
            (Shortcut::Instant, ..) => self.each(array, |json, _| {
                let (seconds, nanos) = iso_instant(json.strip_prefix(b"\"")?.strip_suffix(b"\"")?)?;
                Some(Scalar::Instant(seconds, nanos))
            }),
            (_, Form::Own, _) => self.each(
                array,
                #[inline(always)]
                |json, _| Some(Scalar::Exact(json_number(json)?.stripped())),
            ),
            (_, form, _) => {
                self.each(array, move |json, _| Scalar::number(json_number(json)?, form))
            }
        }
    }

    fn json_strings(&mut self, array: &StringViewArray) {
        let reducer = self.reducer;
        self.each_view(
            array,
            #[inline(always)]
            move |view, json, _| match json.len() {
                ..=2 => None,
                length @ ..=LONGEST_INLINE => {
                    let content = inline_view(view >> 40, length - 2);
                    let is_plain = json[0] == b'"'
                        && json[length - 1] == b'"'
                        && escapes_in(content >> 32, length - 2) == 0;
                    is_plain.then(|| reducer.short_text(content))
                }
                _ => Some(reducer.scalar(Scalar::Text(json_string(json)?))),
            },
        )
    }

    #[inline(always)]
    fn each<'s>(
        &mut self,
        array: &'s StringViewArray,
        quick: impl Fn(&'s [u8], &mut Evidence) -> Option<Scalar<'s>>,
    ) {
        let reducer = self.reducer;
        self.each_view(
            array,
            #[inline(always)]
            move |_, text, evidence| Some(reducer.scalar(quick(text, evidence)?)),
        )
    }

    /// What `quick` leaves gets a glance, and what that leaves goes to the lens.
    #[inline(always)]
    fn each_view<'s>(
        &mut self,
        array: &'s StringViewArray,
        quick: impl Fn(u128, &'s [u8], &mut Evidence) -> Option<R::Output>,
    ) {
        let (cells, reducer, buffers) = (&self.cells, self.reducer, array.data_buffers());
        let (mut glance, mut evidence) = (Glance::new(cells.lens), Evidence::default());
        let (annotation, nulls) = (Annotation::of(cells.field), array.nulls());
        put_all(
            self.slots,
            array.views().iter(),
            #[inline(always)]
            |row, view| {
                let text = viewed(view, buffers);
                match if text.is_empty() { None } else { quick(*view, text, &mut evidence) } {
                    Some(output) => output,
                    None if nulls.is_some_and(|nulls| nulls.is_null(row)) => R::Output::default(),
                    None => at_a_glance(text, annotation, &mut glance, &reducer)
                        .unwrap_or_else(|| reducer.by_the_lens(cells, row, &mut glance.evidence)),
                }
            },
        );
        self.evidence |= evidence | glance.evidence;
    }
}

#[inline(never)]
fn at_a_glance<R: Reducer>(
    text: &[u8],
    annotation: Option<Annotation>,
    glance: &mut Glance,
    reducer: &R,
) -> Option<R::Output> {
    let lens = glance.lens;
    match annotation {
        Some(Annotation::Written(_)) => None,
        Some(Annotation::Json | Annotation::LooseJson) => match glance.json(text) {
            Some(scalar) => Some(reducer.scalar(scalar)),
            None => any_json(text, glance, reducer),
        },
        _ if lens.form.reads_json() && matches!(text, [b'[' | b'{', ..]) => {
            reducer.document(text, lens)
        }
        _ => glance.text(text).map(|scalar| reducer.scalar(scalar)),
    }
}

/// For a JSON document that a glance has not settled.
fn any_json<R: Reducer>(json: &[u8], glance: &mut Glance, reducer: &R) -> Option<R::Output> {
    match json.first()? {
        b'[' | b'{' => reducer.document(json, glance.lens),
        b'"' => {
            let mut parser = Jiter::new(json);
            let output = reducer.scalar(glance.json_content(parser.next_str().ok()?.as_bytes())?);
            parser.finish().ok().map(|()| output)
        }
        _ => None,
    }
}

/// For the usual cells of a column that travels as text.
fn written(text: &[u8], of: Type, form: &Form) -> Option<Scalar<'static>> {
    match of {
        Type::Integer | Type::Decimal => {
            let is_plain = text.iter().all(|byte| matches!(byte, b'0'..=b'9' | b'.' | b'-'))
                && text.iter().filter(|&&byte| byte == b'.').count() <= 1;
            Scalar::number(json_as_fixed(Some(text).filter(|_| is_plain)?)?, form)
        }
        Type::Date if text.len() > "2026-04-03".len() => None,
        Type::Date | Type::Timestamp | Type::Timestamptz => {
            iso_instant(text).map(|(seconds, nanos)| Scalar::Instant(seconds, nanos))
        }
        _ => None,
    }
}

/// The view of the first `length` of some `bytes`, with no branch for the length.
#[inline(always)]
fn inline_view(bytes: u128, length: usize) -> u128 {
    static KEPT: [u128; LONGEST_INLINE + 1] = {
        let (mut kept, mut length) = ([0; _], 0);
        while length <= LONGEST_INLINE {
            kept[length] = (1 << (8 * length)) - 1;
            length += 1;
        }
        kept
    };
    (bytes & KEPT[length]) << 32 | length as u128
}

/// Arrow's own accessor is not inlined. Under a NULL, a view may point anywhere.
#[inline(always)]
fn viewed<'a>(view: &'a u128, buffers: &'a [Buffer]) -> &'a [u8] {
    let word = |nth: u32| (view >> (32 * nth)) as u32 as usize;
    let (length, buffer, start) = (word(0), word(2), word(3));
    if length <= LONGEST_INLINE {
        return &bytemuck::bytes_of(view)[4..4 + length];
    }
    buffers.get(buffer).and_then(|buffer| buffer.get(start..start + length)).unwrap_or_default()
}

//! The terms of a whole column at once.
//!
//! A kernel takes the cells that it can settle without allocating, and leaves the others to the
//! [`Lens`]. It never decides anything: for each cell it gives what the lens would have.

use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::{Array, ArrayAccessor, ArrowPrimitiveType, StringViewArray};
use arrow_buffer::Buffer;
use arrow_schema::{DataType, Field, TimeUnit};

use super::hash::{Key, LONGEST_INLINE, POWERS_OF_TEN, Slot, Term};
use crate::types::scale_of;
use crate::value::*;
use crate::{Annotation, Declared, Type};

/// Puts a term in each of `slots`, one for each cell of `array`, which is no dictionary.
pub(super) fn hash_column(
    array: &dyn Array,
    field: &Field,
    lens: Lens,
    key: Key,
    slots: &mut [impl Slot],
) -> Evidence {
    around_nulls(array, key, slots, |slots| {
        let mut kernel = Kernel { array, field, lens, key, slots, evidence: Evidence::default() };
        kernel.run();
        kernel.evidence
    })
}

/// Lets `fill` pay no heed to NULLs: what it puts in their slots is taken back.
pub(super) fn around_nulls<S: Slot, R>(
    array: &dyn Array,
    key: Key,
    slots: &mut [S],
    fill: impl FnOnce(&mut [S]) -> R,
) -> R {
    let mut of_nulls = Vec::new();
    if let Some(nulls) = array.nulls().filter(|nulls| nulls.null_count() > 0) {
        of_nulls.reserve(nulls.null_count());
        of_nulls.extend((!nulls.inner()).set_indices().map(|row| (row, slots[row])));
    }
    let (filled, null) = (fill(slots), key.null());
    for (row, mut slot) in of_nulls {
        slot.put(null);
        slots[row] = slot;
    }
    filled
}

struct Kernel<'a, S> {
    array: &'a dyn Array,
    field: &'a Field,
    lens: Lens<'a>,
    key: Key,
    slots: &'a mut [S],
    evidence: Evidence,
}

impl<S: Slot> Kernel<'_, S> {
    fn run(&mut self) {
        use DataType::*;
        let (array, key) = (self.array, self.key);
        match (array.data_type(), self.lens.form) {
            (Utf8View | Utf8 | LargeUtf8, _) if self.text_is_plain() => self.texts(),
            (Utf8View, _) if self.json_is_plain() => self.json(array.as_string_view()),
            (Int8, _) => self.exact::<Int8Type>(),
            (Int16, _) => self.exact::<Int16Type>(),
            (Int32, _) => self.exact::<Int32Type>(),
            (Int64, _) => self.exact::<Int64Type>(),
            (UInt8, _) => self.exact::<UInt8Type>(),
            (UInt16, _) => self.exact::<UInt16Type>(),
            (UInt32, _) => self.exact::<UInt32Type>(),
            (UInt64, _) => self.exact::<UInt64Type>(),
            (Decimal32(..), _) => self.exact::<Decimal32Type>(),
            (Decimal64(..), _) => self.exact::<Decimal64Type>(),
            (Decimal128(..), _) => self.exact::<Decimal128Type>(),
            (Float32, Form::Float(Width::Single)) => {
                self.primitives::<Float32Type>(move |float| Some(key.float(float.into())))
            }
            (Float64, Form::Float(Width::Double)) => {
                self.primitives::<Float64Type>(move |float| Some(key.float(float)))
            }
            (Float64, Form::Float(Width::Single)) => self
                .primitives::<Float64Type>(move |float| as_single(float).map(|it| key.float(it))),
            (Date32, _) => self.primitives::<Date32Type>(move |days| {
                let is_finite = endless(days.into(), i32::MAX.into()).is_none();
                is_finite.then(|| key.instant(i64::from(days) * SECONDS_PER_DAY, 0))
            }),
            (Timestamp(TimeUnit::Second, _), _) => self.timestamps::<TimestampSecondType>(),
            (Timestamp(TimeUnit::Millisecond, _), _) => {
                self.timestamps::<TimestampMillisecondType>()
            }
            (Timestamp(TimeUnit::Microsecond, _), _) => {
                self.timestamps::<TimestampMicrosecondType>()
            }
            (Timestamp(TimeUnit::Nanosecond, _), _) => self.timestamps::<TimestampNanosecondType>(),
            (Boolean, Form::Boolean) => {
                let terms = [key.boolean(false), key.boolean(true)];
                self.fill(array.as_boolean().values().iter(), |it| Some(terms[usize::from(it)]))
            }
            (Binary, _) => self.binaries(array.as_binary::<i32>()),
            (BinaryView, _) => self.binaries(array.as_binary_view()),
            (FixedSizeBinary(_), _) if Type::of(self.field) != Some(Type::Interval) => {
                self.binaries(array.as_fixed_size_binary())
            }
            _ => self.by_the_lens(),
        }
    }

    /// The loop of every kernel. `quick` may be given the junk that lies under a NULL.
    fn fill<T>(&mut self, cells: impl Iterator<Item = T>, quick: impl Fn(T) -> Option<Term>) {
        let Kernel { array, field, lens, key, slots, evidence } = self;
        put_all(slots, cells, move |row, cell| {
            quick(cell).unwrap_or_else(|| slowly(*array, field, row, lens, key, evidence))
        })
    }

    fn by_the_lens(&mut self) {
        self.fill(0..self.array.len(), |_| None)
    }

    #[inline(always)]
    fn primitives<T: ArrowPrimitiveType>(&mut self, quick: impl Fn(T::Native) -> Option<Term>) {
        self.fill(self.array.as_primitive::<T>().values().iter().copied(), quick)
    }

    fn exact<T: ArrowPrimitiveType<Native: TryInto<i64>>>(&mut self) {
        let (key, form) = (self.key, self.lens.form);
        let Ok(scale) = u32::try_from(scale_of(self.array.data_type())) else {
            return self.by_the_lens();
        };
        let common = form.scale();
        let factor = common.checked_sub(scale).and_then(|zeros| POWERS_OF_TEN.get(zeros as usize));
        match (form, factor) {
            (&Form::Float(width), _) => self.primitives::<T>(move |digits| {
                Some(key.float(short_float(digits.try_into().ok()?, scale, width)?))
            }),
            (Form::Exact { .. }, Some(1)) => {
                self.primitives::<T>(move |digits| Some(key.exact(digits.try_into().ok()?, common)))
            }
            (Form::Exact { .. }, Some(&factor)) => self.primitives::<T>(move |digits| {
                Some(key.exact(factor.checked_mul(digits.try_into().ok()?)?, common))
            }),
            _ => self.by_the_lens(),
        }
    }

    fn timestamps<T: ArrowTimestampType>(&mut self) {
        let key = self.key;
        self.primitives::<T>(move |count| {
            let (nanos, per_second) = (nanos_per(T::UNIT), NANOS_PER_SECOND / nanos_per(T::UNIT));
            endless(count, i64::MAX).is_none().then(|| {
                let fraction = count.rem_euclid(per_second) * nanos;
                key.instant(count.div_euclid(per_second), fraction as u32)
            })
        })
    }

    fn binaries<'b>(&mut self, array: impl ArrayAccessor<Item = &'b [u8]>) {
        let key = self.key;
        let cells = (0..array.len()).map(|row| array.value(row));
        self.fill(cells, |bytes| (!bytes.is_empty()).then(|| key.binary(bytes)))
    }

    /// Whether the strings are read by the form alone.
    fn text_is_plain(&self) -> bool {
        let agrees = matches!(
            (self.lens.declared, self.lens.form),
            (None | Some(Declared::Text), _)
                | (Some(Declared::Number), Form::Exact { .. } | Form::Float(_))
                | (Some(Declared::Instant), Form::Instant)
        );
        let reads_as_text_would = match Annotation::of(self.field) {
            Some(Annotation::Json | Annotation::LooseJson) => false,
            Some(Annotation::Written(_)) => self.lens.form.heeds_notation(),
            _ => true,
        };
        agrees && reads_as_text_would && self.lens.fold == Fold::default()
    }

    fn json_is_plain(&self) -> bool {
        let Lens { declared, notation, fold, .. } = self.lens;
        Annotation::of(self.field) == Some(Annotation::LooseJson)
            && (declared, notation.decimal, fold) == Default::default()
    }

    /// Takes plain numbers, and strings with no escape in them.
    fn json(&mut self, array: &StringViewArray) {
        let (key, buffers) = (self.key, array.data_buffers());
        let cells = array.views().iter().map(|view| viewed(view, buffers));
        fn content(cell: &[u8]) -> Option<&[u8]> {
            cell.strip_prefix(b"\"")?
                .strip_suffix(b"\"")
                .filter(|text| !text.is_empty() && !text.contains(&b'\\'))
        }
        match self.lens.form {
            Form::Own => self.fill(cells, |cell| match content(cell) {
                Some(text) => Some(key.text(text)),
                None => plain_number(cell).map(|(digits, scale)| key.stripped(digits, scale, 0)),
            }),
            // An empty cell goes to the lens.
            Form::Text | Form::Exact { .. } | Form::Float(_) | Form::Instant => {
                self.strings(cells.map(|cell| {
                    if cell.starts_with(b"\"") { content(cell).unwrap_or_default() } else { cell }
                }))
            }
            _ => self.by_the_lens(),
        }
    }

    fn texts(&mut self) {
        match (self.array.data_type(), self.lens.form) {
            (DataType::Utf8View, Form::Text) => self.views(self.array.as_string_view()),
            (DataType::Utf8View, _) => {
                let array = self.array.as_string_view();
                let buffers = array.data_buffers();
                self.strings(array.views().iter().map(|view| viewed(view, buffers)))
            }
            (DataType::Utf8, _) => self.strings(bytes_of(self.array.as_string::<i32>())),
            _ => self.strings(bytes_of(self.array.as_string::<i64>())),
        }
    }

    fn views(&mut self, array: &StringViewArray) {
        let key = self.key;
        let empty = if self.lens.empty_is_null { key.null() } else { key.inline_text(0) };
        let short = move |view: u128| if view as u32 == 0 { empty } else { key.inline_text(view) };
        let (views, buffers) = (array.views().iter(), array.data_buffers());
        if buffers.is_empty() || views.clone().all(|&it| it as u32 as usize <= LONGEST_INLINE) {
            return put_all(self.slots, views, move |_, &view| short(view));
        }
        put_all(self.slots, views, move |_, view| match *view as u32 as usize {
            ..=LONGEST_INLINE => short(*view),
            _ => key.text(viewed(view, buffers)),
        })
    }

    fn strings<'s>(&mut self, cells: impl Iterator<Item = &'s [u8]>) {
        let (key, form) = (self.key, self.lens.form);
        let point_groups = self.lens.notation.decimal == Some(DecimalMark::Comma);
        let readable = |text: &&[u8]| !(point_groups && text.contains(&b'.'));
        let exact = |text: &[u8]| {
            let (digits, scale) = plain_number(Some(text).filter(readable)?)?;
            Some(key.stripped(digits, scale, form.scale()))
        };
        let instant =
            |text: &[u8]| iso_instant(text).map(|(seconds, nanos)| key.instant(seconds, nanos));
        match *form {
            Form::Text | Form::Own => {
                self.fill(cells, |text| (!text.is_empty()).then(|| key.text(text)))
            }
            Form::Exact { .. } => self.fill(cells, exact),
            Form::Instant => self.fill(cells, instant),
            Form::Spelled { .. } => self.fill(cells, |text| exact(text).or_else(|| instant(text))),
            Form::Float(width) => self.fill(cells, |text| {
                Some(key.float(text_as_float(Some(text).filter(readable)?, width)?))
            }),
            _ => self.by_the_lens(),
        }
    }
}

/// Inlined among all the others, a loop would lose its registers to them.
#[inline(never)]
fn put_all<T>(
    slots: &mut [impl Slot],
    cells: impl Iterator<Item = T>,
    mut term: impl FnMut(usize, T) -> Term,
) {
    for (row, (slot, cell)) in slots.iter_mut().zip(cells).enumerate() {
        slot.put(term(row, cell));
    }
}

fn bytes_of<'s>(array: impl ArrayAccessor<Item = &'s str>) -> impl Iterator<Item = &'s [u8]> {
    (0..array.len()).map(move |row| array.value(row).as_bytes())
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

#[cold]
fn slowly(
    array: &dyn Array,
    field: &Field,
    row: usize,
    lens: &Lens,
    key: &Key,
    evidence: &mut Evidence,
) -> Term {
    key.value(&lens.value(Cell::at(array, field, row), evidence), lens.form)
}

/// A decimal of few digits is the shortest of its float, which one exact division finds.
#[inline]
fn short_float(digits: i64, scale: u32, width: Width) -> Option<f64> {
    let divisor = *POWERS_OF_TEN.get(scale as usize)?;
    match (width, digits.unsigned_abs()) {
        (Width::Double, ..1_000_000_000_000_000) => Some(digits as f64 / divisor as f64),
        (Width::Single, ..1_000_000) if scale <= 10 => {
            Some((digits as f32 / divisor as f32).into())
        }
        _ => None,
    }
}

/// Takes short decimals, and doubles as most languages print them.
fn text_as_float(text: &[u8], width: Width) -> Option<f64> {
    plain_number(text).and_then(|(digits, scale)| short_float(digits, scale, width)).or_else(|| {
        let text =
            str::from_utf8(text).ok().filter(|it| width == Width::Double && it.contains('.'))?;
        width.parse(text).filter(|&float| ryu::Buffer::new().format_finite(float) == text)
    })
}

/// The single that has the same exact value as `double`, or prints the same.
fn as_single(double: f64) -> Option<f64> {
    let single = double as f32;
    let same = f64::from(single) == double
        || ryu::Buffer::new().format(single) == ryu::Buffer::new().format(double);
    same.then_some(single.into())
}

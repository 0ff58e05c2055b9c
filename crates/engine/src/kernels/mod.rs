//! Reading a whole column at once, for its terms or its measures.
//!
//! A kernel takes the cells that it can read as [`Scalar`]s, and leaves the others to the [`Lens`].
//! It never decides anything: for each cell it gives what the lens would have.

mod evidence;
mod text;

#[cfg(test)]
mod tests;

use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::{
    AnyDictionaryArray, Array, ArrayAccessor, ArrowPrimitiveType, downcast_dictionary_array,
};
use arrow_buffer::{ArrowNativeType, i256};
use arrow_schema::{DataType, Field, TimeUnit};
use arrow_select::take::take;

pub(crate) use evidence::examine;
pub(crate) use text::LONGEST_INLINE;

use crate::Type;
use crate::types::scale_of;
use crate::value::*;

/// An array with its field, and the lens through which its cells are seen.
#[derive(Clone, Copy)]
pub(crate) struct Cells<'a> {
    pub array: &'a dyn Array,
    pub field: &'a Field,
    pub lens: Lens<'a>,
}

impl<'a> Cells<'a> {
    /// The definition of what a kernel gives.
    pub fn value(&self, row: usize, evidence: &mut Evidence) -> Value<'a> {
        self.lens.value(Cell::at(self.array, self.field, row), evidence)
    }
}

/// What is made of each cell.
pub(crate) trait Reducer: Copy {
    type Output: Copy + Default;

    fn scalar(&self, scalar: Scalar) -> Self::Output;

    /// For text that lies in its Arrow view.
    fn short_text(&self, view: u128) -> Self::Output;

    /// For text that starts as a JSON array or object does. `None` leaves it to the lens.
    fn document(&self, _json: &[u8], _lens: Lens) -> Option<Self::Output> {
        None
    }

    /// For lists, structs and maps. `None` leaves them to the lens.
    fn nested(&self, _cells: Cells) -> Option<Vec<Self::Output>> {
        None
    }

    fn by_the_lens(&self, cells: &Cells, row: usize, evidence: &mut Evidence) -> Self::Output;
}

/// Where a kernel leaves what it has made of a row's cell.
pub(crate) trait Slot<T>: Copy {
    fn put(&mut self, output: T);
}

/// The output itself, in place of what was there.
impl<T: Copy> Slot<T> for T {
    #[inline(always)]
    fn put(&mut self, output: T) {
        *self = output;
    }
}

/// Makes a [`Measure`] of each cell.
#[derive(Clone, Copy)]
pub(crate) struct Measurer;

impl Reducer for Measurer {
    type Output = Measure;

    #[inline(always)]
    fn scalar(&self, scalar: Scalar) -> Measure {
        Measure::of(scalar)
    }

    fn short_text(&self, _: u128) -> Measure {
        Measure::Apart
    }

    fn by_the_lens(&self, _: &Cells, _: usize, _: &mut Evidence) -> Measure {
        Measure::Unknown
    }
}

/// One output for each cell, where what they show of their notation is of no interest.
pub(crate) fn reduced<R: Reducer>(cells: Cells, reducer: R) -> Vec<R::Output> {
    let mut outputs = vec![R::Output::default(); cells.array.len()];
    reduce(cells, reducer, &mut outputs);
    outputs
}

/// Fills one of `slots` for each cell.
pub(crate) fn reduce<R: Reducer>(
    cells: Cells,
    reducer: R,
    slots: &mut [impl Slot<R::Output>],
) -> Evidence {
    if let Some(dictionary) = cells.array.as_any_dictionary_opt() {
        // Few cells of a long dictionary are read by themselves.
        if dictionary.values().len() > 4 * cells.array.len()
            && let Ok(array) = take(dictionary.values(), dictionary.keys(), None)
        {
            return reduce(Cells { array: &array, ..cells }, reducer, slots);
        }
        let mut outputs = vec![R::Output::default(); dictionary.values().len()];
        let evidence = reduce(Cells { array: dictionary.values(), ..cells }, reducer, &mut outputs);
        look_up(dictionary, &outputs, reducer, slots);
        return evidence;
    }
    around_nulls(cells.array, reducer.scalar(Scalar::Null), slots, |slots| {
        let mut kernel = Kernel { cells, reducer, slots, evidence: Evidence::default() };
        kernel.run();
        kernel.evidence
    })
}

/// Fills `slots` from the `outputs` of a dictionary's values.
pub(crate) fn look_up<R: Reducer>(
    dictionary: &dyn AnyDictionaryArray,
    outputs: &[R::Output],
    reducer: R,
    slots: &mut [impl Slot<R::Output>],
) {
    let array: &dyn Array = dictionary;
    around_nulls(array, reducer.scalar(Scalar::Null), slots, |slots| {
        downcast_dictionary_array!(
            array => for (slot, index) in slots.iter_mut().zip(array.keys().values()) {
                // The index under a NULL may be anything.
                slot.put(outputs.get(index.as_usize()).copied().unwrap_or_default());
            },
            _ => unreachable!("the array is a dictionary")
        )
    })
}

/// Lets `fill` pay no heed to NULLs: what it puts in their slots is taken back.
fn around_nulls<T: Copy, S: Slot<T>, R>(
    array: &dyn Array,
    null: T,
    slots: &mut [S],
    fill: impl FnOnce(&mut [S]) -> R,
) -> R {
    let mut of_nulls = Vec::new();
    if let Some(nulls) = array.nulls().filter(|nulls| nulls.null_count() > 0) {
        of_nulls.reserve(nulls.null_count());
        of_nulls.extend((!nulls.inner()).set_indices().map(|row| (row, slots[row])));
    }
    let filled = fill(slots);
    for (row, mut slot) in of_nulls {
        slot.put(null);
        slots[row] = slot;
    }
    filled
}

struct Kernel<'a, R, S> {
    cells: Cells<'a>,
    reducer: R,
    slots: &'a mut [S],
    evidence: Evidence,
}

impl<R: Reducer, S: Slot<R::Output>> Kernel<'_, R, S> {
    fn run(&mut self) {
        use {DataType::*, TimeUnit::*};
        let Cells { array, field, lens: Lens { form, .. } } = self.cells;
        match (array.data_type(), form) {
            (Null, _) => self.scalars(0..array.len(), |_| Some(Scalar::Null)),
            (Utf8View | Utf8 | LargeUtf8, _) => self.texts(),
            (Int8, _) => self.exact::<Int8Type>(|it| Some(it.into())),
            (Int16, _) => self.exact::<Int16Type>(|it| Some(it.into())),
            (Int32, _) => self.exact::<Int32Type>(|it| Some(it.into())),
            (Int64, _) => self.exact::<Int64Type>(|it| Some(it.into())),
            (UInt8, _) => self.exact::<UInt8Type>(|it| Some(it.into())),
            (UInt16, _) => self.exact::<UInt16Type>(|it| Some(it.into())),
            (UInt32, _) => self.exact::<UInt32Type>(|it| Some(it.into())),
            (UInt64, _) => self.exact::<UInt64Type>(|it| Some(it.into())),
            (Decimal32(..), _) => self.exact::<Decimal32Type>(|it| Some(it.into())),
            (Decimal64(..), _) => self.exact::<Decimal64Type>(|it| Some(it.into())),
            (Decimal128(..), _) => self.exact::<Decimal128Type>(Some),
            (Decimal256(..), _) => self.exact::<Decimal256Type>(i256::to_i128),
            (Float16, Form::Float(Width::Half)) => {
                self.primitives::<Float16Type>(|float| Some(Scalar::Float(float.into())))
            }
            (Float32, Form::Float(Width::Single)) => {
                self.primitives::<Float32Type>(|float| Some(Scalar::Float(float.into())))
            }
            (Float64, Form::Float(Width::Double)) => {
                self.primitives::<Float64Type>(|float| Some(Scalar::Float(float)))
            }
            (Float64, Form::Float(Width::Single)) => {
                self.primitives::<Float64Type>(Scalar::double_among_singles)
            }
            (Date32, _) => self.primitives::<Date32Type>(|days| {
                let is_finite = endless(days.into(), i32::MAX.into()).is_none();
                is_finite.then(|| Scalar::Instant(i64::from(days) * SECONDS_PER_DAY, 0))
            }),
            (Date64, _) => self.primitives::<Date64Type>(|count| instant(count, Millisecond)),
            (Timestamp(Second, _), _) => self.timestamps::<TimestampSecondType>(),
            (Timestamp(Millisecond, _), _) => self.timestamps::<TimestampMillisecondType>(),
            (Timestamp(Microsecond, _), _) => self.timestamps::<TimestampMicrosecondType>(),
            (Timestamp(Nanosecond, _), _) => self.timestamps::<TimestampNanosecondType>(),
            (Time32(unit), _) => self.nanos::<i32>(*unit, Scalar::Time),
            (Time64(unit), _) => self.nanos::<i64>(*unit, Scalar::Time),
            (Duration(unit), _) => self.nanos::<i64>(*unit, Scalar::Duration),
            (Boolean, _) => {
                let outputs =
                    [false, true].map(|it| Some(self.reducer.scalar(Scalar::boolean(it, form)?)));
                self.fill(array.as_boolean().values().iter(), |it| outputs[usize::from(it)])
            }
            (Binary, _) => self.binaries(array.as_binary::<i32>()),
            (LargeBinary, _) => self.binaries(array.as_binary::<i64>()),
            (BinaryView, _) => self.binaries(array.as_binary_view()),
            (FixedSizeBinary(_), _) if Type::of(field) != Some(Type::Interval) => {
                self.binaries(array.as_fixed_size_binary())
            }
            _ => match self.reducer.nested(self.cells) {
                Some(outputs) => self.fill(outputs.into_iter(), Some),
                None => self.by_the_lens(),
            },
        }
    }

    /// `quick` may be given the junk that lies under a NULL.
    #[inline(always)]
    fn fill<T>(
        &mut self,
        natives: impl Iterator<Item = T>,
        mut quick: impl FnMut(T) -> Option<R::Output>,
    ) {
        let Kernel { cells, reducer, slots, evidence } = self;
        put_all(
            slots,
            natives,
            #[inline(always)]
            move |row, native| {
                quick(native).unwrap_or_else(|| reducer.by_the_lens(cells, row, evidence))
            },
        )
    }

    #[inline(always)]
    fn scalars<'s, T>(
        &mut self,
        natives: impl Iterator<Item = T>,
        quick: impl Fn(T) -> Option<Scalar<'s>>,
    ) {
        let reducer = self.reducer;
        self.fill(
            natives,
            #[inline(always)]
            move |native| Some(reducer.scalar(quick(native)?)),
        )
    }

    #[inline(always)]
    fn primitives<T: ArrowPrimitiveType>(
        &mut self,
        quick: impl Fn(T::Native) -> Option<Scalar<'static>>,
    ) {
        self.scalars(self.cells.array.as_primitive::<T>().values().iter().copied(), quick)
    }

    fn by_the_lens(&mut self) {
        self.fill(0..self.cells.array.len(), |_| None)
    }

    fn exact<T: ArrowPrimitiveType>(&mut self, digits: impl Fn(T::Native) -> Option<i128>) {
        let form = self.cells.lens.form;
        let Ok(scale) = u32::try_from(scale_of(self.cells.array.data_type())) else {
            return self.by_the_lens();
        };
        let number = move |native| Some(Fixed::new(digits(native)?, scale));
        match form {
            Form::Exact { .. } if form.scale() == scale => {
                self.primitives::<T>(move |native| number(native).map(Scalar::Exact))
            }
            _ => self.primitives::<T>(move |native| Scalar::number(number(native)?, form)),
        }
    }

    fn timestamps<T: ArrowTimestampType>(&mut self) {
        self.primitives::<T>(|count| instant(count, T::UNIT))
    }

    /// For any type that counts in a `unit` of time.
    fn nanos<N: ArrowNativeType + Into<i128>>(
        &mut self,
        unit: TimeUnit,
        scalar: impl Fn(i128) -> Scalar<'static>,
    ) {
        let (data, nanos) = (self.cells.array.to_data(), i128::from(nanos_per(unit)));
        self.scalars(data.buffer::<N>(0).iter(), |&count| Some(scalar(count.into() * nanos)))
    }

    /// Empty bytes may be a NULL.
    fn binaries<'b>(&mut self, array: impl ArrayAccessor<Item = &'b [u8]>) {
        let cells = (0..array.len()).map(|row| array.value(row));
        self.scalars(cells, |bytes| (!bytes.is_empty()).then_some(Scalar::Binary(bytes)))
    }
}

#[inline(always)]
fn instant(count: i64, unit: TimeUnit) -> Option<Scalar<'static>> {
    let (nanos, per_second) = (nanos_per(unit), NANOS_PER_SECOND / nanos_per(unit));
    let fraction = count.rem_euclid(per_second) * nanos;
    let is_finite = endless(count, i64::MAX).is_none();
    is_finite.then(|| Scalar::Instant(count.div_euclid(per_second), fraction as u32))
}

/// The loop of every kernel. Inlined among all the others, it would lose its registers to them.
#[multiversion::multiversion(targets("x86_64+avx2+bmi1+bmi2+lzcnt"))]
#[inline(never)]
fn put_all<T, O, S: Slot<O>, I: Iterator<Item = T>, F: FnMut(usize, T) -> O>(
    slots: &mut [S],
    natives: I,
    mut output: F,
) {
    for (row, (slot, native)) in slots.iter_mut().zip(natives).enumerate() {
        slot.put(output(row, native));
    }
}

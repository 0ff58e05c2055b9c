//! The terms of lists, structs and maps, a level at a time: first all the children, by the kernels,
//! and then each cell from its children's terms.

use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::{Array, MapArray, OffsetSizeTrait, StructArray};
use arrow_schema::{DataType, Field};

use super::hash::{Chain, Key, Term};
use crate::kernels::{Cells, Reducer, reduced};
use crate::types::children;
use crate::value::{Evidence, Form, Lens, Scalar};

/// The terms that are held at once. A child may take as little as one bit of its array.
const MOST_CHILDREN: usize = 32 << 10;

/// `None` for an array of another type, or one that only the lens can read.
pub(super) fn terms(key: Key, cells: Cells) -> Option<Vec<Term>> {
    let (array, half) = (cells.array, cells.array.len() / 2);
    if half > 0 && children_in(array) > MOST_CHILDREN {
        let halves = [array.slice(0, half), array.slice(half, array.len() - half)];
        let [first, second] = halves.map(|array| terms(key, Cells { array: &array, ..cells }));
        return Some([first?, second?].concat());
    }
    match (array.data_type(), cells.lens.form) {
        (DataType::List(_), _) => {
            let list = array.as_list::<i32>();
            Some(of_lists(key, cells, list.values(), between(list.offsets())))
        }
        (DataType::LargeList(_), _) => {
            let list = array.as_list::<i64>();
            Some(of_lists(key, cells, list.values(), between(list.offsets())))
        }
        (&DataType::FixedSizeList(_, length), _) => {
            let ranges =
                (0..array.len()).map(|row| row * length as usize..(row + 1) * length as usize);
            Some(of_lists(key, cells, array.as_fixed_size_list().values(), ranges))
        }
        (DataType::Struct(_), Form::Map(_)) | (DataType::Map(..), Form::Struct(_)) => None,
        (DataType::Struct(_), _) => of_structs(key, cells, array.as_struct()),
        (DataType::Map(..), _) => Some(of_maps(key, cells, array.as_map())),
        _ => None,
    }
}

/// The name under which a member is hashed if that is not its own, and its form. `None` where
/// repeated names make the lens read it under one form, and the definition hash it under another.
#[inline]
pub(super) fn member<'f>(form: &'f Form, name: &str) -> Option<(Option<&'f str>, &'f Form)> {
    let own = form.of_member(Some(name));
    let renamed = form.compared_name(name).filter(|compared| *compared != name);
    renamed.is_none_or(|name| form.of_member(Some(name)) == own).then_some((renamed, own))
}

/// Whether two of an object's `keys` are the same. It may sort them.
#[inline]
pub(super) fn repeats_a_key(keys: &mut [Term]) -> bool {
    if keys.len() <= 16 {
        return (1..keys.len()).any(|at| keys[..at].contains(&keys[at]));
    }
    keys.sort_unstable_by_key(|key| key.bits());
    keys.array_windows().any(|[this, next]| this == next)
}

fn children_in(array: &dyn Array) -> usize {
    fn span<O: OffsetSizeTrait>(offsets: &[O]) -> usize {
        (offsets[offsets.len() - 1] - offsets[0]).as_usize()
    }
    match *array.data_type() {
        DataType::List(_) => span(array.as_list::<i32>().offsets()),
        DataType::LargeList(_) => span(array.as_list::<i64>().offsets()),
        DataType::Map(..) => span(array.as_map().offsets()),
        DataType::FixedSizeList(_, length) => array.len() * length as usize,
        _ => 0,
    }
}

fn between<O: OffsetSizeTrait>(
    offsets: &[O],
) -> impl DoubleEndedIterator<Item = Range<usize>> + Clone {
    offsets.array_windows().map(|[start, end]| start.as_usize()..end.as_usize())
}

/// The terms of the children that some rows have.
struct Children {
    terms: Vec<Term>,
    /// A slice of an array keeps all the children of the whole.
    first: usize,
}

impl Children {
    fn new(
        key: Key,
        (array, field): (&dyn Array, &Field),
        lens: Lens,
        mut ranges: impl DoubleEndedIterator<Item = Range<usize>>,
    ) -> Children {
        let first = ranges.next().unwrap_or_default();
        let end = ranges.next_back().map_or(first.end, |last| last.end);
        let array = &*array.slice(first.start, end - first.start);
        Children { terms: reduced(Cells { array, field, lens }, key), first: first.start }
    }

    #[inline]
    fn of(&mut self, range: Range<usize>) -> &mut [Term] {
        &mut self.terms[range.start - self.first..range.end - self.first]
    }
}

fn of_lists(
    key: Key,
    Cells { field, lens, .. }: Cells,
    items: &dyn Array,
    ranges: impl DoubleEndedIterator<Item = Range<usize>> + Clone,
) -> Vec<Term> {
    let (item, lens) = (&*children(field.data_type())[0], lens.within(lens.form.of_items()));
    let mut items = Children::new(key, (items, item), lens, ranges.clone());
    let chain = |chain, item: &Term| key.chain(chain, *item);
    ranges.map(|range| key.list(items.of(range).iter().fold(Chain::default(), chain))).collect()
}

fn of_structs(
    key: Key,
    Cells { field, lens, .. }: Cells,
    structs: &StructArray,
) -> Option<Vec<Term>> {
    let (mut sums, mut names) = (vec![Term::default(); structs.len()], Vec::new());
    for (field, array) in children(field.data_type()).iter().zip(structs.columns()) {
        let (renamed, form) = member(lens.form, field.name())?;
        let name = key.scalar(Scalar::Text(renamed.unwrap_or(field.name()).as_bytes()));
        let values = reduced(Cells { array, field, lens: lens.within(form) }, key);
        sums.iter_mut()
            .zip(values)
            .for_each(|(sum, value)| *sum = sum.plus(key.member(name, value)));
        names.push(name);
    }
    (!repeats_a_key(&mut names)).then(|| sums.into_iter().map(|sum| key.object(sum)).collect())
}

fn of_maps(key: Key, cells: Cells, maps: &MapArray) -> Vec<Term> {
    let (Cells { lens, .. }, ranges) = (cells, between(maps.offsets()));
    let (of_keys, of_values) = maps.entries_fields();
    let mut keys =
        Children::new(key, (maps.keys(), of_keys), Lens::new(lens.form.of_keys()), ranges.clone());
    let lens = lens.within(lens.form.of_member(None));
    let mut values = Children::new(key, (maps.values(), of_values), lens, ranges.clone());
    let term = |(row, range): (usize, Range<usize>)| {
        let (keys, values) = (keys.of(range.clone()), values.of(range));
        let members = keys.iter().zip(values).map(|(&name, value)| key.member(name, *value));
        let sum = members.fold(Term::default(), Term::plus);
        match repeats_a_key(keys) {
            true => key.by_the_lens(&cells, row, &mut Evidence::default()),
            false => key.object(sum),
        }
    };
    ranges.enumerate().map(term).collect()
}

//! Which of a side's pandas range indexes are columns. That depends on all its files.

use std::sync::Arc;

use crate::file::File;
use crate::omission::{Omission, Omissions};
use crate::pandas::{RangeIndex, UNNAMED, WithIndex};

/// Gives each file its index as a last column, unless the indexes only number the rows.
pub(super) fn add_indexes(files: &mut [File], omissions: &mut Omissions) {
    share_out(files);
    for file in &mut *files {
        // A tool that rewrites the rows can leave the footer as it was. pandas ignores it then too.
        let rows = rows_of(file);
        match file.range_index.take_if(|index| index.rows() != rows) {
            Some(RangeIndex { name: None, start: 0, step: 1, .. }) | None => {}
            Some(_) => omissions.add(&file.path, Omission::UnfitIndex, 1),
        }
    }
    let are_row_numbers = only_number_the_rows(files);
    for file in files {
        match file.range_index.take() {
            Some(RangeIndex { name: None, .. }) if are_row_numbers => {
                omissions.add(&file.path, Omission::RowIndex, 1);
            }
            Some(index) => file.table = Arc::new(WithIndex::new(file.table.clone(), index)),
            None => {}
        }
    }
}

/// A partitioned frame has its whole index in every file. pandas deals it out in the files' order.
fn share_out(files: &mut [File]) {
    let Some(whole) = files.first().and_then(|file| file.range_index.clone()) else { return };
    let is_in_every_file = files.iter().all(|file| file.range_index.as_ref() == Some(&whole));
    if is_in_every_file && files.iter().map(rows_of).sum::<u128>() == whole.rows() {
        let mut start = whole.start;
        for file in files.iter_mut().rev().skip(1).rev() {
            let stop = start.wrapping_add(whole.step.wrapping_mul(rows_of(file) as i64));
            file.range_index = Some(RangeIndex { start, stop, ..whole.clone() });
            start = stop;
        }
        files[files.len() - 1].range_index = Some(RangeIndex { start, ..whole });
    }
}

fn rows_of(file: &File) -> u128 {
    (0..file.table.parts()).filter_map(|part| file.table.rows_in(part)).sum::<usize>() as u128
}

/// Whether the unnamed indexes count from 0: in each file, or on through the slices of one frame.
fn only_number_the_rows(files: &[File]) -> bool {
    let indexes = files.iter().filter_map(|file| file.range_index.as_ref());
    let mut unnamed = Vec::from_iter(indexes.filter(|it| it.name.is_none() && it.rows() > 0));
    unnamed.sort_by_key(|index| index.start);
    let mut ends = std::collections::HashSet::from([0]);
    let goes_on = |index: &RangeIndex| {
        let goes_on = index.step == 1 && ends.contains(&index.start);
        ends.insert(index.stop);
        goes_on
    };
    let has_it_written = |file: &File| file.table.schema().column_with_name(UNNAMED).is_some();
    unnamed.into_iter().all(goes_on) && !files.iter().any(has_it_written)
}

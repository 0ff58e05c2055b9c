//! One side's rows, as a comparison would see them, for keeping.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;

use crate::batch::Batch;
use crate::context::Context;
use crate::stages::survey;
use crate::view::View;
use crate::*;

/// So that each thread has several shares to draw, and many small parts still make few pieces.
const SHARES_PER_THREAD: usize = 8;
const LARGEST_PIECE: usize = 16 << 20;

/// Consecutive rows. Pieces in the order of their places hold the side's rows in its own order.
pub struct Piece {
    pub place: [usize; 2],
    pub batches: Vec<RecordBatch>,
}

pub struct Copied {
    pub rows: u64,
    /// For each column, what it showed before the filter. Empty if there is no filter.
    pub notations: Vec<Notation>,
    /// What a reader of the rows must still do to them.
    pub rereading: Rereading,
    pub warnings: Vec<Warning>,
}

pub(crate) fn run(
    context: Context,
    side: Side,
    rules: &Rules,
    keep: &(dyn Fn(Piece) -> Result<()> + Sync),
) -> Result<Copied> {
    let mut warnings = Vec::new();
    let (side, rereading) = crate::reread::for_its_filter(side).map_err(|error| error.at(B))?;
    let view = View::new(context, B, side, rules.null_equals_empty, &mut warnings)?;
    context.watch.enter(Phase::Reading);

    let step = view.parts().div_ceil(SHARES_PER_THREAD * context.threads.get()).max(1);
    let shares: Vec<Range<usize>> =
        (0..view.parts()).step_by(step).map(|at| at..view.parts().min(at + step)).collect();
    context.spread(&shares, |shares| {
        for parts in shares {
            let mut cutter = Cutter::new(context, &view.schema, parts.start, keep);
            for part in parts.clone() {
                view.read_whole(part, |batch| {
                    let read = context.watch.add_rows(B, batch.rows);
                    check_size(read, rules.max_input_rows).map_err(|it| it.at(view.side))?;
                    cutter.push(&batch)
                })?;
            }
            cutter.finish_piece()?;
        }
        Ok(())
    })?;
    let rows = context.watch.rows()[B];
    if rows == 0 {
        let batches = vec![RecordBatch::new_empty(view.schema.clone())];
        keep(Piece { place: [0, 0], batches })?;
    }
    let notations = if view.is_filtered() { survey::of_columns(context, &view)? } else { vec![] };
    Ok(Copied { rows, notations, rereading, warnings })
}

/// Gathers one share's rows into pieces that fit in a thread's lane.
struct Cutter<'a> {
    schema: SchemaRef,
    piece: Piece,
    bytes: usize,
    most_bytes: usize,
    keep: &'a (dyn Fn(Piece) -> Result<()> + Sync),
}

impl<'a> Cutter<'a> {
    fn new(
        context: Context,
        schema: &SchemaRef,
        first_part: usize,
        keep: &'a (dyn Fn(Piece) -> Result<()> + Sync),
    ) -> Cutter<'a> {
        Cutter {
            schema: Arc::clone(schema),
            piece: Piece { place: [first_part, 0], batches: Vec::new() },
            bytes: 0,
            // Beside the read, there is the piece, and twice what it is encoded as.
            most_bytes: (context.storage.read_bytes / 3).min(LARGEST_PIECE),
            keep,
        }
    }

    fn push(&mut self, batch: &Batch) -> Result<()> {
        let batch = batch.take(&self.schema, 0..batch.rows as u32)?;
        // A small batch of views can stand for a great many bytes.
        let mut start = 0;
        for (end, bytes) in (1..).zip(batch.row_bytes()) {
            self.bytes += bytes;
            if self.bytes >= self.most_bytes || end == batch.rows {
                let rows = batch.slice(start..end);
                let columns = rows.detached()?.columns.into_iter().flatten().collect();
                self.piece.batches.push(batch_of(self.schema.clone(), columns, rows.rows)?);
                start = end;
            }
            if self.bytes >= self.most_bytes {
                self.finish_piece()?;
            }
        }
        Ok(())
    }

    fn finish_piece(&mut self) -> Result<()> {
        let [first_part, nth] = self.piece.place;
        let next = Piece { place: [first_part, nth + 1], batches: Vec::new() };
        self.bytes = 0;
        match std::mem::replace(&mut self.piece, next) {
            piece if piece.batches.is_empty() => Ok(()),
            piece => (self.keep)(piece),
        }
    }
}

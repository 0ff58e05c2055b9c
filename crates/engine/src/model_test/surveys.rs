//! Notations that only a few cells show, among more leftovers than a survey reads.

use std::num::NonZeroUsize;
use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, StringViewArray};
use arrow_schema::{DataType, Field, Schema};

use super::ROOMY;
use crate::*;

#[test]
fn two_cells_among_many_changed_rows_show_the_order_of_days() {
    const ROWS: u64 = 110_000;
    let side = |amount: &str, dates: [&'static str; 2]| {
        let date =
            |row| [70_001, 90_001].iter().position(|&it| it == row).map_or("", |at| dates[at]);
        let columns = [
            StringViewArray::from_iter_values((0..ROWS).map(|row| row.to_string())),
            StringViewArray::from_iter_values((0..ROWS).map(|_| amount)),
            StringViewArray::from_iter_values((0..ROWS).map(date)),
        ];
        let field = |name| Annotation::LooseText.put_on(Field::new(name, DataType::Utf8View, true));
        let schema = Arc::new(Schema::new(["id", "amount", "due"].map(field).to_vec()));
        let batch =
            RecordBatch::try_new(schema.clone(), columns.map(|it| Arc::new(it) as ArrayRef).into());
        Side::whole(Arc::new(MemoryTable::new(schema, vec![batch.unwrap()])))
    };
    let sides = [side("1", ["2026-04-03", "2026-04-25"]), side("2", ["03/04/2026", "25/04/2026"])];
    let rules =
        Rules { mode: Mode::Join(vec!["id".into()]), counts_only: true, ..Rules::default() };
    let engine = Engine::new(NonZeroUsize::MIN, 1, ROOMY);
    let report =
        engine.compare(sides, None, &rules, &Resources::unpooled(), &mut Vec::new()).unwrap();

    let columns = report.counts.unwrap().columns;
    assert_eq!(
        Vec::from_iter(columns.iter().map(|it| (it.changed, it.respelled))),
        [(ROWS, 0), (0, 2)]
    );
    assert_eq!(
        report.notations[B],
        [("due".into(), Notation { day_first: Some(true), decimal: None })]
    );
}

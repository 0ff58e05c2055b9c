//! A diff with no queue, whose rows are stored as a job's are.

use diffgate_diff::{Code, DiffOutput, Differ, NoTracks, Order, Problem};
use diffgate_files::OwnStore;
use diffgate_support::Resources;
use serde_json::value::to_raw_value;
use uuid::Uuid;

use crate::StoredRows;
use crate::queue::Attempt;
use crate::rows::RowWriter;
use crate::store::{FolderKind, Quota, ResultStore};

/// It blocks, and needs a runtime's context.
pub fn compare_and_store(
    differ: &Differ,
    order: &Order,
    resources: &Resources,
    store: OwnStore,
) -> Result<StoredRows, Problem> {
    let (store, quota) = (ResultStore::new(store), Quota::new(u64::MAX));
    let folder = || store.folder(Attempt { job: Uuid::nil(), number: 1 }, FolderKind::Rows);
    let mut writer = RowWriter::new(folder(), &quota, &resources.watch);
    let DiffOutput { result, layout, .. } =
        differ.run(differ.prepare(order)?, resources, &NoTracks, &mut writer)?;
    let request = to_raw_value(&order.request.clone().without_cells());
    let request = request.map_err(|error| Code::Internal.problem(error.to_string()))?;
    StoredRows::new(folder(), writer.finish(layout), request, result)
}

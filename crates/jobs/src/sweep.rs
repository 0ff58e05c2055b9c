//! Removing expired jobs and uploads, and files that no result or run points to.

use std::sync::Arc;
use std::time::Duration;

use uuid::Uuid;

use crate::Jobs;
use crate::queue::Fault;

const INTERVAL: Duration = Duration::from_secs(60);

pub(crate) async fn keep_sweeping(jobs: Arc<Jobs>) {
    loop {
        sweep(&jobs).await;
        let _ = tokio::time::timeout(INTERVAL, jobs.queue.events.sweepable.notified()).await;
    }
}

pub(crate) async fn sweep(jobs: &Jobs) {
    jobs.disks.make_room_if_full();
    if let Err(fault) = delete_expired(jobs).await {
        tracing::error!(%fault, "cannot remove expired jobs");
    }
    empty_loose_folders(jobs, None).await;
    remove_needless_uploads(jobs, None).await;
}

/// One, or all. What fails stays on record for the next sweep.
pub(crate) async fn remove_needless_uploads(jobs: &Jobs, only: Option<Uuid>) {
    let removal = async {
        for id in jobs.queue.needless_uploads(only).await? {
            jobs.remove_upload(id).await?;
        }
        Ok::<_, diffgate_diff::Problem>(())
    };
    if let Err(error) = removal.await {
        tracing::error!(%error, "cannot remove an upload");
    }
}

async fn delete_expired(jobs: &Jobs) -> Result<(), Fault> {
    while jobs.queue.delete_some_expired().await? > 0 {}
    Ok(())
}

/// Of one job, or of all. What fails stays on record for the next sweep.
pub(crate) async fn empty_loose_folders(jobs: &Jobs, of_job: Option<Uuid>) {
    let removal = async {
        for folder in jobs.queue.loose_folders(of_job).await? {
            jobs.store.empty(folder.name).await?;
            jobs.queue.note_emptied(&folder).await?;
        }
        Ok::<_, Box<dyn std::error::Error + Send + Sync>>(())
    };
    if let Err(error) = removal.await {
        tracing::error!(%error, "cannot remove stored rows");
    }
    jobs.disks.restore_ballast();
}

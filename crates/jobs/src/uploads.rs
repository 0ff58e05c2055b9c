//! Taking a caller's file into the result store, a part at a time.

use std::sync::Arc;

use bytes::Bytes;
use chrono::{DateTime, Utc};
use diffgate_diff::{Code, Problem};
use diffgate_files::{Location, UploadKeys, UploadLabel, Uploads};
use futures_util::{Stream, StreamExt};
use object_store::{MultipartUpload, ObjectStoreExt};
use ring::digest::{Context, SHA256};
use serde::Serialize;
use utoipa::ToSchema;
use uuid::Uuid;

use crate::store::in_time;
use crate::submit::written;
use crate::{Caller, Jobs, detached, sweep};

/// Stores take up to 10,000 parts, of 5 MiB or more.
pub const UPLOAD_PART_BYTES: usize = 8 << 20;
/// So that a key cannot hold countless tiny files.
const LEAST_COUNTED_BYTES: u64 = 4 << 10;
const LONGEST_NAME: usize = 1024;

/// A file that a side can name, as `{"upload": ID}`.
#[derive(Serialize, ToSchema)]
pub struct Upload {
    pub id: Uuid,
    #[schema(examples("orders.xlsx"))]
    pub name: String,
    pub bytes: u64,
    /// In hex.
    pub sha256: String,
    /// No job can be submitted with it after this.
    pub expires_at: DateTime<Utc>,
}

/// A file that is on its way.
pub struct Arriving<S> {
    pub caller: Arc<Caller>,
    pub name: String,
    /// If the caller has told it.
    pub length: Option<u64>,
    /// Each but the last has [`UPLOAD_PART_BYTES`].
    pub parts: S,
}

impl Jobs {
    /// Whatever goes wrong, and also if the caller hangs up, nothing of the file stays.
    pub async fn upload(
        self: Arc<Self>,
        file: Arriving<impl Stream<Item = Result<Bytes, Problem>> + Send + Unpin + 'static>,
    ) -> Result<Upload, Problem> {
        if self.settings.max_upload_bytes == 0 {
            return Err(Code::Forbidden
                .problem("this server takes no uploads. Put the file in one of its stores"));
        }
        check_name(&file.name)?;
        detached(async move {
            let (id, mut in_parts) = (Uuid::now_v7(), None);
            let outcome = self.receive(id, file, &mut in_parts).await;
            if outcome.is_err() {
                // What these leave, the sweep removes once the lease has run out.
                if let Some(mut unfinished) = in_parts {
                    let _ = in_time(unfinished.abort()).await;
                }
                let _ = self.remove_upload(id).await;
            }
            outcome
        })
        .await
    }

    /// Its bytes stay until the jobs that have it are over.
    pub async fn delete_upload(self: Arc<Self>, caller: &Caller, id: Uuid) -> Result<(), Problem> {
        self.disks.make_room_if_full();
        self.queue.expire_upload(caller, id).await?;
        detached(async move {
            sweep::remove_needless_uploads(&self, Some(id)).await;
            Ok(())
        })
        .await
    }

    /// For a read that no job makes, and that takes under a minute.
    pub async fn locate_upload(&self, caller: &Caller, id: Uuid) -> Result<Location, Problem> {
        self.queue.hold_upload(caller, id).await?;
        let location = self.differ.stores.locate_uploads(Uploads::File(id));
        location.ok_or_else(|| Code::SourceNotFound.problem("this server takes no uploads"))
    }

    pub(crate) async fn remove_upload(&self, id: Uuid) -> Result<(), Problem> {
        self.store.remove(UploadKeys::of(id).folder).await?;
        Ok(self.queue.forget_upload(id).await?)
    }

    async fn receive(
        &self,
        id: Uuid,
        file: Arriving<impl Stream<Item = Result<Bytes, Problem>> + Unpin>,
        in_parts: &mut Option<Box<dyn MultipartUpload>>,
    ) -> Result<Upload, Problem> {
        let Arriving { caller, name, length, mut parts } = file;
        let (store, keys) = (self.store.objects(), UploadKeys::of(id));
        let make_room = |bytes: u64| {
            let counted = bytes.max(length.unwrap_or(0)).max(LEAST_COUNTED_BYTES);
            self.queue.make_room_for_upload(id, &caller.name, counted)
        };
        make_room(0).await?;
        let (mut bytes, mut digest) = (0, Context::new(&SHA256));
        while let Some(part) = parts.next().await.transpose()? {
            bytes += part.len() as u64;
            make_room(bytes).await?;
            digest.update(&part);
            if in_parts.is_none() && part.len() == UPLOAD_PART_BYTES {
                *in_parts = Some(in_time(store.put_multipart(&keys.bytes)).await?);
            }
            match in_parts {
                Some(upload) => in_time(upload.put_part(part.into())).await?,
                None => drop(in_time(store.put(&keys.bytes, part.into())).await?),
            }
        }
        if let Some(upload) = in_parts {
            in_time(upload.complete()).await?;
        } else if bytes == 0 {
            in_time(store.put(&keys.bytes, Bytes::new().into())).await?;
        }
        in_time(store.put(&keys.label, written(&UploadLabel::new(name.clone()))?.into())).await?;
        let late = || Code::RequestTimeout.problem("the upload took too long. Send it again");
        let expires_at = self.queue.publish_upload(id).await?.ok_or_else(late)?;
        Ok(Upload { id, name, bytes, sha256: hex::encode(digest.finish()), expires_at })
    }
}

fn check_name(name: &str) -> Result<(), Problem> {
    let is_sound = name.len() <= LONGEST_NAME
        && !name.contains(char::is_control)
        && name.split('/').all(|step| !["", ".", ".."].contains(&step));
    is_sound.then_some(()).ok_or_else(|| {
        Code::InvalidRequest.problem(
            "the query parameter `name`: give the file's name, such as orders.csv, or its path in a \
             folder. It may have 1,024 bytes, but no control character, `..` or leading `/`",
        )
    })
}

//! The field `upload`.

use diffgate_files::Uploads;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

/// The `id` that `POST /uploads` gave for a file. Or a list of up to 10,000, which is read as a folder
/// with those files under their names.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(untagged, expecting = "must be the `id` that `POST /uploads` gave, or a list of those")]
pub enum UploadIds {
    File(Uuid),
    Folder(Vec<Uuid>),
}

impl From<UploadIds> for Uploads {
    fn from(ids: UploadIds) -> Uploads {
        match ids {
            UploadIds::File(id) => Uploads::File(id),
            UploadIds::Folder(ids) => Uploads::Folder(ids),
        }
    }
}

impl From<Uploads> for UploadIds {
    fn from(uploads: Uploads) -> UploadIds {
        match uploads {
            Uploads::File(id) => UploadIds::File(id),
            Uploads::Folder(ids) => UploadIds::Folder(ids),
        }
    }
}

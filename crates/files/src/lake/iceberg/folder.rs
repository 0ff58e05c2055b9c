//! Finding a table's metadata with no catalog.

use std::collections::BTreeMap;

use diffgate_support::{ErrorKind, Result};

use super::metadata::Metadata;
use crate::lake::reach::Reach;
use crate::lake::{Commit, corrupt};
use crate::object::Object;
use crate::{Document, Location};

const HINT: &str = "version-hint.text";
const ENDINGS: [&str; 3] = [".gz.metadata.json", ".metadata.json", ".metadata.json.gz"];

/// With the table's folder, unless a metadata file lies somewhere else.
pub(super) fn metadata_at(
    location: &Location,
    commit: &Commit,
    reach: &Reach,
) -> Result<Option<(Metadata, Option<String>)>> {
    let path = location.path.trim_end_matches('/');
    let (object, folder) = match stem(path) {
        Some(_) => {
            let above = path.rsplit_once('/').map_or("", |(above, _)| above);
            (
                location.named_file(reach.workspace)?,
                above.strip_suffix("/metadata").or((above == "metadata").then_some(".")),
            )
        }
        None => (current_file(location, commit, reach)?, Some(path)),
    };
    let Some(object) = object else { return Ok(None) };
    let document = Document::new(object)?;
    reach.hold(document.bytes() as usize)?;
    Ok(Some((document.parse("an Iceberg table's metadata")?, folder.map(str::to_owned))))
}

fn stem(name: &str) -> Option<&str> {
    ENDINGS.iter().find_map(|ending| name.strip_suffix(ending))
}

/// Writers with no catalog commit by making `vN`, and leave a hint. A catalog's writers make their file
/// first and commit elsewhere, so the newest file may be of a commit that has failed.
fn current_file(location: &Location, commit: &Commit, reach: &Reach) -> Result<Option<Object>> {
    let (mut files, mut hint) = (BTreeMap::new(), None);
    location.each_file_in("metadata", reach.workspace, &mut |name, object| {
        if name == HINT {
            hint = Some(String::from_utf8_lossy(&object.read_up_to(0, 1024)?).trim().to_owned());
        } else if let Some(stem) = stem(name) {
            let number = stem
                .trim_start_matches('v')
                .split('-')
                .next()
                .and_then(|it| it.parse::<u64>().ok());
            reach.hold(2 * object.path.len() + size_of::<Object>())?;
            files.insert((number, stem.to_owned()), object);
        }
        Ok(())
    })?;
    let Some((_, newest)) = files.last_key_value() else { return Ok(None) };
    let is_committed =
        |(number, stem): &(Option<u64>, String)| number.is_some_and(|it| *stem == format!("v{it}"));
    // A snapshot is the same in any file that has it.
    let names_a_snapshot = matches!(commit, Commit::Named(name) if name.parse::<i64>().is_ok());
    if files.len() == 1 || files.keys().all(is_committed) || (hint.is_none() && names_a_snapshot) {
        return Ok(Some(newest.clone()));
    }
    let Some(hint) = hint else {
        return Err(ErrorKind::AmbiguousInput.error(format_args!(
            "the folder does not show which metadata file is current, since only the table's catalog knows. Name the table \
             through that, or name a metadata file. The newest is {}",
            newest.path
        )));
    };
    let hint = stem(&hint).unwrap_or(&hint);
    let mut hinted = files.iter().filter(|((number, stem), _)| {
        stem == hint || number.is_some() && *number == hint.parse().ok()
    });
    match (hinted.next(), hinted.next()) {
        (Some((_, object)), None) => Ok(Some(object.clone())),
        _ => Err(corrupt(
            "`version-hint.text` does not name one metadata file. Name the file itself",
        )),
    }
}

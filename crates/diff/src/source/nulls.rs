//! Whether a quoted one of the `null_values` is NULL. It is text if either side also has it bare.

use std::collections::BTreeSet;

use diffgate_engine::{Result, Warning};
use diffgate_files::Workspace;

use super::{Opened, on};
use crate::omissions::PARTLY_HIDDEN;

/// Must come before any row is read.
pub(crate) fn settle_nulls(opened: &mut [Opened], workspace: &Workspace) -> Result<()> {
    for side in &mut *opened {
        if let Some(files) = &side.files {
            side.nulls = files.null_spellings(workspace).map_err(on(side.number))?;
        } else if let Some(run) = &side.run {
            side.nulls = run.snapshot.null_spellings();
        }
    }
    let bare = BTreeSet::from_iter(opened.iter().flat_map(|side| side.nulls.bare.clone()));
    for side in opened {
        match &side.run {
            Some(run) => {
                let lost = side.nulls.quoted.intersection(&bare).map(|value| Warning {
                    code: PARTLY_HIDDEN,
                    detail: format!(
                        "Run {} of {:?} kept a quoted {value:?} as NULL. The other side has it \
                         bare too, so there a quoted one is text.",
                        run.number, run.track
                    ),
                });
                side.warnings.extend(lost);
            }
            None => {
                side.files.iter().for_each(|files| files.settle_nulls(&bare));
                side.nulls.quoted.retain(|value| !bare.contains(value));
                side.nulls.bare = bare.clone();
            }
        }
    }
    Ok(())
}

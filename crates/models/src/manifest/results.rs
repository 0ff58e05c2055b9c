//! dbt's `run_results.json`. A relation that is there may still be from before the change.

use serde::Deserialize;

use super::{Manifest, Metadata};

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct RunResults {
    metadata: Metadata,
    args: Arguments,
    results: Vec<NodeResult>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Arguments {
    which: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct NodeResult {
    unique_id: String,
    status: String,
}

/// What one command of dbt's did with a node.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Build {
    Built,
    Failed,
    /// Because something upstream has failed.
    Skipped,
    /// An earlier command may have built it.
    NotTried,
}

impl RunResults {
    /// Whether they are of the command that wrote `manifest`, and that one makes relations.
    pub fn speak_for(&self, manifest: &Manifest) -> bool {
        self.metadata.invocation_id == manifest.metadata.invocation_id
            && ["build", "run", "seed", "snapshot", "clone", "retry"].contains(&&*self.args.which)
    }

    /// By the unique ids of the nodes that were tried. A clone has none of a node's own rows.
    pub fn builds(&self) -> impl Iterator<Item = (&str, Build)> {
        self.results.iter().filter(|_| self.args.which != "clone").map(
            |NodeResult { unique_id, status }| {
                let build = match &**status {
                    "error" | "partial success" => Build::Failed,
                    "skipped" => Build::Skipped,
                    _ => Build::Built,
                };
                (&**unique_id, build)
            },
        )
    }
}

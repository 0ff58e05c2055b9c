//! What a caller may see and do.

use std::collections::BTreeSet;

use diffgate_diff::{Code, Problem};
use serde::Deserialize;

/// The uploads of one key are a source too. It goes by this and the key's name, as no store does.
pub(crate) const UPLOADS_OF: &str = "\n";

/// Who has made a call.
pub struct Caller {
    /// Its key's, or empty where the server has none.
    pub name: String,
    pub access: Access,
    /// The stores and connections that it holds. `None` is all.
    pub sources: Option<BTreeSet<String>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Access {
    Read,
    Submit,
    Admin,
}

impl Caller {
    /// Anyone, on a server with no keys.
    pub const LOCAL: Caller = Caller { name: String::new(), access: Access::Admin, sources: None };

    pub fn holds(&self, source: &str) -> bool {
        self.sources.as_ref().is_none_or(|held| held.contains(source))
    }

    pub fn must_hold(&self, source: &str) -> Result<(), Problem> {
        self.holds(source).then_some(()).ok_or_else(|| {
            let detail =
                format!("this key may not read {source:?}. Have that added to its `sources`");
            Code::SourceNotAllowed.problem(detail)
        })
    }

    pub(crate) fn sees(&self, sources: &Sources) -> bool {
        let may_read = |name: &String| match name.strip_prefix(UPLOADS_OF) {
            Some(owner) => self.may_use_uploads_of(owner),
            None => self.holds(name),
        };
        (self.sources.is_none() || !sources.has_unknown_ones) && sources.names.iter().all(may_read)
    }

    pub(crate) fn sees_everything(&self) -> bool {
        self.access == Access::Admin && self.sources.is_none()
    }

    pub(crate) fn may_use_uploads_of(&self, owner: &str) -> bool {
        self.name == owner || self.sees_everything()
    }

    pub(crate) fn may_change_those_of(&self, owner: &str) -> bool {
        self.access == Access::Admin || self.name == owner
    }

    pub(crate) fn must_own(&self, owner: &str, deed: &str) -> Result<(), Problem> {
        self.may_change_those_of(owner).then_some(()).ok_or_else(|| {
            Code::Forbidden.problem(format!("only the key that made it, or an admin, may {deed}"))
        })
    }
}

/// The stores, connections and uploads that a job or a track reads.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct Sources {
    pub names: BTreeSet<String>,
    /// Whether it has read some before they were recorded. Only a caller who holds all may see it.
    pub has_unknown_ones: bool,
}

impl Sources {
    pub fn add_uploads_of(&mut self, owner: &str) {
        self.names.insert(format!("{UPLOADS_OF}{owner}"));
    }

    pub fn with(&self, other: &Sources) -> Sources {
        Sources {
            names: &self.names | &other.names,
            has_unknown_ones: self.has_unknown_ones || other.has_unknown_ones,
        }
    }
}

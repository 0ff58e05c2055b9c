//! Globs in paths.

use std::path::Path;

use diffgate_support::{ErrorKind, Result};
use glob::{MatchOptions, Pattern};

use super::WILDCARDS;

/// A pattern that takes the files it matches, and all that lies in the folders it matches.
pub(super) struct Glob {
    /// For one name, for two, and so on. With none, it takes everything.
    prefixes: Vec<Pattern>,
    pub depth: usize,
}

impl Glob {
    const OPTIONS: MatchOptions = MatchOptions {
        case_sensitive: true,
        require_literal_separator: true,
        require_literal_leading_dot: false,
    };

    pub fn new(text: &str) -> Result<Glob> {
        let ends =
            text.match_indices('/').map(|(at, _)| at).chain([text.len()]).filter(|&end| end > 0);
        let prefixes: Result<Vec<_>, _> = ends.map(|end| Pattern::new(&text[..end])).collect();
        let wrong = |error: glob::PatternError| {
            ErrorKind::SourceNotFound
                .error(format_args!("there is no such file, and it is no glob: {}", error.msg))
        };
        prefixes.map(|prefixes| Glob { depth: prefixes.len(), prefixes }).map_err(wrong)
    }

    /// What every name that it takes begins with, up to the first slash. `None` if it is empty.
    pub fn start(&self) -> Option<&str> {
        self.prefixes.first()?.as_str().split(WILDCARDS).next()
    }

    pub fn takes(&self, name: &str) -> bool {
        let mut ancestors = Path::new(name).ancestors().filter(|it| !it.as_os_str().is_empty());
        self.prefixes
            .last()
            .is_none_or(|whole| ancestors.any(|it| whole.matches_path_with(it, Glob::OPTIONS)))
    }

    pub fn may_lead_on(&self, folder: &str) -> bool {
        self.takes(folder)
            || self.prefixes.iter().any(|prefix| prefix.matches_with(folder, Glob::OPTIONS))
    }
}

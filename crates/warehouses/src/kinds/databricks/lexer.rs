//! Databricks's tokens. sqlparser's own dialect for it lacks raw strings, as in `r'C:\'`.

use std::any::TypeId;

use sqlparser::dialect::{DatabricksDialect, Dialect, GenericDialect};

#[derive(Debug)]
pub(super) struct Lexer;

impl Dialect for Lexer {
    /// The tokenizer reads raw strings only for a dialect that goes by this name.
    fn dialect(&self) -> TypeId {
        TypeId::of::<GenericDialect>()
    }

    fn is_delimited_identifier_start(&self, character: char) -> bool {
        DatabricksDialect {}.is_delimited_identifier_start(character)
    }

    fn is_identifier_start(&self, character: char) -> bool {
        DatabricksDialect {}.is_identifier_start(character)
    }

    fn is_identifier_part(&self, character: char) -> bool {
        DatabricksDialect {}.is_identifier_part(character)
    }

    fn supports_nested_comments(&self) -> bool {
        true
    }

    fn supports_string_literal_backslash_escape(&self) -> bool {
        true
    }
}

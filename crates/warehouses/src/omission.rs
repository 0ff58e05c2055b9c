//! What a warehouse keeps back from a read, as facts. The caller decides what each one means.

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Omission {
    /// A row-level security policy applies to the connection's role.
    RowSecurity {
        /// The database's own sentence, which names the table.
        message: String,
    },
    /// The column's timestamps are shown with fewer digits of a second than they may have.
    RoundedTimes {
        column: String,
        digits: u64,
        /// The session property that would show them all, if there is one.
        property: Option<SessionProperty>,
    },
    /// Columns of types that the catalog does not map.
    UnmappedColumns { names: Vec<String>, property: SessionProperty },
    /// The column's type has no rules of its own.
    ReadAsText { column: String, native: String, how: &'static str },
}

/// An entry for a Trino connection's `session`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SessionProperty {
    pub name: String,
    pub value: &'static str,
}

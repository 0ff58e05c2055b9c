//! What a database declares of a table. No comparison of rows depends on it.

#[derive(Debug, Clone, Default)]
pub struct Definition {
    pub columns: Vec<ColumnDefinition>,
    /// Empty if it has none, and `None` if the database cannot say.
    pub primary_key: Option<Vec<String>>,
}

#[derive(Debug, Clone)]
pub struct ColumnDefinition {
    pub name: String,
    /// As standard SQL would read it, such as `varchar(40)`. Empty if it sets no limit that holds.
    pub sql_type: String,
    pub is_nullable: bool,
}

//! From a caller's query to the SQL that runs: rendered by its connection's dbt, and cut to one CTE.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use diffgate_models::{Dbt, Model, Syntax};
use diffgate_support::{ErrorKind, Result, Watch};
use diffgate_warehouses::{Connection, ConnectionConfig, Subject};

/// The dbt projects, by the names of their connections.
#[derive(Clone, Default)]
pub struct DbtProjects(Arc<BTreeMap<String, Dbt>>);

impl DbtProjects {
    /// Needs a runtime. dbt writes in folders of its own under `spill_dir`.
    pub fn new(
        configs: &BTreeMap<String, ConnectionConfig>,
        spill_dir: &Path,
    ) -> Result<DbtProjects, String> {
        let mut projects = BTreeMap::new();
        for (name, config) in configs {
            let dbt = config.dbt.clone().map(|it| Dbt::new(it, spill_dir)).transpose();
            let dbt = dbt.map_err(|why| format!("`connections.{name}`: {why}"))?;
            projects.extend(dbt.map(|dbt| (name.clone(), dbt)));
        }
        Ok(DbtProjects(Arc::new(projects)))
    }

    /// Those that hold their credentials, which callers must not read as files.
    pub fn private_files(&self) -> impl Iterator<Item = String> {
        self.0.values().map(Dbt::profiles_file)
    }

    pub(crate) fn syntax(&self, connection: &Connection) -> Syntax {
        Syntax { jinja_in_strings: self.0.contains_key(&connection.name), ..connection.syntax() }
    }

    pub(crate) fn allow_jinja(&self, connection: &Connection) -> bool {
        self.0.get(&connection.name).is_some_and(Dbt::allows_jinja)
    }

    /// Blocks until dbt has made SQL of `template`.
    pub(crate) fn render(
        &self,
        connection: &Connection,
        template: &str,
        watch: &Watch,
    ) -> Result<String> {
        let dbt = self.0.get(&connection.name);
        let dbt = dbt.ok_or_else(|| ErrorKind::SourceNotAllowed.error("it has no dbt project"));
        dbt.and_then(|dbt| dbt.render(template, watch)).map_err(|error| connection.own_error(error))
    }
}

/// The query `sql`, or one of its CTEs.
pub(crate) fn subject_of(
    connection: &Connection,
    sql: &str,
    cte: Option<&str>,
) -> Result<Subject, String> {
    let Some(name) = cte else { return Subject::query(connection, sql) };
    let model = Model::split(sql, Some(Syntax { jinja_in_strings: false, ..connection.syntax() }))?;
    let cte = model.find(name).ok_or_else(|| model.lacks(name))?;
    Subject::query(connection, &model.select_from(cte))
}

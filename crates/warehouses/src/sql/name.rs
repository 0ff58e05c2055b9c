//! `TABLE`, `SCHEMA.TABLE` or `CATALOG.SCHEMA.TABLE`.

use super::Dialect;

const LONGEST: usize = 2048;

/// Up to `most` parts, without their quotes. An error says that the name must have the `form`.
pub(crate) fn name_parts(
    dialect: &Dialect,
    name: &str,
    most: usize,
    form: &str,
) -> Result<Vec<String>, String> {
    let quote = dialect.quote;
    let fits = |parts: &Vec<String>| parts.len() <= most && name.len() <= LONGEST;
    let parts = parts(dialect, name.trim()).filter(fits).ok_or(format!(
        "must be {form}. Put a part between {quote} if it has more than letters, digits, `_`, `$` \
         and `-`"
    ))?;
    let is_barred = |it: &char| it.is_control() || dialect.not_in_names.contains(*it);
    match parts.iter().flat_map(|part| part.chars()).find(is_barred) {
        Some(barred) => Err(format!("a name on this connection cannot hold {barred:?}")),
        None => Ok(parts),
    }
}

fn parts(dialect: &Dialect, mut rest: &str) -> Option<Vec<String>> {
    let mut parts = Vec::new();
    loop {
        let mut part = String::new();
        if rest.starts_with(dialect.quote) {
            // A doubled quote looks like the end of one quoted run and the start of the next.
            let mut runs = Vec::new();
            while let Some(run) = rest.strip_prefix(dialect.quote) {
                let (run, after) = run.split_once(dialect.quote)?;
                runs.push(run);
                rest = after;
            }
            part += &runs.join(&dialect.quote.to_string());
        } else {
            let is_bare = |it: char| it.is_alphanumeric() || "_$-".contains(it);
            let (bare, after) = rest.split_at(rest.find(|it| !is_bare(it)).unwrap_or(rest.len()));
            (part, rest) = ((dialect.fold)(bare), after);
        }
        parts.push(Some(part).filter(|part| !part.is_empty())?);
        match rest.strip_prefix('.') {
            Some(after) if parts.len() < 3 => rest = after,
            _ => return rest.is_empty().then_some(parts),
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::catalog::TableName;
    use crate::kinds::named;

    #[test]
    fn names_are_read_as_their_warehouse_reads_them() {
        let cases = [
            (
                "postgres",
                "Sales.\"Order \"\"Items\"\"\"",
                Some("\"sales\".\"Order \"\"Items\"\"\""),
            ),
            ("snowflake", "db.\"raw\".orders", Some("\"DB\".\"raw\".\"ORDERS\"")),
            ("mysql", "Shop.`a``b`", Some("`Shop`.`a``b`")),
            ("bigquery", "my-project.d.t", Some("`my-project`.`d`.`t`")),
            ("bigquery", "`my-project.d.t`", Some("`my-project.d.t`")),
            ("bigquery", "`t\\`", None),
            ("bigquery", "`t`` where false --`", None),
            ("databricks", "parquet.`s3://bucket/file`", None),
            ("postgres", "t; drop table t", None),
            ("postgres", "\"t\" where false", None),
            ("postgres", "\"t", None),
            ("postgres", "\"\"", None),
            ("postgres", "\"a\0b\"", None),
            ("postgres", "a.b.c.d", None),
            ("postgres", "a.", None),
            ("duckdb", "read_csv('x')", None),
        ];
        for (kind, name, wanted) in cases {
            let requoted = TableName::new(named(kind).unwrap().dialect, name).map(|it| it.quoted);
            assert_eq!(requoted.ok().as_deref(), wanted, "{name} on {kind}");
        }
    }
}

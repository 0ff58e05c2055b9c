//! Settings by name, from the environment or else from the file.
//!
//! No error here quotes the file, since a line of it may hold a secret.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;
use std::path::PathBuf;
use std::str::FromStr;

use anyhow::{Context, Result, anyhow, bail};
use serde::de::DeserializeOwned;
use toml::{Table, Value};

const PREFIX: &str = "DIFFGATE_";

pub(super) struct Layers {
    pub path: Option<PathBuf>,
    file: Table,
    /// Those that start with the prefix, and that nothing has used so far.
    variables: BTreeMap<String, String>,
    known: Vec<&'static str>,
}

impl Layers {
    pub fn new(path: Option<PathBuf>) -> Result<Layers> {
        let lossy = |text: std::ffi::OsString| text.to_string_lossy().into_owned();
        let variables = std::env::vars_os().map(|(name, value)| (lossy(name), lossy(value)));
        let variables = variables.filter(|(name, _)| name.starts_with(PREFIX)).collect();
        let mut layers = Layers { path: None, file: Table::new(), variables, known: Vec::new() };
        layers.path = path.or(layers.variables.remove("DIFFGATE_CONFIG").map(PathBuf::from));
        if let Some(path) = &layers.path {
            let mut used = BTreeSet::new();
            layers.file = read(path, &mut used).with_context(|| path.display().to_string())?;
            layers.variables.retain(|name, _| !used.contains(name));
        }
        Ok(layers)
    }

    pub fn take<T: FromStr<Err: Display>>(&mut self, name: &'static str) -> Result<Option<T>> {
        self.known.push(name);
        let variable = format!("{PREFIX}{}", name.to_uppercase());
        let (text, place) = match (self.variables.remove(&variable), self.file.remove(name)) {
            (Some(text), _) => (text, variable),
            (None, Some(Value::String(text))) => (text, self.in_file(name)),
            (None, Some(Value::Integer(number))) => (number.to_string(), self.in_file(name)),
            (None, Some(Value::Boolean(flag))) => (flag.to_string(), self.in_file(name)),
            (None, Some(other)) => bail!("{} cannot be a {}", self.in_file(name), other.type_str()),
            (None, None) => return Ok(None),
        };
        text.parse().map(Some).map_err(|error| anyhow!("{place}: {error}"))
    }

    /// An array of strings in the file, and in a variable, text with commas between.
    pub fn take_list(&mut self, name: &'static str) -> Result<Vec<String>> {
        if let Some(Value::Array(items)) = self.file.get(name) {
            let texts = items.iter().map(Value::as_str).collect::<Option<Vec<_>>>();
            let joined = texts
                .with_context(|| format!("{} must hold strings", self.in_file(name)))?
                .join(",");
            self.file.insert(name.into(), joined.into());
        }
        let joined = self.take::<String>(name)?.unwrap_or_default();
        Ok(joined
            .split(',')
            .map(str::trim)
            .filter(|it| !it.is_empty())
            .map(str::to_owned)
            .collect())
    }

    /// The `[name.ITEM]` tables, by item.
    pub fn take_tables<T: DeserializeOwned>(
        &mut self,
        name: &'static str,
    ) -> Result<BTreeMap<String, T>> {
        self.known.push(name);
        let tables = match self.file.remove(name) {
            Some(Value::Table(tables)) => tables,
            Some(_) => bail!("{} must be tables, such as [{name}.lake]", self.in_file(name)),
            None => Table::new(),
        };
        let item = |(item, table): (String, Value)| {
            let place = self.in_file(&format!("{name}.{item}"));
            let parsed = table.try_into().map_err(|error: toml::de::Error| {
                let message = error.message();
                match message.strip_prefix("invalid type").and_then(|it| it.rsplit_once(", ")) {
                    Some((_, expected)) => {
                        anyhow!("{place}: a value has the wrong type, {expected}")
                    }
                    None => anyhow!("{place}: {message}"),
                }
            });
            Ok((item, parsed?))
        };
        tables.into_iter().map(item).collect()
    }

    pub fn refuse_the_rest(mut self) -> Result<()> {
        // Kubernetes sets such variables for a service named diffgate.
        let is_injected = |name: &str| name.contains("_PORT") || name.contains("_SERVICE_");
        self.variables.remove(crate::remote::TOKEN_VARIABLE);
        let in_file = self.file.keys().map(|name| self.in_file(name));
        let variables = self.variables.keys().filter(|name| !is_injected(name)).cloned();
        match in_file.chain(variables).next() {
            Some(place) => {
                bail!("{place} is no setting. The settings are {}", self.known.join(", "))
            }
            None => Ok(()),
        }
    }

    fn in_file(&self, name: &str) -> String {
        format!("{}: `{name}`", self.path.clone().unwrap_or_default().display())
    }
}

fn read(path: &std::path::Path, used: &mut BTreeSet<String>) -> Result<Table> {
    let text = std::fs::read_to_string(path)?;
    let mut table: Table = text.parse().map_err(|error: toml::de::Error| {
        let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
        anyhow!("line {}: {}", before.matches('\n').count() + 1, error.message())
    })?;
    table.iter_mut().try_for_each(|(_, value)| expand(value, used))?;
    Ok(table)
}

/// Replaces each `${NAME}` in a string with that variable.
fn expand(value: &mut Value, used: &mut BTreeSet<String>) -> Result<()> {
    match value {
        Value::Table(table) => table.iter_mut().try_for_each(|(_, value)| expand(value, used))?,
        Value::Array(items) => items.iter_mut().try_for_each(|value| expand(value, used))?,
        Value::String(text) => {
            let (mut expanded, mut rest) = (String::new(), text.as_str());
            while let Some((before, after)) = rest.split_once("${") {
                let (name, after) = after.split_once('}').context("a `${` is not closed")?;
                let set = std::env::var(name).ok();
                expanded += before;
                expanded += &set.with_context(|| format!("the variable {name} is not set"))?;
                used.insert(name.to_owned());
                rest = after;
            }
            *text = expanded + rest;
        }
        _ => {}
    }
    Ok(())
}

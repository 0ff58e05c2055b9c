//! Which nodes differ between two manifests, and which lie downstream of those.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::{Manifest, Node};

/// Settings that change no row.
const LABELS: [&str; 7] = ["access", "docs", "grants", "group", "meta", "persist_docs", "tags"];

/// A model, a seed or a snapshot, in both states.
pub struct NodePair<'m> {
    pub id: &'m str,
    /// No other pair has it.
    pub name: String,
    /// In the base and in the head.
    pub nodes: [Option<&'m Node>; 2],
    pub change: Option<ModelChange>,
    pub edits: Edits,
    /// The places of the pairs that it reads.
    pub parents: Vec<usize>,
    /// The likeliest first.
    pub keys: Vec<Vec<String>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ModelChange {
    Modified,
    Downstream,
    New,
    Removed,
}

/// What is different about a node itself.
#[derive(Default, PartialEq)]
pub struct Edits {
    /// Its SQL or Python, or a seed's file.
    pub code: bool,
    /// Whether the same code reads other nodes, as when a model has a new latest version.
    pub references: bool,
    /// Those that it calls, and that have changed or call one that has.
    pub macros: Vec<String>,
    pub settings: Vec<String>,
}

impl Manifest {
    /// The tables of this base and of a `head`, by their unique ids.
    pub fn pair_with<'m>(&'m self, head: &'m Manifest) -> Vec<NodePair<'m>> {
        let macros = self.changed_macros(head);
        let ids = BTreeSet::from_iter(self.all().chain(head.all()).map(|(id, _)| id));
        let both = |id: &str| [self, head].map(|manifest| manifest.node(id));
        let edits_of = |id: &str| match both(id) {
            [Some(old), Some(new)] => Edits::between(old, new, &macros),
            _ => Edits::default(),
        };
        let edited = ids
            .iter()
            .copied()
            .filter(|id| both(id)[0].is_none() || edits_of(id) != Edits::default());
        let affected =
            with_readers(edited, head.all().map(|(id, node)| (id, &node.depends_on.nodes)));

        let latest = |id: &str| head.node(id).or(self.node(id));
        let tables = Vec::from_iter(
            ids.iter().filter_map(|&id| Some((id, latest(id).filter(|it| it.is_a_table())?))),
        );
        let places =
            HashMap::<_, _>::from_iter(tables.iter().enumerate().map(|(at, (id, _))| (*id, at)));
        let (names, tests) = (unique_names(&tables), head.uniqueness_tests());
        let pair = |(&(id, node), name): (&(&'m str, &'m Node), String)| {
            let (nodes, edits) = (both(id), edits_of(id));
            let change = match nodes {
                [None, _] => Some(ModelChange::New),
                [_, None] => Some(ModelChange::Removed),
                _ if edits != Edits::default() => Some(ModelChange::Modified),
                _ => affected.contains(id).then_some(ModelChange::Downstream),
            };
            let parents = node.depends_on.nodes.iter().filter_map(|id| places.get(&**id).copied());
            let keys = node.keys(tests.get(id).map_or(&[], |it| it));
            NodePair { id, name, nodes, change, edits, parents: parents.collect(), keys }
        };
        tables.iter().zip(names).map(pair).collect()
    }

    fn all(&self) -> impl Iterator<Item = (&str, &Node)> {
        self.nodes
            .iter()
            .chain(&self.sources)
            .chain(&self.functions)
            .map(|(id, node)| (&**id, node))
    }

    fn node(&self, id: &str) -> Option<&Node> {
        self.nodes.get(id).or_else(|| self.sources.get(id)).or_else(|| self.functions.get(id))
    }

    /// Their names, by their ids.
    fn changed_macros<'m>(&'m self, head: &'m Manifest) -> BTreeMap<&'m str, &'m str> {
        let all = || self.macros.iter().chain(&head.macros).map(|(id, it)| (&**id, it));
        let sql =
            |manifest: &'m Manifest, id: &str| manifest.macros.get(id).map(|it| &it.macro_sql);
        let edited = all().map(|(id, _)| id).filter(|id| sql(self, id) != sql(head, id));
        let changed = with_readers(edited, all().map(|(id, it)| (id, &it.depends_on.macros)));
        all().filter(|(id, _)| changed.contains(id)).map(|(id, it)| (id, &*it.name)).collect()
    }
}

impl Edits {
    fn between(old: &Node, new: &Node, changed_macros: &BTreeMap<&str, &str>) -> Edits {
        let code = match &*new.resource_type {
            "source" => old.relation_name != new.relation_name,
            "seed" => old.checksum != new.checksum,
            _ => old.raw_code != new.raw_code,
        };
        let called = old.depends_on.macros.union(&new.depends_on.macros);
        let macros = BTreeSet::from_iter(called.filter_map(|id| changed_macros.get(&**id)));
        let [before, after] = [old, new].map(|node| &node.unrendered_config);
        let names = BTreeSet::from_iter(before.keys().chain(after.keys()).map(String::as_str));
        let mut settings = BTreeSet::from_iter(
            names
                .into_iter()
                .filter(|&name| !LABELS.contains(&name) && before.get(name) != after.get(name)),
        );
        settings
            .extend((old.contract["checksum"] != new.contract["checksum"]).then_some("contract"));
        Edits {
            code,
            references: !code && old.depends_on.nodes != new.depends_on.nodes,
            macros: macros.into_iter().map(|&name| name.to_owned()).collect(),
            settings: settings.into_iter().map(str::to_owned).collect(),
        }
    }
}

/// The `start`, and all that reads any of it, however far off. `reads` says what each one reads.
fn with_readers<'m>(
    start: impl Iterator<Item = &'m str>,
    reads: impl Iterator<Item = (&'m str, &'m BTreeSet<String>)>,
) -> BTreeSet<&'m str> {
    let mut readers = HashMap::<&str, Vec<&str>>::new();
    for (reader, ids) in reads {
        ids.iter().for_each(|id| readers.entry(id).or_default().push(reader));
    }
    let (mut due, mut found) = (Vec::from_iter(start), BTreeSet::new());
    while let Some(id) = due.pop() {
        if found.insert(id) {
            due.extend(readers.get(id).into_iter().flatten());
        }
    }
    found
}

/// Nodes that share a name also give their kinds and their packages.
fn unique_names(tables: &[(&str, &Node)]) -> Vec<String> {
    let mut counts = HashMap::<_, usize>::new();
    tables.iter().for_each(|(_, node)| *counts.entry(node.versioned_name()).or_default() += 1);
    let name = |(_, node): &(&str, &Node)| match node.versioned_name() {
        name if counts[&name] == 1 => name,
        name => format!("{}.{}.{name}", node.resource_type, node.package_name),
    };
    tables.iter().map(name).collect()
}

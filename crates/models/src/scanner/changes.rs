//! Which CTEs changed between two versions of a model, going by their text alone.

use super::{Cte, Model};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Change {
    Unchanged,
    Changed,
    ReadsChanged,
    New,
    Removed,
}

pub struct CtePair<'m> {
    /// As B has it, unless it is removed.
    pub name: &'m str,
    pub change: Change,
    /// In A and in B.
    pub ctes: [Option<&'m Cte>; 2],
}

/// B's CTEs in order, then the removed ones.
pub fn changes<'m>(a: &'m Model, b: &'m Model) -> Vec<CtePair<'m>> {
    changes_under(a, b, &[])
}

/// The same, where some `macros` have changed, and with them each CTE that calls one.
pub fn changes_under<'m>(a: &'m Model, b: &'m Model, macros: &[String]) -> Vec<CtePair<'m>> {
    let calls_one = |cte: &Cte| {
        let starts = cte.text.split('(').rev().skip(1).map(str::trim_end);
        let mut called =
            starts.filter_map(|it| it.rsplit(|it: char| !it.is_alphanumeric() && it != '_').next());
        cte.holds_jinja && called.any(|name| macros.iter().any(|it| it == name))
    };
    let in_a = partners(a, b);
    let common_settings = a.settings.iter().zip(&b.settings).take_while(|(a, b)| a == b).count();
    let own_change = |(at, new): (usize, &Cte)| {
        let Some((earlier, old)) = in_a[at].map(|it| (it, &a.ctes[it])) else { return Change::New };
        let is_set_up_alike = a.preamble == b.preamble
            && old.settings == new.settings
            && new.settings <= common_settings;
        // A name can come to mean another table, when a CTE is added, removed or moved.
        let means_the_same =
            |name| a.read_by(earlier, name).map(Some) == b.read_by(at, name).map(|it| in_a[it]);
        if old.text != new.text || calls_one(new) {
            Change::Changed
        } else if (new.holds_jinja && !is_set_up_alike) || !new.reads.iter().all(means_the_same) {
            Change::ReadsChanged
        } else {
            Change::Unchanged
        }
    };
    let mut changes: Vec<_> = b.ctes.iter().enumerate().map(own_change).collect();
    spread_to_readers(b, &mut changes);

    let kept = b.ctes.iter().zip(changes).zip(&in_a).map(|((new, change), old)| CtePair {
        name: new.name(),
        change,
        ctes: [old.map(|at| &a.ctes[at]), Some(new)],
    });
    let removed = a.ctes.iter().enumerate().filter(|(at, _)| !in_a.contains(&Some(*at)));
    let removed = removed.map(|(_, old)| CtePair {
        name: old.name(),
        change: Change::Removed,
        ctes: [Some(old), None],
    });
    kept.chain(removed).collect()
}

/// For each of B's CTEs, A's of the same name. Names that agree exactly pair first.
fn partners(a: &Model, b: &Model) -> Vec<Option<usize>> {
    let mut in_a: Vec<_> = b.ctes.iter().map(|new| a.exactly_named(&new.name)).collect();
    for (at, new) in b.ctes.iter().enumerate() {
        if in_a[at].is_none() {
            in_a[at] = a.named(&new.name, |old| !in_a.contains(&Some(old)));
        }
    }
    in_a
}

fn spread_to_readers(model: &Model, changes: &mut [Change]) {
    let mut readers = vec![Vec::new(); changes.len()];
    for (reader, cte) in model.ctes.iter().enumerate() {
        for read in cte.reads.iter().filter_map(|name| model.read_by(reader, name)) {
            readers[read].push(reader);
        }
    }
    let mut due = Vec::from_iter((0..changes.len()).filter(|&at| changes[at] != Change::Unchanged));
    while let Some(changed) = due.pop() {
        for &reader in &readers[changed] {
            if changes[reader] == Change::Unchanged {
                changes[reader] = Change::ReadsChanged;
                due.push(reader);
            }
        }
    }
}

//! The checks for which a listing opens tables, to see their columns.

use std::collections::BTreeSet;

use diffgate_diff::{Code, Fitting, Order, Problem};
use diffgate_engine::bare_name;
use diffgate_support::Resources;

use crate::options::OwnOptions;
use crate::plan::{Chosen, Found};
use crate::planner::Planner;
use crate::{Change, State};

impl Planner<'_> {
    /// A new model has no job that would show that it was not built.
    pub(crate) fn check_new_models(
        &self,
        chosen: &mut [Chosen],
        resources: &Resources,
    ) -> Result<(), Problem> {
        for (found, _) in chosen {
            if (found.record.table.change, found.record.table.state)
                == (Some(Change::New), State::OnlyInB)
                && let Err(problem) = self.columns_of(found, None, resources)?
            {
                found.record.fail(&found.record.in_words(&problem).replace("side A: ", ""));
            }
        }
        Ok(())
    }

    /// A misspelled name would guard nothing, and no single table can tell. One of the `others`, which
    /// are not in the suite this time, may have it too.
    pub(crate) fn check_names(
        &self,
        chosen: &[Chosen],
        others: &[Found],
        resources: &Resources,
    ) -> Result<(), Problem> {
        if chosen.iter().all(|(it, _)| it.record.table.state != State::Pending) {
            return Ok(());
        }
        let (mut unseen, mut unread) = (self.options.guarding_names()?, None);
        let all =
            chosen.iter().map(|(it, own)| (it, *own)).chain(others.iter().map(|it| (it, None)));
        for (found, own) in all.filter(|(it, _)| it.sides.iter().any(Option::is_some)) {
            if unseen.is_empty() {
                break;
            }
            match self.columns_of(found, own, resources)? {
                Ok(columns) => unseen.retain(|(_, name)| !columns.contains(&bare_name(name))),
                Err(problem) => unread = unread.or(Some((&found.record.table.name, problem))),
            }
        }
        let Some((field, name)) = unseen.first() else { return Ok(()) };
        let unread = unread.map(|(table, problem)| {
            format!(" that can be read. {table:?} cannot: {}", problem.detail)
        });
        let detail = format!(
            "{name:?} is a column of no table{}",
            unread.unwrap_or(". Check its spelling".into())
        );
        Err(Code::ColumnNotFound.of_field(format!("/options/{field}"), detail))
    }

    /// The bare names of its columns, old and new. The outer problem may pass, and so is the suite's.
    fn columns_of(
        &self,
        found: &Found,
        own: Option<&OwnOptions>,
        resources: &Resources,
    ) -> Result<Result<BTreeSet<String>, Problem>, Problem> {
        let [a, b] = &found.sides;
        let sides = [a.as_ref().or(b.as_ref()), b.as_ref().or(a.as_ref())]
            .map(|it| it.cloned().unwrap_or_default());
        let order = Order {
            request: self.options.request(own, sides)?,
            fitting: Some(Fitting::default()),
            held: self.held.clone(),
            ..Order::default()
        };
        let names =
            self.differ.prepare(&order).and_then(|diff| self.differ.column_names(diff, resources));
        let mut names = match names {
            Err(problem) if problem.retryable || problem.code == Code::Cancelled => {
                return Err(problem);
            }
            Err(problem) => return Ok(Err(problem)),
            Ok(names) => BTreeSet::from_iter(names.iter().map(|name| bare_name(name))),
        };
        let renamed = order
            .request
            .a
            .iter()
            .chain(&order.request.b)
            .flat_map(|it| it.rename.iter().flatten());
        names.extend(Vec::from_iter(
            renamed
                .filter(|(old, _)| names.contains(&bare_name(old)))
                .map(|(_, new)| bare_name(new)),
        ));
        Ok(Ok(names))
    }
}

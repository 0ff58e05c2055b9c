//! The steps that fit a suite's request to the table that a job has opened.

use diffgate_engine::{self as engine, A, B, Rules, SchemaDiff, Sink, Warning, outline};
use diffgate_support::{Error, ErrorKind, Result};

use super::Job;
use crate::fitting::{SharedRange, names};
use crate::request::SchemaDetail;
use crate::result::Totals;
use crate::source::{OpenSide, Shape};
use crate::{DiffRequest, Fitted, Fitting, Order};

pub(super) struct Fit {
    written: DiffRequest,
    fitting: Fitting,
    /// As far as it has been fitted.
    request: DiffRequest,
    dropped: Vec<String>,
    range: Option<SharedRange>,
}

impl Fit {
    pub fn new((written, fitting): (DiffRequest, Fitting)) -> Fit {
        Fit { written, fitting, request: DiffRequest::default(), dropped: Vec::new(), range: None }
    }

    pub fn warnings(&self, totals: &Totals) -> Vec<Warning> {
        let dropped = (!self.dropped.is_empty()).then(|| Warning {
            code: "options_dropped",
            detail: format!(
                "Whole rows were compared, with no key. So these did not apply: {}.",
                self.dropped.join(", ")
            ),
        });
        dropped.into_iter().chain(self.range.iter().map(|range| range.warning(totals))).collect()
    }

    pub fn finish(self) -> Fitted {
        let mut request = self.request.without_cells();
        if self.range.is_some() && request.store_rows == Some(false) {
            SharedRange::hide_in(&mut request);
        }
        Fitted { request, dropped: self.dropped }
    }
}

impl Job<'_> {
    /// Does nothing outside a suite.
    pub(super) fn fit(&mut self) -> Result<()> {
        let Some(mut fit) = self.fit.take() else { return Ok(()) };
        let fitted = self.fit_anew(&mut fit);
        self.fit = Some(fit);
        fitted
    }

    /// In a suite, an `error` that says that there is no key leads to a set.
    pub(super) fn compare_without_a_key(
        &mut self,
        error: Error,
        sink: &mut dyn Sink,
    ) -> Result<engine::Report> {
        let Some(mut fit) = self.fit.take_if(|_| error.kind == ErrorKind::NoKey) else {
            return Err(error);
        };
        fit.dropped = fit.request.make_a_set(&self.schemas()?);
        // The filters stay, since a warehouse has applied them already.
        self.adopt(fit.request.clone())?;
        self.fit = Some(fit);
        let told = std::mem::take(&mut self.warnings);
        self.check()?;
        self.warnings = told;
        self.compare(sink)
    }

    fn fit_anew(
        &mut self,
        Fit { written, fitting, request, dropped, range }: &mut Fit,
    ) -> Result<()> {
        *request = written.clone();
        names::of_the_sources(request, &self.both().map(OpenSide::column_names), fitting);
        self.adopt(request.clone().provisional())?;
        let schemas = self.schemas()?;
        names::of_the_pairs(request, &schemas, fitting);

        let [a, b] = self.both();
        if request.is_to_be_a_set() {
            *dropped = request.make_a_set(&schemas);
        } else if request.lacks_a_key() {
            let declared =
                [a.definition()?, b.definition()?].into_iter().filter_map(|it| it?.primary_key);
            request.choose_a_key(fitting.keys.iter().cloned().chain(declared), &schemas);
        }
        let may_declare = |side: &OpenSide| {
            side.source.relation().is_some() || side.source.definition().is_some()
        };
        if may_declare(a) && may_declare(b) || request.judges_declarations() {
            request.schema_detail.get_or_insert(SchemaDetail::Declared);
        }
        if let Some(column) = &fitting.event_time {
            *range =
                SharedRange::narrow(request, column, [a, b], self.surroundings.workspace.watch())?;
        }
        let shapes = self.adopt(request.clone())?;
        for (side, shape) in self.sides.iter_mut().zip(shapes) {
            side.reshape(|it| it.filter = shape.filter.clone());
        }
        Ok(())
    }

    /// Goes on with the rules, the gate and the columns of `request`.
    fn adopt(&mut self, request: DiffRequest) -> Result<[Shape; 2]> {
        let diff = self.differ.prepare(&Order { request, ..Order::default() });
        let diff = diff.map_err(|problem| {
            ErrorKind::InvalidRequest.error(format_args!("{}", problem.detail))
        })?;
        self.rules = Rules { null_equals_empty: self.rules.null_equals_empty, ..diff.rules };
        (self.gate, self.shortcuts, self.compares_definitions) =
            (diff.gate, diff.shortcuts, diff.compares_definitions);
        let shapes = diff.sides.map(|side| side.shape);
        for id in [A, B] {
            let Shape { select, exclude, rename, .. } = &shapes[id];
            self.sides[id as usize].reshape(|it| {
                (it.select, it.exclude, it.rename) =
                    (select.clone(), exclude.clone(), rename.clone())
            });
        }
        Ok(shapes)
    }

    /// With no column ignored.
    fn schemas(&self) -> Result<SchemaDiff> {
        let rules = Rules {
            mode: engine::Mode::Schema,
            match_columns: self.rules.match_columns,
            ..Rules::default()
        };
        Ok(outline(&self.for_the_engine(), &rules)?.schema)
    }
}

//! What Prometheus is told. The queue's gauges are the database's, and the rest is this process's.

use diffgate_diff::Problem;
use diffgate_support::Use;
use prometheus::core::Collector;
use prometheus::*;

use crate::queue::name_of;
use crate::{JobSummary, Jobs, SuiteState};

const JOB_SECONDS: [f64; 10] = [0.01, 0.1, 0.5, 1.0, 5.0, 15.0, 60.0, 300.0, 900.0, 3600.0];

pub(crate) struct Metrics {
    registry: Registry,
    ended: IntCounterVec,
    ended_suites: IntCounterVec,
    suite_tables: IntCounterVec,
    running_time: Histogram,
    waiting_time: Histogram,
    rows: IntCounter,
    pub retries: IntCounterVec,
    pub deliveries: IntCounterVec,
}

impl Metrics {
    pub fn new() -> Result<Metrics> {
        let registry = Registry::new();
        let counter = |name, help, labels| {
            added(&registry, IntCounterVec::new(Opts::new(name, help), labels))
        };
        let timer = |name, help| {
            added(
                &registry,
                Histogram::with_opts(HistogramOpts::new(name, help).buckets(JOB_SECONDS.into())),
            )
        };
        Ok(Metrics {
            ended: counter(
                "diffgate_jobs_ended_total",
                "Jobs that ended.",
                &["status", "verdict", "code"],
            )?,
            ended_suites: counter(
                "diffgate_suites_ended_total",
                "Suites that ended.",
                &["status", "verdict"],
            )?,
            suite_tables: counter(
                "diffgate_suite_tables_total",
                "The tables of those suites.",
                &["state"],
            )?,
            retries: counter("diffgate_retries_total", "Jobs that were queued again.", &["code"])?,
            deliveries: counter(
                "diffgate_webhook_attempts_total",
                "Calls of webhooks.",
                &["hook", "outcome"],
            )?,
            running_time: timer(
                "diffgate_job_running_seconds",
                "From a job's last start to its end.",
            )?,
            waiting_time: timer(
                "diffgate_job_waiting_seconds",
                "From a job's submit to its last start.",
            )?,
            rows: added(
                &registry,
                IntCounter::new("diffgate_rows_compared_total", "Of both sides."),
            )?,
            registry,
        })
    }

    pub fn count_suite(&self, suite: &SuiteState) {
        self.ended_suites.with_label_values(&[name_of(suite.status), name_of(suite.verdict)]).inc();
        for (state, tables) in suite.counts.by_state().into_iter().filter(|(_, tables)| *tables > 0)
        {
            self.suite_tables.with_label_values(&[name_of(state)]).inc_by(tables);
        }
    }

    pub fn count_ending(&self, JobSummary { state, error_code, .. }: &JobSummary) {
        let labels = [name_of(state.status), name_of(state.verdict), name_of(error_code)];
        self.ended.with_label_values(&labels).inc();
        self.rows.inc_by(state.progress.rows_a + state.progress.rows_b);
        if let Some((started, finished)) = state.started_at.zip(state.finished_at) {
            self.waiting_time.observe((started - state.created_at).as_seconds_f64());
            self.running_time.observe((finished - started).as_seconds_f64());
        }
    }
}

impl Jobs {
    /// In Prometheus's text format. While the database is down, its gauges are left out.
    pub async fn metrics(&self) -> std::result::Result<String, Problem> {
        let backlog = tokio::time::timeout(crate::PROBE_PATIENCE, self.queue.backlog()).await;
        let backlog = backlog.ok().and_then(|it| it.ok());
        let mut gauges =
            vec![("diffgate_database_up", "1 if it answers.", f64::from(backlog.is_some()))];
        gauges.extend(backlog.iter().flat_map(|it| {
            [
                ("diffgate_jobs_queued", "Jobs that wait.", it.queued as f64),
                ("diffgate_jobs_running", "Jobs that run, in any process.", it.running as f64),
                (
                    "diffgate_oldest_queued_seconds",
                    "The oldest waiting job's age.",
                    it.oldest_millis as f64 / 1000.0,
                ),
                ("diffgate_suites_open", "Suites that have not ended.", it.open_suites as f64),
                ("diffgate_webhooks_pending", "Messages in the outbox.", it.undelivered as f64),
            ]
        }));
        let text = || {
            let of_now = Registry::new();
            for (name, help, value) in gauges {
                added(&of_now, Gauge::new(name, help))?.set(value);
            }
            let (pool, help) = (&self.differ.memory, "Reserved from the memory pool.");
            let reserved =
                IntGaugeVec::new(Opts::new("diffgate_memory_reserved_bytes", help), &["use"]);
            let reserved = added(&of_now, reserved)?;
            for purpose in Use::ALL {
                reserved
                    .with_label_values(&[purpose.name()])
                    .set(pool.reserved_bytes(purpose) as i64);
            }
            let waiting =
                IntGauge::new("diffgate_memory_waiting", "Jobs and calls that wait for memory.");
            added(&of_now, waiting)?.set(pool.waiting() as i64);
            let spilled =
                IntCounter::new("diffgate_spilled_bytes_total", "Written to spill files.");
            added(&of_now, spilled)?.inc_by(self.differ.spill.written_bytes());
            TextEncoder
                .encode_to_string(&[of_now.gather(), self.queue.metrics.registry.gather()].concat())
        };
        text().map_err(|_| crate::crashed())
    }
}

fn added<M: Collector + Clone + 'static>(registry: &Registry, metric: Result<M>) -> Result<M> {
    let metric = metric?;
    registry.register(Box::new(metric.clone())).map(|()| metric)
}

//! `diffgate check`: whether a server with this configuration would start, and reach all that it names.

use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Error, Result};
use diffgate_diff::report::printable;
use diffgate_jobs::{Webhooks, check_database, check_results};
use futures_util::future::{LocalBoxFuture, join_all};
use futures_util::{FutureExt, TryFutureExt};
use secrecy::ExposeSecret;

use crate::print;
use crate::serve::ProcessFlags;
use crate::wiring::Parts;

const PATIENCE: Duration = Duration::from_secs(30);

type Trial<'a> = (String, LocalBoxFuture<'a, Result<(), String>>);

pub async fn run(flags: ProcessFlags) -> Result<ExitCode> {
    let config = flags.config()?;
    [&config.listen]
        .into_iter()
        .chain(&config.worker_listen)
        .try_for_each(|it| config.address(it).map(drop))?;
    Webhooks::new(&config.jobs.webhooks).map_err(Error::msg)?;
    let Parts { differ, results, .. } = Parts::of(&config)?;

    // A trial reads no cell.
    let in_full = |error: diffgate_support::Error| error.in_full();
    let mut trials: Vec<Trial> = vec![trial("configuration".into(), async { Ok(()) })];
    let database_url = config.jobs.database_url.as_ref().map(|url| url.expose_secret());
    trials.push(trial("job database".into(), check_database(&config.data_dir, database_url)));
    trials.push(trial("result store".into(), check_results(results.objects).map_err(in_full)));
    for store in differ.stores.summaries() {
        trials.push(trial(
            format!("store {}", store.name),
            differ.stores.check(store.name).map_err(in_full),
        ));
    }
    for catalog in differ.catalogs.iter() {
        trials.push(trial(format!("catalog {}", catalog.name), catalog.check().map_err(in_full)));
    }
    for connection in differ.connections.iter() {
        trials.push(trial(
            format!("connection {}", connection.name),
            connection.clone().check().map_err(in_full),
        ));
    }

    let (names, trials): (Vec<_>, Vec<_>) = trials.into_iter().unzip();
    let outcomes = join_all(trials).await;
    print(|out| {
        config
            .cautions()
            .try_for_each(|caution| writeln!(out, "warning {}", printable(&caution)))?;
        names.iter().zip(&outcomes).try_for_each(|(name, outcome)| match outcome {
            Ok(()) => writeln!(out, "ok      {}", printable(name)),
            Err(why) => writeln!(out, "FAILED  {}", printable(&format!("{name}: {why}"))),
        })
    })?;
    Ok(ExitCode::from(u8::from(outcomes.iter().any(Result::is_err))))
}

fn trial<'a>(name: String, work: impl Future<Output = Result<(), String>> + 'a) -> Trial<'a> {
    let timed = tokio::time::timeout(PATIENCE, work).map(|outcome| match outcome {
        Ok(outcome) => outcome,
        Err(_) => Err(format!("no answer in {} s", PATIENCE.as_secs())),
    });
    (name, timed.boxed_local())
}

//! The `diffgate` program: reads its configuration, and wires the other crates together.

mod allocator;
mod alone;
mod check;
mod config;
mod cte_diff;
mod demo;
mod diff;
mod duckdb_file;
mod mcp;
mod progress;
mod remote;
mod report_file;
mod serve;
mod signals;
mod suite;
mod wiring;

use std::fs::Permissions;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::process::ExitCode;
use std::time::Duration;

use clap::{CommandFactory, Parser};
use diffgate_diff::report::printable;

const EXIT_STATUS: &str =
    "Exit status: 0 if the gate passes or warns, 1 if it fails, 2 on an error.";

/// Says exactly what changed between two tables.
#[derive(Parser)]
#[command(version)]
enum Command {
    /// Run the HTTP service and its workers
    Serve(serve::ServeFlags),
    /// Run jobs from the queue of a service, with no API
    Worker(serve::ProcessFlags),
    /// Validate the configuration, and try its database, stores and connections
    #[command(
        after_help = "Exit status: 0 if all work, 1 if one does not, 2 if the configuration is wrong."
    )]
    Check(serve::ProcessFlags),
    /// Compare two tables
    #[command(after_help = EXIT_STATUS)]
    Diff(Box<diff::Flags>),
    /// Compare all the tables of two schemas or folders
    #[command(after_help = EXIT_STATUS)]
    Suite(suite::SuiteFlags),
    /// Say what a change to a dbt project did to its tables
    #[command(after_help = EXIT_STATUS)]
    Dbt(suite::DbtFlags),
    /// Say which CTEs of a SQL or dbt model changed, and what that did to their rows
    #[command(after_help = "Exit status: 0 if no gate fails, 1 if one does, 2 on an error.")]
    CteDiff(cte_diff::Flags),
    /// Serve the tools for an agent on stdio, with no server
    Mcp(mcp::Flags),
    /// Print a shell's script for completing these commands
    Completions { shell: clap_complete::Shell },
    /// Print the API's OpenAPI document
    Openapi,
}

fn main() -> ExitCode {
    allocator::give_back_memory_sooner();
    run(Command::parse()).unwrap_or_else(|error| {
        let _ = writeln!(std::io::stderr(), "diffgate: {}", printable(&format!("{error:#}")));
        ExitCode::from(2)
    })
}

fn run(command: Command) -> anyhow::Result<ExitCode> {
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .enable_all()
        // An idle thread keeps the pages that its last job has freed, until it ends.
        .thread_keep_alive(Duration::from_millis(20))
        .thread_stack_size(diffgate_support::parallel::STACK_BYTES)
        .build()?;
    let outcome = match command {
        Command::Serve(flags) => runtime.block_on(serve::serve(flags)).map(|()| ExitCode::SUCCESS),
        Command::Worker(flags) => runtime.block_on(serve::work(flags)).map(|()| ExitCode::SUCCESS),
        Command::Check(flags) => runtime.block_on(check::run(flags)),
        Command::Diff(flags) => diff::run(*flags, runtime.handle()),
        Command::Suite(flags) => suite::run(flags, runtime.handle()),
        Command::Dbt(flags) => suite::run_dbt(flags, runtime.handle()),
        Command::CteDiff(flags) => cte_diff::run(flags, runtime.handle()),
        Command::Mcp(flags) => runtime.block_on(mcp::run(flags)).map(|()| ExitCode::SUCCESS),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Command::command(), "diffgate", &mut script);
            print(|out| out.write_all(&script)).map(|()| ExitCode::SUCCESS)
        }
        Command::Openapi => {
            let document = diffgate_api::openapi()?;
            print(|out| out.write_all(document.as_bytes())).map(|()| ExitCode::SUCCESS)
        }
    };
    runtime.shutdown_background();
    outcome
}

/// Writes to standard output. A reader that stops early, as `head` does, is no error.
fn print(write: impl FnOnce(&mut dyn Write) -> std::io::Result<()>) -> anyhow::Result<()> {
    let mut out = std::io::BufWriter::new(std::io::stdout().lock());
    match write(&mut out).and_then(|()| out.flush()) {
        Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

/// A temporary one, for data that other users of the machine may not see.
fn private_folder() -> std::io::Result<tempfile::TempDir> {
    tempfile::Builder::new().prefix("diffgate").permissions(Permissions::from_mode(0o700)).tempdir()
}

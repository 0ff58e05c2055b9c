//! Rendering Jinja with dbt itself.
//!
//! Jinja is code. dbt gets only the listed environment, no leave to run queries, a folder of its
//! own to write in, and a deadline.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read, Seek};
use std::num::NonZeroU32;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use diffgate_support::{ErrorKind, Result, Watch, no_room};
use rustix::process::{Pid, Signal, kill_process_group};
use serde::Deserialize;
use serde_json::Value as Json;
use tokio::runtime::Handle;
use tokio::sync::Semaphore;

/// Linux takes no longer argument.
const LONGEST_TEMPLATE: usize = 127 << 10;
const LONGEST_OUTPUT: u64 = 8 << 20;
const DEFAULT_SECONDS: u32 = 120;
/// Each takes a core and some hundred MiB. Two, for the two versions of a model.
const AT_ONCE: usize = 2;

/// dbt's own would ask the warehouse. A whole build is what can be compared.
/// Macros see only what is in the `context`.
const NEVER_INCREMENTAL: &str = "{% set is_incremental = ''.isdigit %}\
    {% for names in [context, dbt] if names is mapping %}{% do names.update(is_incremental=is_incremental) %}{% endfor %}";
const FLAGS: &str = "compile --no-introspect --no-populate-cache --no-write-json --no-use-colors \
    --no-send-anonymous-usage-stats --log-format json --log-level info";

/// A connection's `dbt` table.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DbtConfig {
    project_dir: PathBuf,
    #[serde(default)]
    allow_jinja: bool,
    profiles_dir: Option<PathBuf>,
    target: Option<String>,
    command: Option<PathBuf>,
    #[serde(default)]
    env: BTreeMap<String, String>,
    timeout_seconds: Option<NonZeroU32>,
}

/// One project, and the command that renders in it.
pub struct Dbt {
    config: DbtConfig,
    spill_dir: PathBuf,
    turns: Semaphore,
    runtime: Handle,
}

impl Dbt {
    /// Needs a runtime.
    pub fn new(mut config: DbtConfig, spill_dir: &Path) -> Result<Dbt, String> {
        if !config.project_dir.join("dbt_project.yml").is_file() {
            return Err("`dbt.project_dir` must be a folder that holds a dbt_project.yml".into());
        }
        // dbt runs in the project's folder, where a relative path would mean another place.
        let mut spill_dir = spill_dir.to_owned();
        let command = config.command.as_mut().filter(|it| it.components().count() > 1);
        let paths = [Some(&mut spill_dir), config.profiles_dir.as_mut(), command];
        for path in paths.into_iter().flatten() {
            *path = std::path::absolute(&path).map_err(|error| format!("`dbt`: {error}"))?;
        }
        Ok(Dbt { config, spill_dir, turns: Semaphore::new(AT_ONCE), runtime: Handle::current() })
    }

    pub fn allows_jinja(&self) -> bool {
        self.config.allow_jinja
    }

    /// It holds credentials.
    pub fn profiles_file(&self) -> String {
        let folder = self.config.profiles_dir.as_ref().unwrap_or(&self.config.project_dir);
        folder.join("profiles.yml").to_string_lossy().into_owned()
    }

    /// Blocks until dbt has made SQL of `template`.
    pub fn render(&self, template: &str, watch: &Watch) -> Result<String> {
        if !self.allows_jinja() {
            return Err(ErrorKind::SourceNotAllowed.error("it renders no Jinja"));
        } else if template.len() > LONGEST_TEMPLATE || template.contains('\0') {
            let detail =
                "dbt can be given at most 127 KiB, and no NUL. Move some of it into macros";
            return Err(ErrorKind::InvalidRequest.error(detail));
        }
        let _turn = diffgate_network::wait(&self.runtime, watch, self.turns.acquire())?;
        let folder = tempfile::tempdir_in(&self.spill_dir).map_err(no_room)?;
        let mut output = tempfile::tempfile_in(&folder).map_err(no_room)?;
        let started = self.start(template, folder.path(), &output);
        let mut dbt = Running(started.map_err(|error| {
            let detail = "dbt cannot be started. Install it, or set `dbt.command`";
            ErrorKind::SourceUnreadable.error(detail).quoting(error)
        })?);

        let seconds = self.config.timeout_seconds.map_or(DEFAULT_SECONDS, u32::from);
        let deadline = Instant::now() + Duration::from_secs(seconds.into());
        let mut has_ended = || {
            if output.stream_position().map_err(no_room)? > LONGEST_OUTPUT {
                return Err(ErrorKind::ResourceExhausted.error("dbt wrote more than 8 MiB"));
            } else if Instant::now() > deadline {
                let detail = format_args!("dbt took more than {seconds} s, its `timeout_seconds`");
                return Err(ErrorKind::Timeout.error(detail));
            }
            dbt.0.try_wait().map_err(no_room)
        };
        let ending = watch.wait(|patience| {
            std::thread::sleep(patience);
            has_ended().transpose()
        })?;
        ending?;
        let mut said = Vec::new();
        output
            .rewind()
            .and_then(|()| output.take(LONGEST_OUTPUT).read_to_end(&mut said))
            .map_err(no_room)?;
        compiled(&String::from_utf8_lossy(&said))
    }

    fn start(&self, template: &str, folder: &Path, output: &File) -> io::Result<Child> {
        let DbtConfig { project_dir, profiles_dir, target, command, env, .. } = &self.config;
        let inherited = ["PATH", "HOME"].map(|name| Some((name, std::env::var_os(name)?)));
        Command::new(command.as_deref().unwrap_or("dbt".as_ref()))
            .args(FLAGS.split_whitespace())
            .args(["--target-path".as_ref(), folder, "--log-path".as_ref(), folder])
            .args(profiles_dir.iter().flat_map(|it| ["--profiles-dir".as_ref(), it.as_path()]))
            .args(target.iter().flat_map(|it| ["--target", it]))
            .arg(format!("--inline={NEVER_INCREMENTAL}{template}"))
            .current_dir(project_dir)
            .env_clear()
            .envs(inherited.into_iter().flatten())
            .envs([("LC_ALL", "C.UTF-8"), ("DO_NOT_TRACK", "1")])
            .envs(env)
            .stdin(Stdio::null())
            .stdout(output.try_clone()?)
            .stderr(output.try_clone()?)
            .process_group(0)
            .spawn()
    }
}

/// Ends with all that it has started, however the wait for it does.
struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        if let Ok(None) = self.0.try_wait() {
            let _ = kill_process_group(Pid::from_child(&self.0), Signal::KILL);
            let _ = self.0.wait();
        }
    }
}

/// The SQL among dbt's events, or else all its errors, and whatever it wrote that is no event.
fn compiled(output: &str) -> Result<String> {
    let mut complaints = Vec::new();
    for line in output.lines() {
        let Ok(event) = serde_json::from_str::<Json>(line) else {
            complaints.push(line.to_owned());
            continue;
        };
        match (event["info"]["name"].as_str(), event["data"]["compiled"].as_str()) {
            (Some("CompiledNode"), Some(sql)) => return Ok(sql.to_owned()),
            _ if event["info"]["level"] == "error" => {
                complaints.extend(event["info"]["msg"].as_str().map(str::to_owned));
            }
            _ => {}
        }
    }
    Err(ErrorKind::SourceUnreadable.error("dbt failed").quoting(complaints.join("\n")))
}

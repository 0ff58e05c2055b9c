//! The flag `--report`.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

#[derive(clap::Args)]
#[group(skip)]
pub struct ReportFiles {
    /// Also write the report to this file, which ends in .md or .html. It may be given for each
    #[arg(long = "report", value_name = "FILE")]
    paths: Vec<PathBuf>,
}

#[derive(Clone, Copy)]
pub enum Format {
    Html,
    Markdown,
}

impl ReportFiles {
    /// Empties the files before the work starts. So a wrong path costs no wait, and no earlier
    /// report can pass for that of a run that has failed.
    pub fn begin(&self) -> Result<()> {
        let is_known = |path: &PathBuf| format_of(path).is_some();
        ensure!(
            self.paths.iter().all(is_known),
            "--report: the file's name must end in .md or .html"
        );
        self.write(|_| String::new())
    }

    pub fn write(&self, report: impl Fn(Format) -> String) -> Result<()> {
        self.try_write(|format| Ok(report(format)))
    }

    pub fn try_write(&self, report: impl Fn(Format) -> Result<String>) -> Result<()> {
        for (path, format) in self.paths.iter().filter_map(|path| Some((path, format_of(path)?))) {
            std::fs::write(path, report(format)?)
                .with_context(|| format!("--report: {}", path.display()))?;
        }
        Ok(())
    }
}

fn format_of(path: &std::path::Path) -> Option<Format> {
    match &*path.extension()?.to_str()?.to_lowercase() {
        "html" | "htm" => Some(Format::Html),
        "md" => Some(Format::Markdown),
        _ => None,
    }
}

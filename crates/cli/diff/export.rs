//! The flag `--export`.

use std::io::{BufWriter, ErrorKind, Write};
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use diffgate_engine::Kind;
use diffgate_jobs::ExportFormat;

#[derive(clap::Args)]
#[group(skip)]
pub struct ExportFiles {
    /// Also write all differing rows into this folder, as only_in_a, only_in_b and changed
    #[arg(long, value_name = "DIR")]
    export: Option<PathBuf>,
    /// [default: parquet]
    #[arg(long, value_name = "FORMAT", requires = "export", value_parser = ["parquet", "csv", "jsonl"])]
    export_format: Option<String>,
}

impl ExportFiles {
    pub fn are_wanted(&self) -> bool {
        self.export.is_some()
    }

    pub fn format(&self) -> ExportFormat {
        match self.export_format.as_deref() {
            Some("csv") => ExportFormat::Csv,
            Some("jsonl") => ExportFormat::Jsonl,
            _ => ExportFormat::Parquet,
        }
    }

    /// Removes earlier files before the work starts, so that none can pass for that of a run that has failed.
    pub fn begin(&self, sides: &[&str]) -> Result<()> {
        ensure!(
            !self.export.as_ref().is_some_and(|it| it.is_file()),
            "--export: that is a file. Give a folder"
        );
        for (_, path) in self.paths() {
            let holds_it = |side: &&str| {
                std::fs::canonicalize(side)
                    .is_ok_and(|it| path.canonicalize().is_ok_and(|own| own.starts_with(it)))
            };
            ensure!(
                !sides.iter().any(holds_it),
                "--export would replace {}, which is a side or lies in one. Choose another folder",
                path.display()
            );
        }
        let clear = |path: &PathBuf| match path
            .parent()
            .map_or(Ok(()), std::fs::create_dir_all)
            .and_then(|()| std::fs::remove_file(path))
        {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
            outcome => outcome,
        };
        self.paths().try_for_each(|(_, path)| {
            clear(&path).with_context(|| format!("--export: {}", path.display()))
        })
    }

    /// A file has its name only once it is whole.
    pub fn write(&self, rows: impl Fn(Kind, &mut (dyn Write + Send)) -> Result<()>) -> Result<()> {
        let write = |kind, path: &PathBuf| {
            let folder = self.export.clone().unwrap_or_default();
            let file =
                tempfile::Builder::new().make_in(folder, |it| std::fs::File::create_new(it))?;
            let mut out = BufWriter::new(file);
            rows(kind, &mut out)?;
            out.into_inner().map_err(|it| it.into_error())?.persist(path)?;
            Ok::<_, anyhow::Error>(())
        };
        self.paths().try_for_each(|(kind, path)| {
            write(kind, &path).with_context(|| format!("--export: {}", path.display()))
        })
    }

    fn paths(&self) -> impl Iterator<Item = (Kind, PathBuf)> {
        let name = |kind: Kind| format!("{}.{}", kind.name(), self.format().extension());
        self.export
            .iter()
            .flat_map(move |folder| Kind::ALL.map(|kind| (kind, folder.join(name(kind)))))
    }
}

//! What a case gives for a side, and the file or the folder that it stands for.

use std::collections::BTreeMap;
use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};

use encoding_rs::Encoding;
use serde::Deserialize;
use sha2::{Digest, Sha256};

use crate::HERE;

#[derive(Deserialize)]
#[serde(untagged)]
pub enum Content {
    /// `@NAME` is that file of `inputs/`. A query, which starts with `select` or `from`, is the
    /// Parquet file that DuckDB wrote for it. All else is CSV.
    Short(String),
    /// A text file.
    Named {
        name: String,
        text: String,
        /// `utf-16` has a byte-order mark, and `utf-16-be` has none.
        encoding: Option<String>,
        #[serde(default)]
        gzip: bool,
    },
    /// Files by their paths.
    Folder(BTreeMap<String, Content>),
}

impl Content {
    /// Returns the path of what it has written in `folder`.
    pub fn write(&self, folder: &Path, side: &str) -> PathBuf {
        let path = folder.join(match self {
            Content::Short(text) if text.starts_with('@') => format!("{side}-{}", &text[1..]),
            Content::Short(text) if is_a_query(text) => format!("{side}.parquet"),
            Content::Short(_) => format!("{side}.csv"),
            Content::Named { name, .. } => name.clone(),
            Content::Folder(_) => side.to_owned(),
        });
        self.write_as(&path);
        path
    }

    fn write_as(&self, path: &Path) {
        let bytes = match self {
            Content::Folder(files) => {
                return files.iter().for_each(|(name, file)| file.write_as(&path.join(name)));
            }
            Content::Short(text) if text.starts_with('@') => input(&text[1..]),
            Content::Short(text) if is_a_query(text) => {
                input(&format!("queries/{}.parquet", hex::encode(&Sha256::digest(text)[..6])))
            }
            Content::Short(text) => text.clone().into_bytes(),
            Content::Named { text, encoding, gzip, .. } => {
                let bytes = encoded(text, encoding.as_deref().unwrap_or("utf-8"));
                if *gzip { packed(&bytes) } else { bytes }
            }
        };
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }
}

fn is_a_query(text: &str) -> bool {
    text.starts_with("select ") || text.starts_with("from ")
}

fn input(name: &str) -> Vec<u8> {
    fs::read(format!("{HERE}/inputs/{name}"))
        .unwrap_or_else(|_| panic!("inputs/{name} is missing. `tests/run inputs` writes it"))
}

fn encoded(text: &str, encoding: &str) -> Vec<u8> {
    match encoding {
        "utf-16" => format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        "utf-16-be" => text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        label => Encoding::for_label(label.as_bytes()).unwrap().encode(text).0.into_owned(),
    }
}

fn packed(bytes: &[u8]) -> Vec<u8> {
    let mut packed = Vec::new();
    flate2::read::GzEncoder::new(bytes, Default::default()).read_to_end(&mut packed).unwrap();
    packed
}

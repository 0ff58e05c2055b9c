//! The zip archive around an xlsx, xlsb or ods workbook.

use std::io::{BufRead, BufReader, Read};

use diffgate_support::{ErrorKind, Result};
use zip::ZipArchive;

use crate::object::{Decoded, Object, Stream};
use crate::spool::check_growth;
use crate::{Format, MAX_RECORD_BYTES};

/// Newer LibreOffice puts all of a protected workbook into this one part.
const ENCRYPTED_ODS: &str = "encrypted-package";

pub(crate) fn format_of_archive(object: &Object) -> Result<Option<Format>> {
    object.decode("it as a workbook or a zip archive", || {
        let archive = ZipArchive::new(Stream::new(object, 0))?;
        let kinds = [
            ("content.xml", Format::Ods),
            (ENCRYPTED_ODS, Format::Ods),
            ("xl/workbook.bin", Format::Xlsb),
            ("[Content_Types].xml", Format::Xlsx),
        ];
        Ok(kinds
            .into_iter()
            .find(|(part, _)| archive.index_for_name(part).is_some())
            .map(|(_, it)| it))
    })
}

/// Whether an ods has a password. Its manifest then says how each part is encrypted.
pub(super) fn has_a_password(object: &Object) -> Decoded<bool> {
    let (mut archive, mut manifest) = (ZipArchive::new(Stream::new(object, 0))?, Vec::new());
    if let Ok(part) = archive.by_name("META-INF/manifest.xml") {
        part.take(1 << 20).read_to_end(&mut manifest)?;
    }
    Ok(memchr::memmem::find(&manifest, b":encryption-data").is_some())
}

/// Unpacks every part of XML or of records once, to see that no parser would hold more than it should.
///
/// Sheets are streamed, so of those only the longest text counts. Other parts are held whole,
/// and their size is returned.
/// `look` is given each part's name in lower case, with one piece of it after the other.
pub(super) fn check_sizes(object: &Object, mut look: impl FnMut(&str, &[u8])) -> Decoded<usize> {
    let mut archive = ZipArchive::new(Stream::new(object, 0))?;
    let (mut unpacked, mut held) = (0, 0);
    for index in 0..archive.len() {
        let part = archive.by_index(index)?;
        let name = String::from_utf8_lossy(part.name_raw()).to_lowercase();
        let stem = name.strip_suffix(".xml").or(name.strip_suffix(".bin")).unwrap_or_default();
        let is_held = name.ends_with(".rels")
            || ["sharedstrings", "styles", "workbook"].iter().any(|it| stem.ends_with(it));
        let (mut part, mut since_a_tag) = (BufReader::with_capacity(64 << 10, part), 0);
        while (is_held || !stem.is_empty())
            && let bytes @ [_, ..] = part.fill_buf()?
        {
            look(&name, bytes);
            let length = bytes.len();
            since_a_tag = if name.ends_with(".bin") || bytes.contains(&b'<') {
                0
            } else {
                since_a_tag + length as u64
            };
            (unpacked, held) = (unpacked + length as u64, held + usize::from(is_held) * length);
            part.consume(length);
            object.workspace.watch().check()?;
            check_growth(object, unpacked)?;
            if since_a_tag > MAX_RECORD_BYTES {
                return Err(object.unreadable("a cell is over 32 MiB, the limit").into());
            } else if held > object.workspace.process_bytes() / 4 {
                return Err(too_large(object).into());
            }
        }
    }
    Ok(held)
}

pub(super) fn too_large(object: &Object) -> diffgate_support::Error {
    let detail = "the workbook would take more than a quarter of `--memory`. Raise that, or save the sheet as CSV";
    ErrorKind::ResourceExhausted.error(detail).at(&object.path)
}

//! OpenDocument spreadsheets, streamed. calamine would hold every sheet whole, repeats and all.

use std::io::BufReader;

use quick_xml::XmlVersion;
use quick_xml::events::{BytesStart, Event};
use zip::ZipArchive;

use super::Workbook;
use super::archive::{check_sizes, has_a_password};
use super::exact::exceeds_a_double;
use super::grid::{Grid, Value, clock};
use crate::MAX_RECORD_BYTES;
use crate::object::{Decoded, Object, Stream};

pub(super) struct Ods<'o>(ZipArchive<Stream<'o>>);

#[derive(Default)]
struct Cell {
    repeats: u64,
    kind: Kind,
    text: String,
    /// Whether the text is that of the cell's paragraphs, and how many there have been.
    is_as_shown: bool,
    paragraphs: usize,
    /// A formula whose stored result is none, or is what writers put for none.
    doubtful_formula: Option<String>,
}

/// What a cell's text stands for.
#[derive(Default)]
enum Kind {
    #[default]
    Text,
    Number(f64),
    Digits,
    Formula,
    Time {
        seconds: f64,
    },
}

/// Where a walk through one sheet stands.
#[derive(Default)]
struct Cursor {
    row: u64,
    row_repeats: u64,
    column: u64,
    /// The row's cells so far, each with its column, and the bytes that they take.
    cells: Vec<(u64, Cell)>,
    bytes: usize,
    cell: Option<Cell>,
    /// Elements open inside the cell, and the depth of the paragraph being read.
    depth: usize,
    in_paragraph: bool,
    /// A comment's text is no part of its cell's.
    comment_at: Option<usize>,
}

impl<'o> Ods<'o> {
    pub fn open(object: &'o Object) -> Decoded<Ods<'o>> {
        if has_a_password(object)? {
            return Err(object
                .unreadable("the workbook is protected by a password. Save it without one")
                .into());
        }
        check_sizes(object, |_, _| {})?;
        Ok(Ods(ZipArchive::new(Stream::new(object, 0))?))
    }

    /// Stops when `each` says so. An empty element comes as a start and an end.
    fn walk(&mut self, mut each: impl FnMut(Event) -> Decoded<bool>) -> Decoded<()> {
        let mut reader =
            quick_xml::Reader::from_reader(BufReader::new(self.0.by_name("content.xml")?));
        reader.config_mut().expand_empty_elements = true;
        let (mut buffer, mut depth) = (Vec::new(), 0_usize);
        loop {
            buffer.clear();
            let event = reader.read_event_into(&mut buffer)?;
            match event {
                Event::Start(_) if depth == 200 => return Err("its elements nest too deep".into()),
                Event::Start(_) => depth += 1,
                Event::End(_) => depth = depth.saturating_sub(1),
                Event::Eof if depth > 0 => return Err("its content ends early".into()),
                Event::Eof => return Ok(()),
                _ => {}
            }
            if !each(event)? {
                return Ok(());
            }
        }
    }
}

impl Workbook for Ods<'_> {
    fn sheets(&mut self) -> Decoded<Vec<String>> {
        let mut names = Vec::new();
        self.walk(|event| {
            names.extend(sheet_started_by(&event)?);
            if names.len() > 10_000 {
                Err("it has more than 10,000 sheets".into())
            } else {
                Ok(true)
            }
        })?;
        Ok(names)
    }

    fn write(&mut self, sheet: &str, grid: &mut Grid) -> Decoded<()> {
        let mut cursor: Option<Cursor> = None;
        self.walk(|event| match &mut cursor {
            Some(cursor) => cursor.take(&event, grid),
            None => {
                cursor = sheet_started_by(&event)?
                    .filter(|name| name == sheet)
                    .map(|_| Cursor::default());
                Ok(true)
            }
        })
    }
}

impl Cursor {
    /// Returns false at the end of the sheet.
    fn take(&mut self, event: &Event, grid: &mut Grid) -> Decoded<bool> {
        match (event, &mut self.cell) {
            (Event::End(_), Some(_)) if self.depth == 0 => self.end_cell()?,
            (_, Some(_)) => self.take_inside_a_cell(event)?,
            (Event::Start(tag), None) => match tag.local_name().as_ref() {
                b"table-row" => {
                    (self.column, self.row_repeats) = (0, count(tag, "table:number-rows-repeated")?)
                }
                b"table-cell" | b"covered-table-cell" => {
                    let last =
                        |first: u64, span| count(tag, span).map(|it| first.saturating_add(it - 1));
                    let rows = last(self.row, "table:number-rows-spanned")?;
                    grid.merge(
                        (self.row, self.column),
                        (rows, last(self.column, "table:number-columns-spanned")?),
                    )?;
                    self.cell = Some(Cell::new(tag)?);
                }
                _ => {}
            },
            (Event::End(tag), None) if tag.local_name().as_ref() == b"table-row" => {
                self.end_row(grid)?
            }
            (Event::End(tag), None) => return Ok(tag.local_name().as_ref() != b"table"),
            _ => {}
        }
        Ok(true)
    }

    fn take_inside_a_cell(&mut self, event: &Event) -> Decoded<()> {
        let is_text = self.in_paragraph && self.comment_at.is_none();
        let text: std::borrow::Cow<str> = match event {
            Event::Start(tag) => {
                self.depth += 1;
                match tag.local_name().as_ref() {
                    b"p" | b"h" if self.depth == 1 => {
                        self.in_paragraph = true;
                        self.cell.iter_mut().for_each(|cell| cell.paragraphs += 1);
                        let is_first = self.cell.as_ref().is_none_or(|it| it.paragraphs == 1);
                        if is_first { "" } else { "\n" }.into()
                    }
                    b"annotation" => {
                        self.comment_at.get_or_insert(self.depth);
                        "".into()
                    }
                    b"s" if is_text => {
                        " ".repeat(count(tag, "text:c")?.min(MAX_RECORD_BYTES + 1) as usize).into()
                    }
                    b"tab" if is_text => "\t".into(),
                    b"line-break" if is_text => "\n".into(),
                    _ => "".into(),
                }
            }
            Event::End(_) => {
                self.comment_at.take_if(|depth| *depth == self.depth);
                self.depth -= 1;
                self.in_paragraph &= self.depth > 0;
                "".into()
            }
            Event::Text(text) if is_text => text.xml10_content()?,
            Event::CData(text) if is_text => text.xml10_content()?,
            Event::GeneralRef(name) if is_text => {
                quick_xml::escape::unescape(&format!("&{};", name.decode()?))?.into_owned().into()
            }
            _ => "".into(),
        };
        if let Some(Cell { text: so_far, is_as_shown: true, .. }) = &mut self.cell {
            so_far.push_str(&text);
        }
        self.hold(text.len())
    }

    fn end_cell(&mut self) -> Decoded<()> {
        let mut cell = self.cell.take().unwrap_or_default();
        // A program that calculates also writes a paragraph, with the result as it is shown.
        if let Some(formula) = cell.doubtful_formula.take().filter(|_| cell.paragraphs == 0) {
            self.hold(formula.len())?;
            (cell.kind, cell.text) = (Kind::Formula, formula);
        }
        let next = self.column.saturating_add(cell.repeats);
        if !matches!(cell.kind, Kind::Text) || !cell.text.is_empty() {
            self.hold(size_of::<Cell>())?;
            self.cells.push((self.column, cell));
        }
        self.column = next;
        Ok(())
    }

    fn end_row(&mut self, grid: &mut Grid) -> Decoded<()> {
        let (cells, end) =
            (std::mem::take(&mut self.cells), self.row.saturating_add(self.row_repeats));
        // An empty row is often repeated a million times.
        for row in (self.row..end).take_while(|_| !cells.is_empty()) {
            for (first, cell) in &cells {
                let value = cell.value();
                (0..cell.repeats)
                    .try_for_each(|nth| grid.put(row, first.saturating_add(nth), &value))?;
            }
        }
        (self.row, self.bytes) = (end, 0);
        Ok(())
    }

    fn hold(&mut self, bytes: usize) -> Decoded<()> {
        self.bytes += bytes;
        if self.bytes as u64 > MAX_RECORD_BYTES {
            Err("a row is over 32 MiB, the limit".into())
        } else {
            Ok(())
        }
    }
}

impl Cell {
    fn new(tag: &BytesStart) -> Decoded<Cell> {
        let mut cell =
            Cell { repeats: count(tag, "table:number-columns-repeated")?, ..Cell::default() };
        let is_an_error = attribute(tag, "calcext:value-type")?.as_deref() == Some("error");
        let kind = attribute(tag, "office:value-type")?.filter(|_| !is_an_error);
        let formula = attribute(tag, "table:formula")?;
        let text = match kind.as_deref() {
            Some("float" | "percentage" | "currency") => {
                let digits = attribute(tag, "office:value")?;
                cell.kind = match digits.as_deref() {
                    Some(digits) if exceeds_a_double(digits) => Kind::Digits,
                    Some(digits) => Kind::Number(digits.parse()?),
                    None if formula.is_some() => Kind::Text,
                    None => return Err("a number has no value".into()),
                };
                digits
            }
            Some("date") => attribute(tag, "office:date-value")?
                .map(|it| it.trim_end_matches("T00:00:00").replace('T', " ")),
            Some("time") => {
                let written = attribute(tag, "office:time-value")?;
                let seconds = written.as_deref().and_then(seconds);
                cell.kind = seconds.map_or(Kind::Text, |seconds| Kind::Time { seconds });
                seconds.map(clock).or(written)
            }
            Some("boolean") => attribute(tag, "office:boolean-value")?,
            _ => attribute(tag, "office:string-value")?.filter(|_| !is_an_error),
        };
        (cell.is_as_shown, cell.text) = (text.is_none(), text.unwrap_or_default());
        if cell.text.is_empty() || matches!(cell.kind, Kind::Number(0.0)) {
            // It is written as `of:=[.A1]*2`, after the name of its syntax.
            let bare = |it: String| it.split_once('=').map_or(&*it, |(_, rest)| rest).to_owned();
            cell.doubtful_formula = formula.map(bare);
        }
        Ok(cell)
    }

    fn value(&self) -> Value<'_> {
        let text = &self.text;
        match self.kind {
            Kind::Text => Value::Text(text),
            Kind::Number(number) => Value::Number(number),
            Kind::Digits => Value::Digits(text),
            Kind::Formula => Value::Formula(text),
            Kind::Time { seconds } => Value::Time { text, seconds },
        }
    }
}

/// Of `PT13H05M00S`.
fn seconds(duration: &str) -> Option<f64> {
    let (hours, rest) = duration.trim_start_matches('-').strip_prefix("PT")?.split_once('H')?;
    let (minutes, seconds) = rest.strip_suffix('S')?.split_once('M')?;
    let total = hours.parse::<f64>().ok()? * 3600.0
        + minutes.parse::<f64>().ok()? * 60.0
        + seconds.parse::<f64>().ok()?;
    Some(if duration.starts_with('-') { -total } else { total })
}

fn sheet_started_by(event: &Event) -> Decoded<Option<String>> {
    match event {
        Event::Start(tag) if tag.local_name().as_ref() == b"table" => attribute(tag, "table:name"),
        _ => Ok(None),
    }
}

fn count(tag: &BytesStart, name: &str) -> Decoded<u64> {
    Ok(attribute(tag, name)?.map_or(Ok(1), |count| count.parse())?.max(1))
}

fn attribute(tag: &BytesStart, name: &str) -> Decoded<Option<String>> {
    let found = tag.try_get_attribute(name)?;
    Ok(found
        .map(|it| it.normalized_value(XmlVersion::Implicit1_0).map(String::from))
        .transpose()?)
}

//! The rows of many files, one file after the other, with their columns joined by name.

use std::collections::HashMap;
use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, UInt32Array, new_null_array};
use arrow_schema::{Field, Schema, SchemaRef};
use diffgate_engine::{Batches, Footprint, Table, between_extensions, loose_name, loosely_equal};
use diffgate_support::{ErrorKind, Result};

use super::partitions::{Partition, Partitions, as_a_cell};
use super::types::{wide_enough, widened};
use crate::MAX_COLUMNS;
use crate::csv::untyped_field;
use crate::file::File;
use crate::omission::{Omission, Omissions};

pub(super) struct Union {
    schema: SchemaRef,
    members: Vec<Member>,
    parts: usize,
    partitions: Partitions,
    /// For each column, the partition that stands in where a file lacks it.
    stand_ins: Vec<Option<usize>>,
    footprints: Vec<Footprint>,
}

struct Member {
    path: String,
    table: Arc<dyn Table>,
    first_part: usize,
    /// By column of the union, the file's own. Files of one schema share this.
    columns: Arc<HashMap<usize, usize>>,
}

/// The file that holds one of the table's parts, and the part's number there.
struct PartOfAFile {
    file: usize,
    part: usize,
}

impl Union {
    pub fn new(files: &[File], partitions: Partitions, omissions: &mut Omissions) -> Result<Union> {
        let (mut fields, mut members, mut parts) = (Fields::default(), Vec::new(), 0);
        let mut by_schema = HashMap::new();
        for file in files {
            let schema = file.table.schema();
            let columns = match by_schema.get(&schema) {
                Some(columns) => Arc::clone(columns),
                None => Arc::new(fields.join(&schema, &file.path)?),
            };
            by_schema.insert(schema, columns.clone());
            members.push(Member {
                path: file.path.clone(),
                table: file.table.clone(),
                first_part: parts,
                columns,
            });
            parts += file.table.parts();
        }

        let mut fields: Vec<Field> = fields.all.into_iter().map(|(field, _)| field).collect();
        let in_files = fields.len();
        let mut stand_ins = vec![None; in_files];
        for (partition, name) in partitions.names.iter().enumerate() {
            match fields[..in_files].iter().position(|field| loosely_equal(field.name(), name)) {
                Some(column) if stand_ins[column].is_none() => {
                    stand_ins[column] = Some(partition);
                    // A column that is NULL in every file that has it cannot hold the others' values.
                    if fields[column].data_type().is_null() {
                        fields[column] = untyped_field(fields[column].name());
                    }
                }
                _ => {
                    fields.push(untyped_field(name));
                    stand_ins.push(Some(partition));
                }
            }
        }

        let mut footprints = vec![Footprint::default(); fields.len()];
        for member in &members {
            for (&column, &own) in member.columns.iter() {
                let (most, own) = (&mut footprints[column], member.table.footprint(own));
                *most = Footprint {
                    held: most.held.max(own.held),
                    per_row: most.per_row.max(own.per_row),
                };
            }
        }
        let schema = Schema::new(fields).into();
        let union = Union { schema, members, parts, partitions, stand_ins, footprints };
        union.note_missing_columns(in_files, omissions);
        Ok(union)
    }

    /// Among the first so many `columns`, which are those that some file has.
    fn note_missing_columns(&self, columns: usize, omissions: &mut Omissions) {
        let lacks = |file: usize, column: usize| {
            !self.members[file].columns.contains_key(&column)
                && self.stand_in(file, column).is_none()
        };
        let lacking = Vec::from_iter((0..self.members.len()).filter(|&file| {
            let Member { columns: own, table, .. } = &self.members[file];
            own.len() < columns && table.parts() > 0 && (0..columns).any(|it| lacks(file, it))
        }));
        let missing = (0..columns).filter(|&column| lacking.iter().any(|&it| lacks(it, column)));
        let names = Vec::from_iter(missing.take(20).map(|it| self.schema.field(it).name().clone()));
        for file in lacking {
            omissions.add(&self.members[file].path, Omission::MissingColumns(names.clone()), 1);
        }
    }

    fn stand_in(&self, file: usize, column: usize) -> Option<&Partition> {
        self.partitions.get(file, self.stand_ins[column]?)
    }

    fn locate(&self, part: usize) -> PartOfAFile {
        let file = self.members.partition_point(|member| member.first_part <= part) - 1;
        PartOfAFile { file, part: part - self.members[file].first_part }
    }

    /// `read` holds the file's columns `own`.
    fn column(
        &self,
        file: usize,
        column: usize,
        own: &[usize],
        read: &RecordBatch,
    ) -> Result<ArrayRef> {
        let (member, field, rows) =
            (&self.members[file], self.schema.field(column), read.num_rows());
        let Some(&at) = member.columns.get(&column) else {
            let Some(value) = self.stand_in(file, column).and_then(|it| it.value.as_deref()) else {
                return Ok(new_null_array(field.data_type(), rows));
            };
            let cell = as_a_cell(value, field).ok_or_else(|| {
                let detail = format_args!(
                    "its folder's value of {:?} does not fit {}, the type that other files give \
                     that column. Write the column into every file, or into none",
                    field.name(),
                    field.data_type()
                );
                ErrorKind::AmbiguousInput.error(detail).at(&member.path)
            })?;
            return Ok(arrow_select::take::take(&cell, &UInt32Array::from_value(0, rows), None)?);
        };
        let array = read.column(own.partition_point(|&it| it < at));
        if member.table.schema().field(at).data_type() == field.data_type() {
            return Ok(array.clone());
        }
        widened(array, field.data_type()).ok_or_else(|| {
            let detail = format_args!(
                "a value of {:?} does not fit {}, which other files need",
                field.name(),
                field.data_type()
            );
            ErrorKind::SourceUnreadable.error(detail).at(&member.path)
        })
    }
}

impl Table for Union {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn parts(&self) -> usize {
        self.parts
    }

    fn rows_in(&self, part: usize) -> Option<usize> {
        let PartOfAFile { file, part } = self.locate(part);
        self.members[file].table.rows_in(part)
    }

    fn footprint(&self, column: usize) -> Footprint {
        self.footprints[column]
    }

    fn held_by_a_read(&self) -> usize {
        self.members.iter().map(|member| member.table.held_by_a_read()).max().unwrap_or(0)
    }

    fn read<'a>(
        &'a self,
        part: usize,
        columns: &[usize],
        rows: Option<&'a [u32]>,
    ) -> Result<Batches<'a>> {
        let PartOfAFile { file, part } = self.locate(part);
        let columns = columns.to_vec();
        let member = &self.members[file];
        let mut own: Vec<usize> =
            columns.iter().filter_map(|it| member.columns.get(it).copied()).collect();
        own.sort_unstable();
        Ok(Box::new(member.table.read(part, &own, rows)?.map(move |read| {
            let read = read?;
            let arrays = columns.iter().map(|&column| self.column(file, column, &own, &read));
            crate::unnamed_batch(arrays.collect::<Result<_>>()?, read.num_rows())
        })))
    }
}

/// The columns found so far, each with the first file that had it.
#[derive(Default)]
struct Fields<'f> {
    all: Vec<(Field, &'f str)>,
    by_name: HashMap<String, Vec<usize>>,
    by_loose_name: HashMap<String, Vec<usize>>,
}

impl<'f> Fields<'f> {
    /// Names pair exactly first, and then but for letter case and outer spaces.
    fn join(&mut self, schema: &Schema, path: &'f str) -> Result<HashMap<usize, usize>> {
        let (mut columns, known) = (HashMap::new(), self.all.len());
        let mut unpaired = Vec::new();
        for (own, field) in schema.fields().iter().enumerate() {
            let named = self.by_name.get(field.name()).into_iter().flatten();
            match named.copied().find(|column| !columns.contains_key(column)) {
                Some(column) => drop(columns.insert(column, own)),
                None => unpaired.push((own, field)),
            }
        }
        for (own, field) in unpaired {
            let similar = self.by_loose_name.entry(loose_name(field.name())).or_default();
            let is_free = |column: &usize| *column < known && !columns.contains_key(column);
            let column = similar.iter().copied().find(is_free).unwrap_or(self.all.len());
            if column == self.all.len() {
                self.all.push((Field::clone(field).with_nullable(true), path));
                self.by_name.entry(field.name().clone()).or_default().push(column);
                similar.push(column);
            }
            columns.insert(column, own);
        }
        if self.all.len() > MAX_COLUMNS {
            return Err(ErrorKind::SourceUnreadable
                .error("the files have more than 50,000 columns, the limit"));
        }

        for column in (0..known).filter(|column| columns.contains_key(column)) {
            let ((field, first), own) = (&mut self.all[column], schema.field(columns[&column]));
            *field = wide_enough(field, own).ok_or_else(|| {
                let types = [field.data_type(), own.data_type()].map(ToString::to_string);
                let [in_the_first, here] = between_extensions(field, own).unwrap_or(types);
                ErrorKind::AmbiguousInput.error(format_args!(
                    "the column {:?} is {in_the_first} in {first}, but {here} in {path}. Write the files with one type, \
                     or compare them apart",
                    field.name(),
                ))
            })?;
        }
        Ok(columns)
    }
}

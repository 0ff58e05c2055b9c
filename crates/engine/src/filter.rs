//! A side's `filter`, with values compared by the same rules as cells are.

use std::cmp::Ordering;

use arrow_array::Array;
use arrow_schema::{DataType, Field, FieldRef};

use crate::context::Context;
use crate::kernels::{Cells, examine};
use crate::shape::check_comparable;
use crate::value::{Cell, Evidence, Form, Lens, Value};
use crate::{
    Annotation, Condition, Declared, ErrorKind, Notation, Operator, Result, Side, Test, Type, names,
};

pub(crate) struct Predicate {
    /// The position in the table, before `select`.
    pub column: usize,
    field: FieldRef,
    operator: Operator,
    /// Sorted.
    values: Vec<Value<'static>>,
    form: Form,
    declared: Option<Declared>,
    notation: Notation,
    empty_is_null: bool,
}

/// For each row of a small table in memory, whether it passes the side's filter.
pub fn rows_that_pass(side: &Side) -> Result<Vec<bool>> {
    let (predicates, columns) =
        (Predicate::all(side, true)?, Vec::from_iter(0..side.table.schema().fields().len()));
    let mut passes = Vec::new();
    for part in 0..side.table.parts() {
        for batch in side.table.read(part, &columns, None)? {
            let (batch, start) = (batch?, passes.len());
            passes.resize(start + batch.num_rows(), true);
            predicates
                .iter()
                .for_each(|it| it.narrow(batch.column(it.column), &mut passes[start..]));
        }
    }
    Ok(passes)
}

impl From<Predicate> for Test {
    fn from(Predicate { column, operator, values, .. }: Predicate) -> Test {
        let operand = |value| match value {
            Value::Boolean(value) => Some(Cell::Boolean(value)),
            Value::Number(number) => Some(Cell::Number(number)),
            Value::Instant(nanos) => Some(Cell::Timestamp { nanos, zoned: false }),
            Value::Text(text) => Some(Cell::Text(text)),
            Value::Binary(bytes) => Some(Cell::Binary(bytes)),
            _ => None,
        };
        Test { column, operator, operands: values.into_iter().map(operand).collect() }
    }
}

impl Predicate {
    /// For a table that is small, or has types.
    pub fn all(side: &Side, empty_is_null: bool) -> Result<Vec<Predicate>> {
        let schema = side.table.schema();
        Context::with_no_room(|context| {
            let new = |it| Predicate::new(context, side, schema.fields(), it, empty_is_null);
            side.filter.iter().map(new).collect()
        })
    }

    pub fn new(
        context: Context,
        side: &Side,
        fields: &[FieldRef],
        condition: &Condition,
        empty_is_null: bool,
    ) -> Result<Predicate> {
        let named = fields.iter().map(|field| field.name().as_str()).enumerate();
        let column = names::find(&condition.column, "filter", named)?;
        let field = fields[column].clone();
        check_comparable(&field)?;
        let mut predicate = Predicate {
            column,
            form: form(&field, condition),
            field,
            operator: condition.operator,
            values: Vec::new(),
            declared: None,
            notation: side.notation.or(side
                .column_notations
                .get(column)
                .copied()
                .unwrap_or_default()),
            empty_is_null,
        };
        for json in &condition.values {
            predicate.values.push(predicate.operand(json)?);
        }
        predicate.values.sort();
        // To test a column against a number says that it holds numbers, `month=01` too.
        predicate.declared =
            predicate.values.iter().any(Value::is_numeric).then_some(Declared::Number);
        if matches!(predicate.form, Form::Spelled { .. }) {
            predicate.learn_notation(context, side)?;
        }
        Ok(predicate)
    }

    /// For two predicates on one typed column.
    pub fn tests_like(&self, other: &Predicate) -> bool {
        (self.operator, &self.values, self.empty_is_null)
            == (other.operator, &other.values, other.empty_is_null)
    }

    /// Clears the rows that do not pass.
    pub fn narrow(&self, array: &dyn Array, passes: &mut [bool]) {
        let lens = self.lens();
        for (row, passes) in passes.iter_mut().enumerate().filter(|(_, passes)| **passes) {
            *passes = self
                .holds(&lens.value(Cell::at(array, &self.field, row), &mut Evidence::default()));
        }
    }

    fn holds(&self, value: &Value) -> bool {
        let order = || value.compare(&self.values[0]);
        let is_listed = || self.values.binary_search_by(|it| it.cmp(value)).is_ok();
        match self.operator {
            operator if *value == Value::Null => operator == Operator::IsNull,
            Operator::IsNull => false,
            Operator::NotNull => true,
            Operator::Equal | Operator::In => is_listed(),
            Operator::NotEqual | Operator::NotIn => !is_listed(),
            Operator::Less => order().is_some_and(Ordering::is_lt),
            Operator::LessOrEqual => order().is_some_and(Ordering::is_le),
            Operator::Greater => order().is_some_and(Ordering::is_gt),
            Operator::GreaterOrEqual => order().is_some_and(Ordering::is_ge),
        }
    }

    fn lens(&self) -> Lens<'_> {
        let Predicate { declared, notation, empty_is_null, .. } = *self;
        Lens { declared, notation, empty_is_null, ..Lens::new(&self.form) }
    }

    /// A value of another kind than the column would drop every row, and two empty sides are equal.
    fn operand(&self, json: &serde_json::Value) -> Result<Value<'static>> {
        let cell = match json {
            serde_json::Value::String(text) => Some(Cell::Text(text.clone().into())),
            _ if self.form == Form::Text => Some(Cell::Text(json.to_string().into())),
            _ => Cell::parse_json(&json.to_string()),
        };
        let value = cell.map(|cell| Lens::new(&self.form).value(cell, &mut Evidence::default()));
        value.filter(|value| self.form.admits(value)).ok_or_else(|| {
            ErrorKind::InvalidRequest.error(format_args!(
                "`filter` compares the {} column {:?} with a value of another type. Give one of its own",
                Type::of(&self.field).unwrap_or(Type::Untyped),
                self.field.name(),
            ))
        })
    }

    fn learn_notation(&mut self, context: Context, side: &Side) -> Result<()> {
        let parts: Vec<usize> = (0..side.table.parts()).collect();
        let lens = self.lens();
        let evidence = context.spread(&parts, |parts| {
            let mut evidence = Evidence::default();
            for &part in parts {
                for batch in side.table.read(part, &[self.column], None)? {
                    evidence |=
                        examine(Cells { array: batch?.column(0), field: &self.field, lens });
                }
            }
            Ok(evidence)
        })?;
        let evidence = evidence.into_iter().fold(Evidence::default(), |all, one| all | one);
        self.notation = self.notation.or(evidence.notation());
        match evidence.open_question(self.notation) {
            Some(question) if Annotation::of(&self.field) == Some(Annotation::LooseText) => {
                let detail = format_args!("the filtered column {:?} {question}", self.field.name());
                Err(ErrorKind::AmbiguousInput.error(detail))
            }
            _ => Ok(()),
        }
    }
}

/// In an untyped column, a string that is tested for equality is text unless it is a date or time:
/// `"1.10"` does not find `1.1`, but `1.10` does.
fn form(field: &Field, condition: &Condition) -> Form {
    if Type::of(field) != Some(Type::Untyped) {
        return Form::between(field, &Field::new("", DataType::Utf8, true));
    }
    let spelled = Form::Spelled { json: false };
    let by_equality = matches!(
        condition.operator,
        Operator::Equal | Operator::NotEqual | Operator::In | Operator::NotIn
    );
    let is_text = |json: &serde_json::Value| {
        json.as_str().is_some_and(|text| {
            match Lens::new(&spelled).value(Cell::Text(text.into()), &mut Evidence::default()) {
                Value::Text(_) => true,
                Value::Instant(_) | Value::Time(_) => false,
                _ => by_equality,
            }
        })
    };
    if condition.values.iter().all(is_text) { Form::Text } else { spelled }
}

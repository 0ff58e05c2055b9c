//! The term of a JSON array or object, straight from its text.

use jiter::{Jiter, Peek};

use super::hash::{Chain, Key, Term};
use super::nested::{member, repeats_a_key};
use crate::kernels::Reducer;
use crate::value::{Cell, Form, Glance, Lens, Scalar, json_as_fixed, parse_json_number};

/// Deeper documents are left to the lens, which has the limit.
const DEEPEST: usize = 100;

/// `None` if it is not JSON, or has something that only the lens can settle, such as a repeated name.
pub(super) fn term(key: &Key, json: &[u8], lens: Lens) -> Option<Term> {
    let mut walk = Walk { key, parser: Jiter::new(json), lens, names: Vec::with_capacity(16) };
    let first = walk.parser.peek().ok()?;
    walk.value(first, lens.form, DEEPEST).filter(|_| walk.parser.finish().is_ok())
}

struct Walk<'a> {
    key: &'a Key,
    parser: Jiter<'a>,
    /// The whole document's.
    lens: Lens<'a>,
    /// Of the objects that are open.
    names: Vec<Term>,
}

impl<'a> Walk<'a> {
    /// The value that starts with `first`, in which so many more `levels` may lie.
    fn value(&mut self, first: Peek, form: &'a Form, levels: usize) -> Option<Term> {
        let (key, lens) = (self.key, self.lens.within(form));
        Some(match first {
            Peek::Array => self.list(form, levels.checked_sub(1)?)?,
            Peek::Object => self.object(form, levels.checked_sub(1)?)?,
            Peek::String => text(key, self.parser.known_str().ok()?, lens),
            Peek::Null => self.parser.known_null().map(|()| key.scalar(Scalar::Null)).ok()?,
            Peek::True | Peek::False => {
                key.scalar(Scalar::boolean(self.parser.known_bool(first).ok()?, form)?)
            }
            _ => {
                let digits = self.parser.known_number_bytes(first).ok()?;
                match json_as_fixed(digits).and_then(|number| Scalar::number(number, form)) {
                    Some(scalar) => key.scalar(scalar),
                    None => {
                        let number = parse_json_number(str::from_utf8(digits).ok()?)?;
                        key.value(&lens.inner_value(Cell::Number(number)), form)
                    }
                }
            }
        })
    }

    fn list(&mut self, form: &'a Form, levels: usize) -> Option<Term> {
        let (mut items, mut next) = (Chain::default(), self.parser.known_array().ok()?);
        while let Some(first) = next {
            items = self.key.chain(items, self.value(first, form.of_items(), levels)?);
            next = self.parser.array_step().ok()?;
        }
        Some(self.key.list(items))
    }

    fn object(&mut self, form: &'a Form, levels: usize) -> Option<Term> {
        let (key, outer_names, mut sum) = (self.key, self.names.len(), Term::default());
        let mut next = self.parser.known_object().ok()?;
        while let Some(name) = next {
            let (renamed, inner) = member(form, name)?;
            let name = text(key, renamed.unwrap_or(name), Lens::new(form.of_keys()));
            let first = self.parser.peek().ok()?;
            sum = sum.plus(key.member(name, self.value(first, inner, levels)?));
            self.names.push(name);
            next = self.parser.next_key().ok()?;
        }
        for (field, _) in form.fields() {
            let name = key.scalar(Scalar::Text(field.as_bytes()));
            if !self.names[outer_names..].contains(&name) {
                sum = sum.plus(key.member(name, key.scalar(Scalar::Null)));
                self.names.push(name);
            }
        }
        let is_plain = !repeats_a_key(&mut self.names[outer_names..]);
        self.names.truncate(outer_names);
        is_plain.then(|| key.object(sum))
    }
}

#[inline(always)]
fn text(key: &Key, text: &str, lens: Lens) -> Term {
    match Glance::new(lens).text(text.as_bytes()) {
        Some(scalar) => key.scalar(scalar),
        None => key.value(&lens.inner_value(Cell::Text(text.into())), lens.form),
    }
}

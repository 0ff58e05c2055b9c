//! How deep a footer's schema is. The decoder recurses on it with no limit, so it must not see one
//! that would overflow the stack.
//!
//! A footer is compact Thrift. It starts with a version and the schema, which is a tree written
//! as a list of nodes, each with its number of children.

use diffgate_engine::MOST_LEVELS;

use super::thrift::{BINARY, INTEGERS, LIST, STRUCT, Thrift};

/// The root, and two groups for each list.
const MOST_GROUPS: usize = 1 + 2 * MOST_LEVELS;

/// `None` if the footer does not start as one must.
pub(super) fn is_within_the_limit(footer: &[u8]) -> Option<bool> {
    const SCHEMA: u64 = 2;
    let mut thrift = Thrift(footer);
    let mut field = thrift.field(0)?;
    if let (1, kind) = field {
        thrift.skip(Some(kind).filter(|it| INTEGERS.contains(it))?, 0)?;
        field = thrift.field(1)?;
    }
    (field == (SCHEMA, LIST)).then_some(())?;

    // For each group that is open, its children that are still to come.
    let mut open: Vec<u64> = Vec::new();
    for _ in 0..thrift.list_length()? {
        while open.pop_if(|left| *left == 0).is_some() {}
        open.last_mut().into_iter().for_each(|left| *left -= 1);
        open.extend(Some(thrift.children_of_a_node()?).filter(|&children| children > 0));
        if open.len() > MOST_GROUPS {
            return Some(false);
        }
    }
    Some(true)
}

impl Thrift<'_> {
    /// The decoder reads a field by its number alone, so here its type must be the right one.
    fn children_of_a_node(&mut self) -> Option<u64> {
        let (mut children, mut last) = (0, 0);
        while let (number @ 1.., kind) = self.field(last)? {
            match (number, kind) {
                (5, _) if INTEGERS.contains(&kind) => children = self.varint()? / 2,
                (1..=3 | 6..=9, _) if INTEGERS.contains(&kind) => self.skip(kind, 0)?,
                (4, BINARY) | (10, STRUCT) | (11.., _) => self.skip(kind, 8)?,
                _ => return None,
            }
            last = number;
        }
        Some(children)
    }
}

//! Which of the two tables something belongs to.

use std::fmt;
use std::ops::{Index, IndexMut};

/// It indexes arrays of two, which hold side A's item and then side B's.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum SideId {
    /// The earlier or expected one.
    A,
    B,
}

impl SideId {
    pub fn other(self) -> SideId {
        match self {
            SideId::A => SideId::B,
            SideId::B => SideId::A,
        }
    }
}

/// As messages name it: `side A`.
impl fmt::Display for SideId {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "side {self:?}")
    }
}

impl From<SideId> for usize {
    fn from(side: SideId) -> usize {
        side as usize
    }
}

impl<T> Index<SideId> for [T; 2] {
    type Output = T;

    #[inline(always)]
    fn index(&self, side: SideId) -> &T {
        &self[side as usize]
    }
}

impl<T> IndexMut<SideId> for [T; 2] {
    #[inline(always)]
    fn index_mut(&mut self, side: SideId) -> &mut T {
        &mut self[side as usize]
    }
}

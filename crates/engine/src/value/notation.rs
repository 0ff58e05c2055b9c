//! Day order and decimal mark: what a cell cannot always say of itself, but its column can.

use bitflags::bitflags;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum DecimalMark {
    Point,
    Comma,
}

/// How to read `03/04/2026` and `1,234`. Where it is not known, such cells stay text.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Notation {
    pub day_first: Option<bool>,
    pub decimal: Option<DecimalMark>,
}

impl Notation {
    /// Fills the gaps from `other`.
    pub fn or(self, other: Notation) -> Notation {
        Notation {
            day_first: self.day_first.or(other.day_first),
            decimal: self.decimal.or(other.decimal),
        }
    }
}

bitflags! {
    /// What some cells have shown about how they are written.
    #[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
    pub(crate) struct Evidence: u8 {
        /// `25/04/2026`
        const DAY_FIRST = 1;
        /// `04/25/2026`
        const MONTH_FIRST = 1 << 1;
        /// `03/04/2026`
        const EITHER_ORDER = 1 << 2;
        /// `1.5` or `1,234,567`
        const POINT = 1 << 3;
        /// `1,5` or `1.234.567`
        const COMMA = 1 << 4;
        /// `1,234`
        const EITHER_MARK = 1 << 5;
        /// `1.234`, whose point is a decimal point unless its column says otherwise.
        const LIKELY_POINT = 1 << 6;
        /// A value that is not a plain integer or an ISO date, and so may be one of those respelled.
        const VARIED_SPELLING = 1 << 7;
    }
}

impl Evidence {
    /// Cells that contradict each other show nothing.
    pub fn notation(self) -> Notation {
        let alone = |this, that| self & (this | that) == this;
        let day_first = match self {
            _ if alone(Evidence::DAY_FIRST, Evidence::MONTH_FIRST) => Some(true),
            _ if alone(Evidence::MONTH_FIRST, Evidence::DAY_FIRST) => Some(false),
            _ => None,
        };
        let decimal = match self {
            _ if alone(Evidence::POINT, Evidence::COMMA) => Some(DecimalMark::Point),
            _ if alone(Evidence::COMMA, Evidence::POINT) => Some(DecimalMark::Comma),
            _ => None,
        };
        Notation { day_first, decimal }
    }

    pub fn has_only_likely_points(self) -> bool {
        self.intersects(Evidence::LIKELY_POINT)
            && !self.intersects(Evidence::POINT | Evidence::COMMA | Evidence::EITHER_MARK)
    }

    /// Whether the rest of the column could change how these cells, or others, are read.
    pub fn hints_at_a_notation(self) -> bool {
        self.intersects(!(Evidence::POINT | Evidence::VARIED_SPELLING))
    }

    /// The `read` option that would settle cells which `notation` leaves open.
    pub fn open_question(self, notation: Notation) -> Option<&'static str> {
        if self.intersects(Evidence::EITHER_ORDER) && notation.day_first.is_none() {
            Some("has dates like 03/04/2026 and none that shows the order. Set `read.day_first`")
        } else if self.intersects(Evidence::EITHER_MARK) && notation.decimal.is_none() {
            Some("has numbers like 1,234 and none that shows the decimal mark. Set `read.decimal`")
        } else {
            None
        }
    }
}

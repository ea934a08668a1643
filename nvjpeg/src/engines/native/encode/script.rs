//! The scans of a file, and the Huffman tables that each takes.

use super::abi::SEQUENTIAL_TABLES;
use crate::EncodeOptions;
use crate::syntax::write::Selection;

/// How a file's coefficients are coded. Each way has its own kernels.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Coding {
    /// One scan, with the standard tables.
    Standard,
    /// One scan, with tables that are fitted to it.
    Fitted,
    Progressive,
}

const fn dc(high_bit: u8, low_bit: u8) -> Selection {
    Selection { component: None, first: 0, last: 0, high_bit, low_bit }
}

const fn ac(component: usize, (first, last): (u8, u8), high_bit: u8, low_bit: u8) -> Selection {
    Selection { component: Some(component), first, last, high_bit, low_bit }
}

/// The scans that libjpeg writes by default. A gray file has those of them that apply.
const PROGRESSION: [Selection; 10] = [
    dc(0, 1),
    ac(0, (1, 5), 0, 2),
    ac(2, (1, 63), 0, 1),
    ac(1, (1, 63), 0, 1),
    ac(0, (6, 63), 0, 2),
    ac(0, (1, 63), 2, 1),
    dc(1, 0),
    ac(2, (1, 63), 1, 0),
    ac(1, (1, 63), 1, 0),
    ac(0, (1, 63), 1, 0),
];

impl Coding {
    pub const ALL: [Self; 3] = [Self::Standard, Self::Fitted, Self::Progressive];

    pub fn of(options: &EncodeOptions) -> Self {
        match options {
            EncodeOptions { progressive: true, .. } => Self::Progressive,
            EncodeOptions { optimize: true, .. } => Self::Fitted,
            _ => Self::Standard,
        }
    }

    pub fn scans(self, components: usize) -> impl Iterator<Item = Selection> {
        let all: &[Selection] =
            if self == Self::Progressive { &PROGRESSION } else { &[Selection::EVERYTHING] };
        all.iter().copied().filter(move |scan| scan.component.is_none_or(|only| only < components))
    }
}

/// How many tables a scan has room for. A gray picture leaves chroma's empty.
pub(super) fn table_count(scan: Selection) -> u32 {
    match scan {
        Selection { first: 1.., .. } => 1,
        Selection { last: 1.., .. } => SEQUENTIAL_TABLES,
        Selection { high_bit: 0, .. } => 2,
        _ => 0,
    }
}

/// Which of a scan's tables are a component's DC and AC table.
pub(super) fn table_indices(scan: Selection, component: usize) -> [Option<usize>; 2] {
    let id = component.min(1);
    match scan {
        Selection { first: 1.., .. } => [None, Some(0)],
        Selection { last: 1.., .. } => [Some(id), Some(2 + id)],
        Selection { high_bit: 0, .. } => [Some(id), None],
        _ => [None, None],
    }
}

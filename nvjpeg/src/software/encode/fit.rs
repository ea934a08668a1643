//! Huffman tables that are fitted to their symbols (ITU-T T.81, annex K.2). Ties are broken as in
//! libjpeg, and as in `fit.cu`.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::syntax::huffman::HuffmanTable;

const LONGEST_CODE: usize = 16;
/// No symbol has this number. It takes the code of all ones, which a file must not use.
const RESERVED: usize = 256;

/// A table as a file defines it.
pub(super) struct Fitted(Vec<u8>);

impl Fitted {
    /// With no counts, it has no codes.
    pub fn to(counts: &[u64; 256]) -> Self {
        let mut leaves = depths(counts);
        let mut lengths = [0; RESERVED + 1];
        leaves.iter().for_each(|&(depth, _)| lengths[depth] += 1);
        limit(&mut lengths);
        leaves.sort_unstable();
        let symbols = leaves.iter().filter_map(|&(_, symbol)| u8::try_from(symbol).ok());
        Self(lengths[1..=LONGEST_CODE].iter().map(|&count| count as u8).chain(symbols).collect())
    }

    pub fn table(&self) -> HuffmanTable<'_> {
        HuffmanTable::split(&self.0).map_or(HuffmanTable::UNUSED, |(table, _)| table)
    }
}

/// Each symbol that occurs, after its depth in Huffman's tree (figure K.1).
fn depths(counts: &[u64; 256]) -> Vec<(usize, usize)> {
    let occurring = counts.iter().copied().zip(0..).filter(|&(count, _)| count > 0);
    let (counts, symbols): (Vec<u64>, Vec<usize>) = occurring.chain([(1, RESERVED)]).unzip();
    // A tree goes by one of its leaves. Of two that are as rare, the later comes first.
    let mut trees = BinaryHeap::from_iter(counts.into_iter().map(Reverse).zip(0..));
    let mut roots = Vec::from_iter(0..symbols.len());
    let mut depths = vec![0; symbols.len()];
    while let (Some((Reverse(least), root)), Some((Reverse(second), other))) =
        (trees.pop(), trees.pop())
    {
        for (own, depth) in roots.iter_mut().zip(&mut depths) {
            if *own == root || *own == other {
                *own = root;
                *depth += 1;
            }
        }
        trees.push((Reverse(least + second), root));
    }
    depths.into_iter().zip(symbols).collect()
}

/// Moves codes up until none is too long, and drops the reserved one (figure K.3). `lengths` has the
/// number of codes of each length.
fn limit(lengths: &mut [usize]) {
    for length in (LONGEST_CODE + 1..lengths.len()).rev() {
        while lengths[length] > 0 {
            let shorter = lengths[..length - 1].iter().rposition(|&count| count > 0).unwrap_or(0);
            lengths[length] -= 2;
            lengths[length - 1] += 1;
            lengths[shorter + 1] += 2;
            lengths[shorter] -= 1;
        }
    }
    if let Some(longest) = lengths.iter_mut().rfind(|count| **count > 0) {
        *longest -= 1;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_deepest_tree_still_gives_every_symbol_a_short_code() {
        let mut counts = [0; 256];
        (0..50).for_each(|symbol| counts[symbol] = 1 << symbol);
        let fitted = Fitted::to(&counts);
        assert!(fitted.table().is_regular(15));
        let codes = Vec::from_iter(fitted.table().codes().map(|code| (code.symbol, code.length)));
        assert_eq!((codes.len(), codes[0], codes[49]), (50, (49, 1), (0, 16)));
        assert_eq!(Fitted::to(&[0; 256]).table(), HuffmanTable::UNUSED);
    }
}

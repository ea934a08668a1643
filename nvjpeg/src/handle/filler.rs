//! Keeps one picture from showing through the next.
//!
//! The hardware stops where a scan's data ends, and the rest of its output is then whatever it
//! decoded before. So every restart interval is followed by filler, enough to finish all its blocks
//! from wherever the real data leaves the decoder. A whole file never reads it.

use smallvec::SmallVec;

use crate::syntax::entropy::{Intervals, restart_code};
use crate::syntax::frame::Frame;
use crate::syntax::huffman::HuffmanTable;
use crate::syntax::scan::Scan;

/// Bits for a block, on average: filler that takes more is not worth sending, and for filler that
/// takes less, a better one is not worth seeking.
const MAX_BITS_PER_BLOCK: usize = 320;
const GOOD_BITS_PER_BLOCK: usize = 14;
/// The longest code and value, in which the real data may end.
const MAX_SYMBOL_BITS: usize = 32;
const MAX_PERIOD: usize = 24;

/// For each position in a pattern, the bits that something takes from there.
type ByPhase = [usize; MAX_PERIOD];

/// Some bits, which are repeated.
#[derive(Clone, Copy, Debug, Default)]
struct Pattern {
    bits: u64,
    period: usize,
}

impl Pattern {
    /// The code for symbol 0: no DC difference, or the end of a block. Empty if there is none.
    fn zero_of(table: HuffmanTable<'_>) -> Self {
        let code = table.codes().find(|code| code.symbol == 0);
        code.map_or_else(Self::default, |code| Self {
            bits: code.bits.into(),
            period: code.length as usize,
        })
    }

    fn then(self, next: Self) -> Self {
        Self { bits: self.bits << next.period | next.bits, period: self.period + next.period }
    }

    /// The first 64 bits.
    fn repeated(self) -> u64 {
        (0..64).step_by(self.period).fold(0, |all, at| all | self.bits << (64 - self.period) >> at)
    }

    /// The bytes, until they repeat.
    fn bytes(self) -> impl Iterator<Item = u8> {
        let repeated = self.repeated();
        (0..self.period).map(move |index| (repeated << (8 * index % self.period) >> 56) as u8)
    }

    /// The bits for a DC symbol, and for all the AC symbols after it. `None` if there is an invalid
    /// code or a block overruns, where decoders differ, or if a block takes more than `limit`.
    fn block_bits(self, [dc, ac]: [HuffmanTable<'_>; 2], limit: usize) -> Option<[ByPhase; 2]> {
        let repeated = self.repeated();
        let symbol = |table: HuffmanTable<'_>, phase: usize| {
            let (length, symbol) = table.decode((repeated << phase >> 48) as u16)?;
            let length = length + u32::from(symbol & 15);
            Some((length as usize, symbol, ((phase as u32 + length) % self.period as u32) as usize))
        };
        let (mut bits, mut symbols) = ([[0; MAX_PERIOD]; 2], [None; MAX_PERIOD]);
        for phase in 0..self.period {
            let (mut k, mut at) = (1, phase);
            while k < 64 {
                symbols[at] = symbols[at].or_else(|| symbol(ac, at));
                let (length, symbol, next) = symbols[at]?;
                (bits[1][phase], at) =
                    (Some(bits[1][phase] + length).filter(|&bits| bits <= limit)?, next);
                k = match symbol {
                    0 => 64,
                    _ if symbol & 15 == 0 && symbol != 0xF0 => return None,
                    _ => Some(k + usize::from(symbol >> 4) + 1).filter(|&k| k <= 64)?,
                };
            }
            bits[0][phase] = symbol(dc, phase)?.0;
        }
        Some(bits)
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Filler {
    pattern: Pattern,
    /// The most bits for the MCU in which the real data ends, for any later one, and for one in the
    /// long run, by when the phases go round in a cycle.
    broken_mcu: usize,
    worst_mcu: usize,
    steady_mcu: usize,
}

impl Filler {
    /// A pattern that finishes the scan's MCUs in few bits, under its own tables and from any phase.
    /// Those made of the codes for an empty block, and some zeros, tend to.
    pub fn choose(scan: &Scan<'_>, frame: &Frame) -> Option<Self> {
        let parts = scan.mcu_parts(frame);
        let [luma_dc, luma_end] = scan.parts.first()?.tables.map(Pattern::zero_of);
        let [chroma_dc, chroma_end] = scan.parts.last()?.tables.map(Pattern::zero_of);
        let stems = [
            luma_end,
            luma_end.then(chroma_end),
            chroma_end.then(luma_end),
            luma_dc.then(luma_end),
            luma_end.then(chroma_dc).then(chroma_end),
        ];
        let patterns = stems
            .into_iter()
            .flat_map(|stem| (0..9).map(move |period| stem.then(Pattern { bits: 0, period })));

        let (mcus, most) = (scan.intervals(frame).0, MAX_BITS_PER_BLOCK * parts.len());
        let (mut best, mut least) = (None, usize::MAX);
        for pattern in patterns
            .chain([Pattern { bits: 0, period: 1 }])
            .filter(|pattern| (1..=MAX_PERIOD).contains(&pattern.period))
        {
            let Some(filler) = Self::with_pattern(pattern, scan, &parts, least.min(most)) else {
                continue;
            };
            // In short restart intervals, the first MCUs count for more than the long run does.
            let bits_per_mcu = 8 * filler.len(mcus) / mcus;
            if filler.steady_mcu < most && bits_per_mcu < least {
                (best, least) = (Some(filler), bits_per_mcu);
            }
            if least <= GOOD_BITS_PER_BLOCK * parts.len() {
                break;
            }
        }
        best
    }

    fn with_pattern(
        pattern: Pattern,
        scan: &Scan<'_>,
        parts: &[usize],
        limit: usize,
    ) -> Option<Self> {
        let mut blocks: SmallVec<[[ByPhase; 2]; 3]> = SmallVec::new();
        for (index, part) in scan.parts.iter().enumerate() {
            let twin =
                scan.parts[..index].iter().position(|earlier| earlier.table_ids == part.table_ids);
            blocks.push(
                twin.map(|twin| blocks[twin]).or_else(|| pattern.block_bits(part.tables, limit))?,
            );
        }
        let (period, steps) = (pattern.period, || parts.iter().flat_map(|&part| &blocks[part]));
        let phase = |at: usize| (at as u32 % period as u32) as usize;
        let mcu: SmallVec<ByPhase> = (0..period)
            .map(|start| steps().fold(start, |at, bits| at + bits[phase(at)]) - start)
            .collect();
        let cycle_mean = |start: usize| {
            let ends =
                std::iter::successors(Some(start + mcu[start]), |&at| Some(at + mcu[phase(at)]));
            let (mcus, end) = (1..=period).zip(ends).find(|&(_, at)| phase(at) == start)?;
            Some((end - start).div_ceil(mcus))
        };
        // 0xFF would start a marker.
        pattern.bytes().all(|byte| byte != 0xFF).then_some(Self {
            pattern,
            broken_mcu: MAX_SYMBOL_BITS
                + steps().filter_map(|bits| bits.iter().max()).sum::<usize>(),
            worst_mcu: *mcu.iter().max()?,
            steady_mcu: (0..period).filter_map(cycle_mean).max()?,
        })
    }

    /// The bytes that finish an interval of `mcus`. At most one MCU for each phase falls outside
    /// whole cycles.
    fn len(&self, mcus: usize) -> usize {
        let early = (mcus - 1).min(self.pattern.period);
        (self.broken_mcu + early * self.worst_mcu + (mcus - 1 - early) * self.steady_mcu)
            .div_ceil(8)
            + 1
    }

    /// The most bytes that [`write`](Self::write) appends.
    pub fn written_len(&self, scan: &Scan<'_>, frame: &Frame) -> usize {
        let (mcus, count) = scan.intervals(frame);
        scan.data.len() + count * self.len(mcus)
    }

    /// Appends the data of `scan`, which must be regular, with filler after each interval.
    pub fn write(&self, scan: &Scan<'_>, frame: &Frame, out: &mut Vec<u8>) {
        let (mcus, count) = scan.intervals(frame);
        let len = self.len(mcus);
        let bytes = Vec::from_iter(self.pattern.bytes())
            .repeat(len.min(4096).div_ceil(self.pattern.period));
        let append = |data: &[u8], out: &mut Vec<u8>| {
            out.extend_from_slice(data);
            (0..len)
                .step_by(bytes.len())
                .for_each(|done| out.extend_from_slice(&bytes[..bytes.len().min(len - done)]));
        };
        if count == 1 {
            return append(scan.data, out);
        }
        for (index, data) in Intervals::new(scan.data).enumerate() {
            if index > 0 {
                out.extend([0xFF, restart_code(index - 1)]);
            }
            append(data, out);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    use crate::syntax::write::rewrite_with;
    use crate::testing::{noise_jpeg, source};
    use crate::{EncodeOptions, Subsampling, software};

    /// The hardware would leak where a scan runs out.
    #[test]
    fn no_cut_lets_the_data_run_out() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut checked = 0;
        for round in 0..300 {
            let subsampling = [Subsampling::S444, Subsampling::S422, Subsampling::S420][round % 3];
            let options = EncodeOptions::new()
                .quality(random.u8(5..=100))
                .subsampling(subsampling)
                .optimize(round % 4 > 0);
            let whole =
                source(noise_jpeg(random.u32(1..200), random.u32(1..100), &options, round as u64));
            let mut structure = whole.regular_structure().unwrap();
            let Some(filler) = Filler::choose(&structure.scans[0], whole.frame()) else { continue };
            let data = structure.scans[0].data;
            let cut = &data[..random.usize(..data.len())];
            structure.scans[0].data = cut.strip_suffix(&[0xFF]).unwrap_or(cut);

            let mut file = Vec::new();
            rewrite_with(&structure, whole.info.color_space(), &mut file, |scan, out| {
                filler.write(scan, whole.frame(), out)
            })
            .unwrap();
            // One more byte is left unread only if the data before it was enough.
            file.insert(file.len() - 2, 0);
            assert!(software::leaves_bytes_unread(&source(file)), "round {round}: {filler:?}");
            checked += 1;
        }
        assert!(checked > 200, "only {checked} files had a filler");
    }

    #[test]
    fn the_standard_tables_need_little() {
        let file = source(noise_jpeg(1024, 512, &EncodeOptions::new(), 0));
        let mut scan = file.structure().unwrap().scans.remove(0);
        for (interval, most_bytes) in [(2048, 2048 * 86 / 8), (4, 100)] {
            scan.restart_interval = interval;
            let filler = Filler::choose(&scan, file.frame()).unwrap();
            assert!(filler.len(interval.into()) <= most_bytes, "{filler:?}");
        }
    }
}

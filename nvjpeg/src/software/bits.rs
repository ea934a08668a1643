//! Bits and Huffman codes of unstuffed data.

use std::hint::select_unpredictable;

use super::walk::{Mcus, Unstuffed};
use super::{Findings, SURPLUS};
use crate::syntax::huffman::HuffmanTable;

const LOOKUP_BITS: u32 = 11;

pub(super) struct Codes<'a> {
    /// The [`entry`](Self::entry) of each short code, or 0 for a longer one.
    lookup: [u16; 1 << LOOKUP_BITS],
    table: HuffmanTable<'a>,
    max_size: u8,
}

impl<'a> Codes<'a> {
    /// `table` must have been validated. A symbol's low half counts the bits of the value after it,
    /// up to `max_size`.
    pub fn new(table: HuffmanTable<'a>, max_size: u8) -> Self {
        let mut codes = Self { lookup: [0; 1 << LOOKUP_BITS], table, max_size };
        for code in table.codes().take_while(|code| code.length <= LOOKUP_BITS) {
            let (span, entry) =
                (1 << (LOOKUP_BITS - code.length), codes.entry(code.length, code.symbol));
            codes.lookup[code.bits as usize * span..][..span].fill(entry);
        }
        codes
    }

    /// The symbol, above the bits of its code and value together.
    fn entry(&self, length: u32, symbol: u8) -> u16 {
        u16::from(symbol) << 8 | (length as u16 + u16::from((symbol & 15).min(self.max_size)))
    }

    #[cold]
    fn long_entry(&self, window: u16) -> Option<u16> {
        self.table.decode(window).map(|(length, symbol)| self.entry(length, symbol))
    }
}

/// Past the end of the data come zeros.
pub(super) struct Bits<'a> {
    padded: &'a [u8],
    next: usize,
    /// The next `count` bits, at the top. After a refill all 64 are right, so there are always
    /// enough for a lookup.
    buffer: u64,
    count: u32,
    damage: Option<&'static str>,
}

impl<'a> Bits<'a> {
    /// Calls `unit` for each data unit of `mcus`, with the bits of `data`.
    #[inline(always)]
    pub fn decode(
        data: Unstuffed<'a>,
        mcus: &mut Mcus<'_>,
        findings: &mut Findings,
        mut unit: impl FnMut(&mut Self, usize, usize),
    ) {
        let mut bits = Self::new(data);
        while bits.goes_on()
            && mcus.next(
                #[inline(always)]
                |part, number| unit(&mut bits, part, number),
            )
        {}
        bits.report(data, findings);
    }

    #[inline(always)]
    pub fn new(data: Unstuffed<'a>) -> Self {
        let mut bits = Self { padded: data.padded(), next: 0, buffer: 0, count: 0, damage: None };
        bits.refill();
        bits
    }

    /// As in libjpeg, the MCUs after the one in which the data runs out are left as they are.
    #[inline(always)]
    pub fn goes_on(&self) -> bool {
        self.len() > 0 && self.unread() >= 0
    }

    #[inline(always)]
    pub fn report(self, data: Unstuffed<'_>, findings: &mut Findings) {
        findings.short |= !self.goes_on();
        findings.damage = findings.damage.or(self.damage);
        if self.unread() < 8 {
            return;
        }
        let used = self.len() - self.unread() as usize / 8;
        findings.short |= data.ends_in_padding(used);
        findings.has_stray_bytes = true;
        if data.has_surplus(used) {
            findings.damage.get_or_insert(SURPLUS);
        }
    }

    /// What is made of the zeros after the data is no damage: the data is only short.
    #[inline(always)]
    pub fn note_damage(&mut self, sign: &'static str) {
        if self.unread() >= 0 {
            self.damage = Some(sign);
        }
    }

    #[inline(always)]
    fn len(&self) -> usize {
        self.padded.len() - Unstuffed::PADDING
    }

    #[inline(always)]
    fn unread(&self) -> isize {
        (self.len() as isize - self.next as isize) * 8 + self.count as isize
    }

    /// Makes at least 56 bits ready.
    #[inline(always)]
    fn refill(&mut self) {
        let word =
            self.padded[self.next.min(self.len())..].first_chunk().copied().unwrap_or_default();
        self.buffer |= u64::from_be_bytes(word) >> self.count;
        self.next += (self.count ^ 63) as usize / 8;
        self.count |= 56;
    }

    /// Up to 14 bits after a symbol without a value.
    #[inline(always)]
    pub fn take(&mut self, count: u32) -> u64 {
        let bits = self.buffer >> 1 >> (63 - count);
        self.buffer <<= count;
        self.count -= count;
        bits
    }

    /// Any number of bits up to 63.
    #[inline(always)]
    pub fn take_many(&mut self, count: u32) -> u64 {
        if count + LOOKUP_BITS <= self.count {
            return self.take(count);
        }
        self.refill();
        let high = self.take(count / 2);
        self.refill();
        high << count.div_ceil(2) | self.take(count.div_ceil(2))
    }

    /// The next symbol, and the signed value after it.
    #[inline(always)]
    pub fn symbol(&mut self, codes: &Codes<'_>) -> (u32, i32) {
        signed(self.coded(codes))
    }

    /// As [`symbol`](Self::symbol), straight after it. One refill has bits enough for two.
    #[inline(always)]
    pub fn second_symbol(&mut self, codes: &Codes<'_>) -> (u32, i32) {
        signed(self.consume(self.look_up(codes), codes))
    }

    /// The next symbol, and a word that ends with its value's bits. An invalid code counts as 0.
    #[inline(always)]
    pub fn coded(&mut self, codes: &Codes<'_>) -> (u32, u32) {
        // The lookup does not wait for the refill, so the processor does both at once.
        let entry = self.look_up(codes);
        self.refill();
        self.consume(entry, codes)
    }

    #[inline(always)]
    fn look_up(&self, codes: &Codes<'_>) -> u32 {
        codes.lookup[(self.buffer >> (64 - LOOKUP_BITS)) as usize].into()
    }

    /// A short code and its value take at most 26 bits. A long one refills for itself.
    #[inline(always)]
    fn consume(&mut self, entry: u32, codes: &Codes<'_>) -> (u32, u32) {
        if entry != 0 {
            return self.take_entry(entry);
        }
        self.refill();
        let entry = codes.long_entry((self.buffer >> 48) as u16);
        if entry.is_none() {
            self.note_damage("a scan holds an invalid Huffman code");
        }
        let coded = self.take_entry(entry.map_or(17, u32::from));
        self.refill();
        coded
    }

    #[inline(always)]
    fn take_entry(&mut self, entry: u32) -> (u32, u32) {
        let bits = self.buffer.wrapping_shr(entry.wrapping_neg());
        self.buffer = self.buffer.wrapping_shl(entry);
        self.count -= entry & 255;
        (entry >> 8, bits as u32)
    }
}

/// A value whose first bit is 0 is negative.
#[inline(always)]
fn signed((symbol, bits): (u32, u32)) -> (u32, i32) {
    let all = (1 << (symbol & 15)) - 1;
    let bits = bits as i32 & all;
    (symbol, select_unpredictable(2 * bits > all, bits, bits - all))
}

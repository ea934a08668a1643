//! Huffman tables as a file defines them.

use crate::{Error, Result};

/// The tables of ITU-T T.81, annex K.3, which motion JPEG leaves out: DC then AC, luma then chroma.
const STANDARD: [[&[u8]; 2]; 2] = [
    [
        b"\x00\x01\x05\x01\x01\x01\x01\x01\x01\x00\x00\x00\x00\x00\x00\x00\x00\x01\x02\x03\x04\x05\
        \x06\x07\x08\x09\x0a\x0b",
        b"\x00\x03\x01\x01\x01\x01\x01\x01\x01\x01\x01\x00\x00\x00\x00\x00\x00\x01\x02\x03\x04\x05\
        \x06\x07\x08\x09\x0a\x0b",
    ],
    [
        b"\x00\x02\x01\x03\x03\x02\x04\x03\x05\x05\x04\x04\x00\x00\x01\x7d\x01\x02\x03\x00\x04\x11\
        \x05\x12\x21\x31\x41\x06\x13\x51\x61\x07\x22\x71\x14\x32\x81\x91\xa1\x08\x23\x42\xb1\xc1\
        \x15\x52\xd1\xf0\x24\x33\x62\x72\x82\x09\x0a\x16\x17\x18\x19\x1a\x25\x26\x27\x28\x29\x2a\
        \x34\x35\x36\x37\x38\x39\x3a\x43\x44\x45\x46\x47\x48\x49\x4a\x53\x54\x55\x56\x57\x58\x59\
        \x5a\x63\x64\x65\x66\x67\x68\x69\x6a\x73\x74\x75\x76\x77\x78\x79\x7a\x83\x84\x85\x86\x87\
        \x88\x89\x8a\x92\x93\x94\x95\x96\x97\x98\x99\x9a\xa2\xa3\xa4\xa5\xa6\xa7\xa8\xa9\xaa\xb2\
        \xb3\xb4\xb5\xb6\xb7\xb8\xb9\xba\xc2\xc3\xc4\xc5\xc6\xc7\xc8\xc9\xca\xd2\xd3\xd4\xd5\xd6\
        \xd7\xd8\xd9\xda\xe1\xe2\xe3\xe4\xe5\xe6\xe7\xe8\xe9\xea\xf1\xf2\xf3\xf4\xf5\xf6\xf7\xf8\
        \xf9\xfa",
        b"\x00\x02\x01\x02\x04\x04\x03\x04\x07\x05\x04\x04\x00\x01\x02\x77\x00\x01\x02\x03\x11\x04\
        \x05\x21\x31\x06\x12\x41\x51\x07\x61\x71\x13\x22\x32\x81\x08\x14\x42\x91\xa1\xb1\xc1\x09\
        \x23\x33\x52\xf0\x15\x62\x72\xd1\x0a\x16\x24\x34\xe1\x25\xf1\x17\x18\x19\x1a\x26\x27\x28\
        \x29\x2a\x35\x36\x37\x38\x39\x3a\x43\x44\x45\x46\x47\x48\x49\x4a\x53\x54\x55\x56\x57\x58\
        \x59\x5a\x63\x64\x65\x66\x67\x68\x69\x6a\x73\x74\x75\x76\x77\x78\x79\x7a\x82\x83\x84\x85\
        \x86\x87\x88\x89\x8a\x92\x93\x94\x95\x96\x97\x98\x99\x9a\xa2\xa3\xa4\xa5\xa6\xa7\xa8\xa9\
        \xaa\xb2\xb3\xb4\xb5\xb6\xb7\xb8\xb9\xba\xc2\xc3\xc4\xc5\xc6\xc7\xc8\xc9\xca\xd2\xd3\xd4\
        \xd5\xd6\xd7\xd8\xd9\xda\xe2\xe3\xe4\xe5\xe6\xe7\xe8\xe9\xea\xf2\xf3\xf4\xf5\xf6\xf7\xf8\
        \xf9\xfa",
    ],
];

pub(crate) struct Code {
    pub bits: u32,
    pub length: u32,
    pub symbol: u8,
}

/// The number of codes of each length from 1 to 16, then their symbols.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct HuffmanTable<'a>(&'a [u8]);

impl<'a> HuffmanTable<'a> {
    /// Stands in for a table that a scan does not use.
    pub const UNUSED: Self = Self(&[0; 16]);

    /// `class` is 0 for DC and 1 for AC.
    pub fn standard(class: usize, id: usize) -> Option<Self> {
        STANDARD[class].get(id).map(|bytes| Self(bytes))
    }

    /// Splits one table off the front of `bytes`.
    pub fn split(bytes: &'a [u8]) -> Option<(Self, &'a [u8])> {
        let symbols: usize = bytes.get(..16)?.iter().map(|&count| usize::from(count)).sum();
        let (table, rest) = bytes.split_at_checked(16 + symbols).filter(|_| symbols <= 256)?;
        Some((Self(table), rest))
    }

    pub fn bytes(self) -> &'a [u8] {
        self.0
    }

    /// Checks that the lengths make a prefix code, and that no symbol is above `max_symbol`.
    pub fn validate(self, max_symbol: u8) -> Result<Self> {
        if self.code_space() > 1 << 16 {
            return Err(Error::malformed("a Huffman table has more codes than its lengths allow"));
        }
        if max_symbol < u8::MAX && self.0[16..].iter().any(|&symbol| symbol > max_symbol) {
            return Err(Error::malformed("a Huffman table has a symbol that is out of range"));
        }
        Ok(self)
    }

    /// How many of the 65,536 runs of 16 bits start with a code.
    fn code_space(self) -> u32 {
        (0..16).map(|index| u32::from(self.0[index]) << (15 - index)).sum()
    }

    /// How many runs of `bits` bits are the start of a longer code.
    pub fn prefixes_beyond(self, bits: u32) -> usize {
        let space: u32 =
            (bits..16).map(|index| u32::from(self.0[index as usize]) << (15 - index)).sum();
        space.div_ceil(1 << (16 - bits)) as usize
    }

    /// Whether it has codes, none of them all ones, and none for a value of more than `max_bits`.
    pub fn is_regular(self, max_bits: u8) -> bool {
        (1..1 << 16).contains(&self.code_space())
            && self.0[16..].iter().all(|symbol| symbol & 15 <= max_bits)
    }

    /// The length and symbol of the code that `window` starts with.
    pub fn decode(self, window: u16) -> Option<(u32, u8)> {
        let (mut first_code, mut first_symbol) = (0, 16);
        for (length, &count) in (1..=16).zip(self.0) {
            let index = usize::from(window >> (16 - length)) - first_code;
            if index < count.into() {
                return Some((length, self.0[first_symbol + index]));
            }
            first_code = (first_code + usize::from(count)) << 1;
            first_symbol += usize::from(count);
        }
        None
    }

    /// The codes of a table that has been validated, from the lowest up.
    pub fn codes(self) -> impl Iterator<Item = Code> + 'a {
        let lengths = (1..=16)
            .zip(self.0)
            .flat_map(|(length, &count)| std::iter::repeat_n(length, count.into()));
        lengths.zip(&self.0[16..]).scan(0, |window: &mut u32, (length, &symbol)| {
            let bits = *window >> (16 - length);
            *window += 1 << (16 - length);
            Some(Code { bits, length, symbol })
        })
    }
}

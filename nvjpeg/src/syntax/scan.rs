//! Scan headers, and the tables that are in force for each.

use smallvec::SmallVec;

use super::frame::Frame;
use super::huffman::HuffmanTable;
use super::marker::{self, Segments};
use crate::{Error, Process, Result};

/// 64 divisors in zigzag order, of one or two bytes each.
#[derive(Clone, Copy)]
pub(crate) struct QuantizationTable<'a>(pub(super) &'a [u8]);

impl QuantizationTable<'_> {
    pub fn values(self) -> [u16; 64] {
        match self.0.len() {
            64 => std::array::from_fn(|k| self.0[k].into()),
            _ => std::array::from_fn(|k| u16::from_be_bytes([self.0[2 * k], self.0[2 * k + 1]])),
        }
    }
}

/// One component of a scan.
#[derive(Clone, Copy)]
pub(crate) struct Part<'a> {
    /// Its index in the frame.
    pub component: usize,
    /// DC, then AC.
    pub table_ids: [usize; 2],
    pub tables: [HuffmanTable<'a>; 2],
    /// The conditioning of arithmetic coding, for DC and AC.
    pub conditioning: [u8; 2],
    /// Absent only in lossless files.
    pub quantization: Option<QuantizationTable<'a>>,
}

pub(crate) struct Scan<'a> {
    pub parts: SmallVec<[Part<'a>; 4]>,
    /// The band of coefficients. In a lossless file, `first` is the predictor.
    pub first: u8,
    pub last: u8,
    /// The bit that the previous scan of this band ended at, or 0; and the bit that this one ends at.
    pub high_bit: u8,
    pub low_bit: u8,
    /// 0 if there are no restart markers.
    pub restart_interval: u16,
    /// From the scan's first byte: to the end of the file, until its own end has been found.
    pub data: &'a [u8],
}

impl Scan<'_> {
    /// Its MCUs across and down. A lone component's MCU is one data unit.
    pub fn mcus(&self, frame: &Frame) -> (usize, usize) {
        match &self.parts[..] {
            [part] => frame.units(&frame.components()[part.component]),
            _ => frame.mcus(),
        }
    }

    /// The MCUs in a full restart interval, and the number of intervals.
    pub fn intervals(&self, frame: &Frame) -> (usize, usize) {
        let (across, down) = self.mcus(frame);
        let length =
            if self.restart_interval == 0 { across * down } else { self.restart_interval.into() };
        (length, (across * down).div_ceil(length))
    }

    /// How many blocks of 64 samples it has.
    pub fn blocks(&self, frame: &Frame) -> u64 {
        let (across, down) = self.mcus(frame);
        let units = across as u64 * down as u64 * self.mcu_parts(frame).len() as u64;
        if frame.process == Process::Lossless { units / 64 } else { units }
    }

    /// The data units of `part` across and down an MCU.
    pub fn factors(&self, part: &Part<'_>, frame: &Frame) -> (u8, u8) {
        let component = frame.components()[part.component];
        if self.parts.len() == 1 { (1, 1) } else { (component.h, component.v) }
    }

    /// For each data unit of an MCU, the index of its part.
    pub fn mcu_parts(&self, frame: &Frame) -> SmallVec<[usize; 10]> {
        let units = |part: &Part<'_>| {
            let (h, v) = self.factors(part, frame);
            usize::from(h * v)
        };
        self.parts
            .iter()
            .enumerate()
            .flat_map(|(index, part)| std::iter::repeat_n(index, units(part)))
            .collect()
    }
}

/// Reads a file scan by scan.
pub(crate) struct ScanReader<'a> {
    pub segments: Segments<'a>,
    frame: &'a Frame,
    quantization: [Option<QuantizationTable<'a>>; 4],
    huffman: [[Option<HuffmanTable<'a>>; 4]; 2],
    conditioning: [[u8; 16]; 2],
    restart_interval: u16,
    has_seen_frame: bool,
}

impl<'a> ScanReader<'a> {
    /// `tables` is a separate stream of tables, which those in `jpeg` override.
    pub fn new(jpeg: &'a [u8], tables: Option<&'a [u8]>, frame: &'a Frame) -> Result<Self> {
        let mut reader = Self {
            segments: Segments { rest: jpeg },
            frame,
            quantization: [None; 4],
            huffman: [0, 1].map(|class| [0, 1, 2, 3].map(|id| HuffmanTable::standard(class, id))),
            conditioning: [[0x10; 16], [5; 16]],
            restart_interval: 0,
            has_seen_frame: false,
        };
        for (code, payload) in (Segments { rest: tables.unwrap_or_default() })
            .take_while(|&(code, _)| code != marker::SOS)
        {
            reader.define(code, payload)?;
        }
        reader.begin_stream();
        Ok(reader)
    }

    /// As in libjpeg, only the tables carry over from one stream to the next.
    fn begin_stream(&mut self) {
        self.restart_interval = 0;
    }

    /// The next scan, or `None` at the end marker or where the bytes run out.
    pub fn next_scan(&mut self) -> Result<Option<Scan<'a>>> {
        while let Some((code, payload)) = self.segments.next() {
            match code {
                marker::SOS => return self.scan(payload).map(Some),
                marker::EOI if self.has_seen_frame => break,
                marker::EOI => self.begin_stream(),
                _ if marker::starts_frame(code) => self.has_seen_frame = true,
                _ => self.define(code, payload)?,
            }
        }
        Ok(None)
    }

    /// The first scan, which [`Info::read`](crate::Info::read) has shown to be there.
    pub fn first_scan(&mut self) -> Result<Scan<'a>> {
        self.next_scan()?.ok_or_else(|| Error::malformed("it has no scan"))
    }

    fn define(&mut self, code: u8, mut payload: &'a [u8]) -> Result<()> {
        let broken = |what| Error::malformed(format_args!("a {what} segment is broken"));
        match code {
            marker::DQT => {
                while let [selector, rest @ ..] = payload {
                    let size = if selector >> 4 == 0 { 64 } else { 128 };
                    let slot = self.quantization.get_mut(usize::from(selector & 15));
                    let (slot, (table, rest)) = slot
                        .zip(rest.split_at_checked(size))
                        .ok_or_else(|| broken("quantization table"))?;
                    (*slot, payload) = (Some(QuantizationTable(table)), rest);
                }
            }
            marker::DHT => {
                while let [selector, rest @ ..] = payload {
                    let class = self.huffman.get_mut(usize::from(selector >> 4));
                    let slot = class.and_then(|class| class.get_mut(usize::from(selector & 15)));
                    let (slot, (table, rest)) = slot
                        .zip(HuffmanTable::split(rest))
                        .ok_or_else(|| broken("Huffman table"))?;
                    (*slot, payload) = (Some(table), rest);
                }
            }
            marker::DAC => {
                for pair in payload.chunks_exact(2) {
                    let class = self
                        .conditioning
                        .get_mut(usize::from(pair[0] >> 4))
                        .ok_or_else(|| broken("conditioning"))?;
                    class[usize::from(pair[0] & 15)] = pair[1];
                }
            }
            marker::DRI => {
                self.restart_interval =
                    marker::be16(payload, 0).ok_or_else(|| broken("restart interval"))?
            }
            _ => {}
        }
        Ok(())
    }

    fn scan(&self, payload: &'a [u8]) -> Result<Scan<'a>> {
        let (selectors, first, last, bits) = match *payload {
            [count @ 1..=4, ref selectors @ .., first, last, bits]
                if selectors.len() == 2 * usize::from(count) =>
            {
                (selectors, first, last, bits)
            }
            _ => {
                return Err(Error::malformed("a scan header's length does not fit its components"));
            }
        };
        let (high_bit, low_bit, lone) = (bits >> 4, bits & 15, selectors.len() == 2);
        let (first, last, high_bit, low_bit, uses) = match self.frame.process {
            Process::Progressive => {
                let band_is_valid =
                    if first == 0 { last == 0 } else { first <= last && last < 64 && lone };
                if !band_is_valid || low_bit > 13 || (high_bit != 0 && high_bit != low_bit + 1) {
                    return Err(Error::malformed(
                        "a progressive scan has an impossible band or bit range",
                    ));
                }
                (first, last, high_bit, low_bit, [first == 0 && high_bit == 0, first != 0])
            }
            Process::Lossless if !(1..=7).contains(&first) || low_bit >= self.frame.precision => {
                return Err(Error::malformed(
                    "a lossless scan has an impossible predictor or shift",
                ));
            }
            Process::Lossless => (first, 0, 0, low_bit, [true, false]),
            // Some cameras write nonsense here, where a sequential scan has no choice.
            Process::Baseline | Process::Extended => (0, 63, 0, 0, [true, true]),
        };

        let (restart_interval, data) = (self.restart_interval, self.segments.rest);
        let mut scan =
            Scan { parts: SmallVec::new(), first, last, high_bit, low_bit, restart_interval, data };
        for pair in selectors.chunks_exact(2) {
            // Some writers give all components the same id.
            let is_next = |&index: &usize| {
                self.frame.components()[index].id == pair[0]
                    && scan.parts.iter().all(|part| part.component != index)
            };
            let component = (0..self.frame.components().len()).find(is_next).ok_or_else(|| {
                Error::malformed("a scan names a component that the frame does not have")
            })?;
            scan.parts.push(self.part(
                component,
                [pair[1] >> 4, pair[1] & 15].map(usize::from),
                uses,
            )?);
        }
        if scan.mcu_parts(self.frame).len() > 10 {
            return Err(Error::malformed("the sampling factors put more than 10 blocks in an MCU"));
        }
        Ok(scan)
    }

    fn part(&self, component: usize, table_ids: [usize; 2], uses: [bool; 2]) -> Result<Part<'a>> {
        let missing = |what| {
            Error::malformed(format_args!(
                "a {what} table is missing; a tile's tables may have to be passed separately"
            ))
        };
        let lossless = self.frame.process == Process::Lossless;
        let mut tables = [HuffmanTable::UNUSED; 2];
        for class in (0..2).filter(|&class| uses[class] && !self.frame.arithmetic) {
            let table = self.huffman[class]
                .get(table_ids[class])
                .copied()
                .flatten()
                .ok_or_else(|| missing("Huffman"))?;
            tables[class] = table.validate([15 + u8::from(lossless), u8::MAX][class])?;
        }
        let id = usize::from(self.frame.components()[component].quantization);
        let quantization = self.quantization.get(id).copied().flatten();
        if quantization.is_none() && !lossless {
            return Err(missing("quantization"));
        }
        let conditioning = [0, 1].map(|class| self.conditioning[class][table_ids[class]]);
        Ok(Part { component, table_ids, tables, conditioning, quantization })
    }
}

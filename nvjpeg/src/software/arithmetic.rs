//! Arithmetic-coded scans of DCT coefficients (ITU-T T.81, annexes D, F and G).

use super::{Findings, SURPLUS, walk};
use crate::Process;
use crate::syntax::frame::Frame;
use crate::syntax::scan::Scan;

// Table D.2, and a last state that stays at even odds.
const ESTIMATES: [u16; 114] = [
    0x5A1D, 0x2586, 0x1114, 0x080B, 0x03D8, 0x01DA, 0x00E5, 0x006F, 0x0036, 0x001A, 0x000D, 0x0006,
    0x0003, 0x0001, 0x5A7F, 0x3F25, 0x2CF2, 0x207C, 0x17B9, 0x1182, 0x0CEF, 0x09A1, 0x072F, 0x055C,
    0x0406, 0x0303, 0x0240, 0x01B1, 0x0144, 0x00F5, 0x00B7, 0x008A, 0x0068, 0x004E, 0x003B, 0x002C,
    0x5AE1, 0x484C, 0x3A0D, 0x2EF1, 0x261F, 0x1F33, 0x19A8, 0x1518, 0x1177, 0x0E74, 0x0BFB, 0x09F8,
    0x0861, 0x0706, 0x05CD, 0x04DE, 0x040F, 0x0363, 0x02D4, 0x025C, 0x01F8, 0x01A4, 0x0160, 0x0125,
    0x00F6, 0x00CB, 0x00AB, 0x008F, 0x5B12, 0x4D04, 0x412C, 0x37D8, 0x2FE8, 0x293C, 0x2379, 0x1EDF,
    0x1AA9, 0x174E, 0x1424, 0x119C, 0x0F6B, 0x0D51, 0x0BB6, 0x0A40, 0x5832, 0x4D1C, 0x438E, 0x3BDD,
    0x34EE, 0x2EAE, 0x299A, 0x2516, 0x5570, 0x4CA9, 0x44D9, 0x3E22, 0x3824, 0x32B4, 0x2E17, 0x56A8,
    0x4F46, 0x47E5, 0x41CF, 0x3C3D, 0x375E, 0x5231, 0x4C0F, 0x4639, 0x415E, 0x5627, 0x50E7, 0x4B85,
    0x5597, 0x504F, 0x5A10, 0x5522, 0x59EB, 0x5A1D,
];
const AFTER_LIKELY: [u8; 114] = [
    1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 13, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26,
    27, 28, 29, 30, 31, 32, 33, 34, 35, 9, 37, 38, 39, 40, 41, 42, 43, 44, 45, 46, 47, 48, 49, 50,
    51, 52, 53, 54, 55, 56, 57, 58, 59, 60, 61, 62, 63, 32, 65, 66, 67, 68, 69, 70, 71, 72, 73, 74,
    75, 76, 77, 78, 79, 48, 81, 82, 83, 84, 85, 86, 87, 71, 89, 90, 91, 92, 93, 94, 86, 96, 97, 98,
    99, 100, 93, 102, 103, 104, 99, 106, 107, 103, 109, 107, 111, 109, 111, 113,
];
const AFTER_UNLIKELY: [u8; 114] = [
    1, 14, 16, 18, 20, 23, 25, 28, 30, 33, 35, 9, 10, 12, 15, 36, 38, 39, 40, 42, 43, 45, 46, 48,
    49, 51, 52, 54, 56, 57, 59, 60, 62, 63, 32, 33, 37, 64, 65, 67, 68, 69, 70, 72, 73, 74, 75, 77,
    78, 79, 48, 50, 50, 51, 52, 53, 54, 55, 56, 57, 58, 59, 61, 61, 65, 80, 81, 82, 83, 84, 86, 87,
    87, 72, 72, 74, 74, 75, 77, 77, 80, 88, 89, 90, 91, 92, 93, 86, 88, 95, 96, 97, 99, 99, 93, 95,
    101, 102, 103, 104, 99, 105, 106, 107, 103, 105, 108, 109, 110, 111, 110, 112, 112, 113,
];
const SWITCHING: [u8; 10] = [0, 14, 36, 64, 80, 88, 95, 105, 110, 112];

/// Past the end of its data a scan goes on with zeros, which cost a file nothing. A coefficient may
/// then take as long as this many empty blocks.
const BLIND_COEFFICIENT_WORK: u64 = 32;
/// Every interval ends a little early, so this much is free for each of its bytes and its marker's.
const FREE_WORK_PER_BYTE: u64 = 64 * BLIND_COEFFICIENT_WORK;

/// One adaptive probability.
#[derive(Clone, Copy, Default)]
struct Context {
    state: u8,
    likely: bool,
}

/// The registers A, C and CT of annex D.
struct Decoder<'a> {
    data: std::slice::Iter<'a, u8>,
    interval: u32,
    code: u32,
    spare_bits: u32,
    /// The work for coefficients past the end of the data.
    blind_work: u64,
}

impl<'a> Decoder<'a> {
    fn new(data: &'a [u8]) -> Self {
        let mut decoder =
            Self { data: data.iter(), interval: 0x10000, code: 0, spare_bits: 0, blind_work: 0 };
        decoder.code = decoder.byte() << 24 | decoder.byte() << 16;
        decoder
    }

    fn byte(&mut self) -> u32 {
        self.data.next().map_or(0, |&byte| byte.into())
    }

    fn decide(&mut self, context: &mut Context) -> bool {
        let (state, likely) = (usize::from(context.state), context.likely);
        let estimate = u32::from(ESTIMATES[state]);
        self.interval -= estimate;
        let in_lower_part = self.code >> 16 < self.interval;
        if in_lower_part && self.interval >= 0x8000 {
            return likely;
        }
        // The larger part always belongs to the likelier decision.
        let as_expected = in_lower_part == (self.interval >= estimate);
        if !in_lower_part {
            self.code -= self.interval << 16;
            self.interval = estimate;
        }
        *context = if as_expected {
            Context { state: AFTER_LIKELY[state], likely }
        } else {
            Context {
                state: AFTER_UNLIKELY[state],
                likely: likely != SWITCHING.contains(&context.state),
            }
        };
        while self.interval < 0x8000 {
            if self.spare_bits == 0 {
                self.code |= self.byte() << 8;
                self.spare_bits = 8;
            }
            (self.interval, self.code, self.spare_bits) =
                (self.interval << 1, self.code << 1, self.spare_bits - 1);
        }
        likely == as_expected
    }

    fn coin(&mut self) -> bool {
        self.decide(&mut Context { state: 113, likely: false })
    }

    /// The rest of a magnitude less one that is at least `top`, from context `at` on.
    fn magnitude(
        &mut self,
        contexts: &mut [Context; 256],
        mut at: usize,
        mut top: i32,
    ) -> Option<i32> {
        while self.decide(&mut contexts[at]) {
            (top, at) = (Some(top << 1).filter(|&top| top < 0x8000)?, at + 1);
        }
        Some(
            (0..top.ilog2()).rev().fold(top, |value, bit| {
                value | i32::from(self.decide(&mut contexts[at + 14])) << bit
            }),
        )
    }

    /// A DC difference. `category` carries the size of the previous one.
    fn dc(
        &mut self,
        contexts: &mut [Context; 256],
        category: &mut usize,
        bounds: u8,
    ) -> Option<i32> {
        let at = std::mem::take(category);
        if !self.decide(&mut contexts[at]) {
            return Some(0);
        }
        let negative = self.decide(&mut contexts[at + 1]);
        let magnitude = if self.decide(&mut contexts[at + 2 + usize::from(negative)]) {
            self.magnitude(contexts, 20, 1)?
        } else {
            0
        };
        let top = magnitude.checked_ilog2().map_or(0, |bit| 1 << bit);
        if top >= (1 << (bounds & 15)) >> 1 {
            *category =
                4 * usize::from(negative) + if top > (1 << (bounds >> 4)) >> 1 { 12 } else { 4 };
        }
        Some(if negative { -magnitude - 1 } else { magnitude + 1 })
    }

    fn ac(
        &mut self,
        contexts: &mut [Context; 256],
        block: &mut [i16; 64],
        scan: &Scan<'_>,
        threshold: u8,
    ) -> Option<()> {
        let (mut k, last, unit) =
            (usize::from(scan.first.max(1)), usize::from(scan.last), 1i16 << scan.low_bit);
        let refines = scan.high_bit != 0;
        let known_end = (1..=last).rfind(|&k| refines && block[k] != 0).unwrap_or(0);
        while k <= last && (k <= known_end || !self.decide(&mut contexts[3 * (k - 1)])) {
            while (!refines || block[k] == 0) && !self.decide(&mut contexts[3 * (k - 1) + 1]) {
                k = Some(k + 1).filter(|&k| k <= last)?;
            }
            let at = 3 * (k - 1) + 2;
            if refines && block[k] != 0 {
                block[k] = block[k].wrapping_add(
                    i16::from(self.decide(&mut contexts[at])) * unit * block[k].signum(),
                );
            } else {
                let sign = if self.coin() { -1 } else { 1 };
                let mut magnitude = i32::from(!refines && self.decide(&mut contexts[at]));
                if magnitude == 1 && self.decide(&mut contexts[at]) {
                    magnitude =
                        self.magnitude(contexts, if k <= threshold.into() { 189 } else { 217 }, 2)?;
                }
                block[k] = ((sign * (magnitude + 1)) << scan.low_bit) as i16;
            }
            self.blind_work += if self.data.len() == 0 { BLIND_COEFFICIENT_WORK } else { 0 };
            k += 1;
        }
        Some(())
    }
}

pub(super) fn decode(
    scan: &Scan<'_>,
    frame: &Frame,
    blocks: &mut [[i16; 64]],
    findings: &mut Findings,
) {
    let has_ac = frame.process != Process::Progressive || scan.first != 0;
    // Parts that name the same table share its contexts.
    let owner = |part: usize, class: usize| {
        scan.parts
            .iter()
            .position(|other| other.table_ids[class] == scan.parts[part].table_ids[class])
            .unwrap_or(part)
    };
    walk::intervals(scan, frame, walk::Store::Whole, findings, |unstuffed, mcus, findings| {
        let data = unstuffed.bytes();
        let mut decoder = Decoder::new(data);
        let (mut contexts, mut predictions, mut categories) =
            ([[[Context::default(); 256]; 2]; 4], [0i32; 4], [0; 4]);
        let free_work = FREE_WORK_PER_BYTE * (data.len() as u64 + 2);
        let Some(spare_work) = findings.most_work.checked_sub(findings.work) else { return };
        let spare_work = spare_work.saturating_add(free_work);
        let mut unit = |part: usize, block: &mut [i16; 64]| {
            (decoder.blind_work <= spare_work).then_some(())?;
            let conditioning = scan.parts[part].conditioning;
            if scan.first == 0 && scan.high_bit == 0 {
                let difference = decoder.dc(
                    &mut contexts[owner(part, 0)][0],
                    &mut categories[part],
                    conditioning[0],
                )?;
                predictions[part] = predictions[part].wrapping_add(difference);
                block[0] = (predictions[part] << scan.low_bit) as i16;
            } else if scan.first == 0 {
                block[0] |= i16::from(decoder.coin()) << scan.low_bit;
            }
            if has_ac {
                decoder.ac(&mut contexts[owner(part, 1)][1], block, scan, conditioning[1])
            } else {
                Some(())
            }
        };
        let mut sound = true;
        while sound && mcus.next(|part, at| sound = sound && unit(part, &mut blocks[at]).is_some())
        {
        }
        findings.work += decoder.blind_work.saturating_sub(free_work);
        let unread = decoder.data.len();
        if !sound && unread == 0 {
            findings.short = true;
        } else if !sound {
            findings.damage = Some("a scan holds an invalid arithmetic code");
        } else if unstuffed.has_surplus(data.len() - unread) {
            findings.damage.get_or_insert(SURPLUS);
        }
    });
}

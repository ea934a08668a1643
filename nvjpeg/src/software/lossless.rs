//! Lossless scans (ITU-T T.81, annex H).

use super::Findings;
use super::bits::{Bits, Codes};
use super::walk::{self, Store};
use crate::error::try_zeros;
use crate::pixels::Surface;
use crate::pixels::cpu::Sample;
use crate::request::Source;
use crate::syntax::structure::Structure;
use crate::{Error, Result};

/// Writes the samples into `planes`. Rows that the data does not reach are mid-gray.
pub(super) fn decode<T: Sample>(
    source: &Source<'_>,
    structure: &Structure<'_>,
    surface: &Surface,
    planes: &mut [T],
) -> Result<Findings> {
    let (frame, mut findings) = (structure.frame, Findings::new(source, structure)?);
    planes.fill(T::narrow(1 << (frame.precision - 1)));
    // Damage can give samples beyond the precision, which nothing after this expects.
    let max = u16::MAX >> (16 - frame.precision);
    let mut samples: Vec<u16> = try_zeros(frame.padded_samples() as usize)?;
    for scan in &structure.scans {
        let mcus_across = scan.mcus(frame).0;
        if !scan.intervals(frame).0.is_multiple_of(mcus_across) {
            return Err(Error::malformed(
                "a lossless restart interval is not a whole number of rows",
            ));
        }
        let codes: Vec<_> = scan.parts.iter().map(|part| Codes::new(part.tables[0], 15)).collect();
        walk::intervals(scan, frame, Store::Whole, &mut findings, |data, mcus, findings| {
            let first_row = mcus.remaining.start / mcus_across;
            Bits::decode(data, mcus, findings, |bits, part, at| {
                samples[at] = match bits.symbol(&codes[part]) {
                    (16, _) => 0x8000,
                    (_, difference) => difference as u16,
                };
            });
            for index in scan.parts.iter().map(|part| part.component) {
                let (component, channel) = (&frame.components()[index], &surface.channels[index]);
                let (pitch, width) = (frame.padded_units(component).0, channel.size.0 as usize);
                let height = if scan.parts.len() == 1 { 1 } else { usize::from(component.v) };
                let rows = first_row * height..mcus.remaining.start / mcus_across * height;
                let own = &mut samples[Store::Whole.first_unit(frame, index)..]
                    [rows.start * pitch..rows.end * pitch];
                predict(own, pitch, width, scan.first, 1 << (frame.precision - scan.low_bit - 1));
                let plane =
                    planes[channel.offset / size_of::<T>() + rows.start * pitch..].iter_mut();
                plane.zip(own).for_each(|(to, from)| *to = T::narrow(*from << scan.low_bit & max));
            }
        });
    }
    Ok(findings)
}

/// Turns one interval's differences into samples, modulo 2¹⁶.
fn predict(samples: &mut [u16], pitch: usize, width: usize, predictor: u8, start: i32) {
    for row in (0..samples.len()).step_by(pitch) {
        for at in row..row + width {
            let before = |distance: usize| i32::from(samples[at - distance]);
            let prediction = match (row == 0, at == row) {
                (true, true) => start,
                (true, false) => before(1),
                (false, true) => before(pitch),
                (false, false) => {
                    let (left, above, corner) = (before(1), before(pitch), before(pitch + 1));
                    match predictor {
                        1 => left,
                        2 => above,
                        3 => corner,
                        4 => left + above - corner,
                        5 => left + ((above - corner) >> 1),
                        6 => above + ((left - corner) >> 1),
                        _ => (left + above) >> 1,
                    }
                }
            };
            samples[at] = samples[at].wrapping_add(prediction as u16);
        }
    }
}

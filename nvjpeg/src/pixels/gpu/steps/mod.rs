//! What `steps.cu` is told about a step that runs by itself.

mod abi;

pub(super) use abi::{Call, STEP_THREADS};

use super::data::Data;
use crate::pixels::Matrix;
use crate::pixels::plan::WorkingImage;
use crate::profile::ColorTable;
use crate::request::{Space, Step};
use crate::{Error, Result};

impl Call {
    /// Its parameters go into `data`, and its place in the launch is left open.
    pub(super) fn new(
        step: &Step,
        [from, to]: [&WorkingImage; 2],
        scratch: u64,
        data: &mut Data,
    ) -> Result<Self> {
        let (step, parameters) = describe(step, data)?;
        let [from, to] = [from, to].map(|image| abi::Image {
            address: scratch + image.offset as u64,
            width: image.region.width,
            height: image.region.height,
            pixel_bytes: image.pixel_bytes() as u32,
            max: image.shape.max_sample().into(),
        });
        Ok(Self { from, to, parameters: parameters as u64, step, first_tile: 0 })
    }

    pub(super) fn tiles(&self) -> u64 {
        (u64::from(self.to.width) * u64::from(self.to.height)).div_ceil(STEP_THREADS.into())
    }
}

/// Returns the step's code, and the place of its parameters.
fn describe(step: &Step, data: &mut Data) -> Result<(u32, usize)> {
    Ok(match step {
        Step::Window(window) => {
            (abi::STEP_WINDOW, data.append(&[abi::Window { low: window.low, gain: window.gain }]))
        }
        Step::Recolor(recoloring) => {
            let matrix = Matrix::new(Space::YCBCR, Space::Rgb, 8);
            let recolor = abi::Recolor {
                table: data.place_of(&recoloring.table) as u64,
                spacing: ColorTable::spacing(recoloring.table.inputs),
                inputs: recoloring.table.inputs as u32,
                matrix: matrix.rows.map(|row| row.map(|factor| factor as i32)),
                is_ycck: recoloring.is_ycck.into(),
                unused: 0,
            };
            (abi::STEP_RECOLOR, data.append(&[recolor]))
        }
        Step::Pad(padding) => {
            let color = padding.color.map(u32::from);
            (
                abi::STEP_PAD,
                data.append(&[abi::Pad { left: padding.left, top: padding.top, color }]),
            )
        }
        Step::Reduce(_) | Step::Orient(_) | Step::Resize(_) => {
            return Err(Error::internal("a step with kernels of its own was run by itself"));
        }
    })
}

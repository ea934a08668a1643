//! Windows and colour tables on the host.

use super::{Picture, Sample};
use crate::Result;
use crate::pixels::Matrix;
use crate::profile::ColorTable;
use crate::request::{Recoloring, Space};

impl<T: Sample> Picture<T> {
    pub(super) fn recolored(mut self, recoloring: &Recoloring) -> Result<Self> {
        match recoloring {
            Recoloring::Window(window) => self.map(|sample| window.apply(sample)),
            Recoloring::Table { table, is_ycck } if table.inputs == 4 => {
                return self.printed(table, *is_ycck);
            }
            Recoloring::Table { table, .. } => {
                for pixel in self.samples.as_chunks_mut::<3>().0 {
                    *pixel = table.look_up(pixel.map(byte)).map(sample);
                }
            }
        }
        Ok(self)
    }

    /// The colours of four stored components.
    fn printed(&self, table: &ColorTable, is_ycck: bool) -> Result<Self> {
        let matrix = Matrix::new(Space::YCBCR, Space::Rgb, 8);
        let mut printed = Self::zeros(self.size, Space::Rgb)?;
        let stored = self.samples.as_chunks::<4>().0;
        for (pixel, &[first, second, third, black]) in
            printed.samples.as_chunks_mut().0.iter_mut().zip(stored)
        {
            let mut inks = [first, second, third].map(Into::into);
            if is_ycck {
                inks = matrix.apply(inks).map(|level| 255 - level);
            }
            let [cyan, magenta, yellow] = inks.map(|level| level as u8);
            *pixel = table.look_up([cyan, magenta, yellow, byte(black)]).map(sample);
        }
        Ok(printed)
    }
}

fn byte<T: Sample>(sample: T) -> u8 {
    sample.into() as u8
}

fn sample<T: Sample>(byte: u8) -> T {
    T::narrow(byte.into())
}

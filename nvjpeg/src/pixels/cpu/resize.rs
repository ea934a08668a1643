//! Resizing on the host.

use fast_image_resize as resizing;
use resizing::FilterType;
use resizing::images::{TypedImage, TypedImageRef};

use super::{Picture, Sample};
use crate::error::check_room;
use crate::request::{Filter, Scaling};
use crate::{Error, Result};

/// Along one axis: where a span begins in the source, its length there, and its pixels in the result.
#[derive(Clone, Copy)]
struct Span {
    start: f64,
    length: f64,
    pixels: u32,
}

impl Span {
    fn whole(side: u32) -> Self {
        Self { start: 0.0, length: side.into(), pixels: side }
    }

    fn of(scaling: &Scaling, axis: usize, side: u32) -> Self {
        let start = scaling.start()[axis];
        let pixels = [scaling.content.width, scaling.content.height][axis];
        let length = (scaling.step[axis] * f64::from(pixels)).min(f64::from(side) - start);
        // Rounding must not push the end past the edge, which the resizer refuses.
        Self { start, length: length * if start > 0.0 { 1.0 - 1e-12 } else { 1.0 }, pixels }
    }
}

impl<T: Sample> Picture<T> {
    /// The content of `scaling`, in which no sample is above `max`.
    pub(super) fn resized(self, scaling: &Scaling, max: u16) -> Result<Self> {
        let across = Span::of(scaling, 0, self.size.0);
        let down = Span::of(scaling, 1, self.size.1);
        let filter = match scaling.filter {
            Filter::Nearest => return self.sampled(scaling),
            Filter::Bilinear => return self.filtered([across, down], FilterType::Bilinear),
            Filter::Bicubic => FilterType::CatmullRom,
            Filter::Lanczos => FilterType::Lanczos3,
        };
        // These overshoot, and Pillow clips that after each pass. So the passes keep its order.
        scaling.order.into_iter().try_fold(self, |picture, axis| {
            let mut spans = [picture.size.0, picture.size.1].map(Span::whole);
            spans[axis] = [across, down][axis];
            Ok(picture.filtered(spans, filter)?.clipped(max))
        })
    }

    fn clipped(mut self, max: u16) -> Self {
        if max < T::narrow(u16::MAX).into() {
            self.map(|sample| sample.min(max));
        }
        self
    }

    fn filtered(self, spans: [Span; 2], filter: FilterType) -> Result<Self> {
        match self.space.channels() {
            1 => self.filtered_as::<T::Gray>(spans, filter),
            2 => self.filtered_as::<T::Pair>(spans, filter),
            3 => self.filtered_as::<T::Color>(spans, filter),
            _ => self.filtered_as::<T::Quad>(spans, filter),
        }
    }

    fn filtered_as<P: resizing::PixelTrait>(
        &self,
        [across, down]: [Span; 2],
        filter: FilterType,
    ) -> Result<Self> {
        let (width, height) = self.size;
        let mut resized = Self::zeros((across.pixels, down.pixels), self.space)?;
        let samples = bytemuck::cast_slice(&self.samples);
        let from =
            TypedImageRef::<P>::from_buffer(width, height, samples).map_err(Error::internal)?;
        let samples = bytemuck::cast_slice_mut(&mut resized.samples);
        let mut to = TypedImage::<P>::from_buffer(across.pixels, down.pixels, samples)
            .map_err(Error::internal)?;
        let options = resizing::ResizeOptions::new()
            .resize_alg(resizing::ResizeAlg::Convolution(filter))
            .use_alpha(false)
            .crop(across.start, down.start, across.length, down.length);
        let area = |width: u32, height: u32| u64::from(width) * u64::from(height);
        // The others come one pass at a time, with nothing in between.
        if filter == FilterType::Bilinear {
            let between = area(width, down.pixels).max(area(across.pixels, height));
            check_room(between * size_of::<P>() as u64)?;
        }
        resizing::Resizer::new().resize_typed(&from, &mut to, &options).map_err(Error::internal)?;
        Ok(resized)
    }

    fn sampled(&self, scaling: &Scaling) -> Result<Self> {
        let channels = self.space.channels();
        let mut sampled = Self::zeros((scaling.content.width, scaling.content.height), self.space)?;
        let columns = Vec::from_iter(scaling.nearest(0, self.size.0));
        for (row, y) in sampled.rows_mut().zip(scaling.nearest(1, self.size.1)) {
            let source = &self.samples[y as usize * self.row_len()..];
            for (pixel, &x) in row.chunks_exact_mut(channels).zip(&columns) {
                pixel.copy_from_slice(&source[x as usize * channels..][..channels]);
            }
        }
        Ok(sampled)
    }

    /// The content of `scaling` in its place, on `padding`.
    pub(super) fn padded(
        self,
        scaling: &Scaling,
        size: (u32, u32),
        padding: [u16; 3],
    ) -> Result<Self> {
        if self.size == size {
            return Ok(self);
        }
        let mut padded = Self::zeros(size, self.space)?;
        let channels = self.space.channels();
        let padding = padding.map(T::narrow);
        for pixel in padded.samples.chunks_exact_mut(channels) {
            pixel.copy_from_slice(&padding[..channels]);
        }
        let rows = padded.rows_mut().skip(scaling.content.y as usize);
        for (row, content) in rows.zip(self.samples.chunks_exact(self.row_len())) {
            row[scaling.content.x as usize * channels..][..content.len()].copy_from_slice(content);
        }
        Ok(padded)
    }
}

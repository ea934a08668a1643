//! The most host memory that a picture takes while it is being made, as far as its header tells.

use super::{DecodeWork, EncodeOptions, EncodeWork, Excerpt, Method, Output, Place};
use crate::image::Memory;
use crate::syntax::frame::Frame;
use crate::{Engine, Filter, Layout, PixelFormat, Process};

/// Tables and the like.
const FIXED: u64 = 128 << 10;
/// The rows that a decoder, a resizer or an encoder works on, for each pixel of a side.
const PER_COLUMN: u64 = 1024;

/// Pinned memory comes in powers of two, up to this step.
fn pinned(bytes: u64) -> u64 {
    bytes + bytes.min(128 << 20)
}

fn area((width, height): (u32, u32)) -> u64 {
    u64::from(width) * u64::from(height)
}

/// The coefficients, and a bit for each that tells whether it is 0.
fn coefficient_bytes(frame: &Frame) -> u64 {
    frame.padded_samples() / 8 * 17
}

/// What libjpeg-turbo-rs takes to decode an unfinished progression, besides the picture.
pub(crate) fn smoothing_bytes(frame: &Frame) -> u64 {
    frame.padded_samples() / 4 * 13
}

/// Whether libjpeg-turbo-rs is given YUV planes rather than pixels. It can then fit tables only by
/// reading its own file again, which it refuses for the very largest.
pub(crate) fn is_encoded_from_planes(layout: &Layout, options: &EncodeOptions) -> bool {
    let is_readable = area(layout.size()) <= i32::MAX as u64;
    layout.format().subsampling().is_some() && (is_readable || !options.fits_tables())
}

/// What libjpeg-turbo-rs takes to encode, with the file.
pub(crate) fn encoding_bytes(layout: &Layout, options: &EncodeOptions) -> u64 {
    let pixels = area(layout.size());
    if options.is_deep(layout) {
        // The samples twice, their planes, their differences or coefficients, and the file three times.
        let padded = area((layout.width() + 32, layout.height() + 16));
        return FIXED + 24 * padded * layout.format().channels().min(3) as u64;
    }
    let (across, down) = options.subsampling.ratios();
    let is_gray = layout.format() == PixelFormat::Gray;
    let samples = pixels + if is_gray { 0 } else { 2 * pixels / u64::from(across * down) };
    // The file of pure noise, in tenths of a byte for each sample. Buffers that grow hold it five times.
    let tenths = match options.quality {
        91.. => 17,
        76.. => 9,
        _ => 6,
    };
    // For gray it reserves the most that a block can take.
    let file = if is_gray { 9 * samples } else { 5 * samples * tenths / 10 };
    let planes = if is_gray { pixels } else { 3 * pixels };
    let is_interleaved = matches!(
        layout.format(),
        PixelFormat::Rgb | PixelFormat::Bgr | PixelFormat::Rgbx | PixelFormat::Bgrx
    );
    let converted =
        if layout.is_packed() && (is_gray || is_interleaved) { 0 } else { planes + samples };
    let coefficients = match options {
        // They take the place of the converted planes, and are no larger.
        _ if is_encoded_from_planes(layout, options) => 0,
        EncodeOptions { progressive: true, .. } => planes + 4 * samples + 4 * pixels,
        EncodeOptions { optimize: true, .. } => planes + 2 * samples,
        _ => 0,
    };
    FIXED + PER_COLUMN * u64::from(layout.width()) + converted + coefficients + file
}

/// What the CPU's pixel stage takes to make `output`, besides the `picture` of `excerpt`.
fn shaping_bytes(output: &Output<'_>, picture: u64, excerpt: &Excerpt) -> u64 {
    let geometry = &output.geometry;
    let stored = excerpt.size();
    let pixel = picture / area(stored);
    let is_whole = (geometry.right, geometry.down, geometry.window) == ([1, 0], [0, 1], stored);
    let reduced = if geometry.reduce > excerpt.reduce { picture / 3 } else { 0 };
    let window = if is_whole { 0 } else { pixel * area(geometry.window) };
    let (window_size, size) = (geometry.window, geometry.size);
    let between = area((window_size.0, size.1)).max(area((size.0, window_size.1)));
    let resized = geometry.resize.map_or(0, |scaling| match scaling.filter {
        Filter::Nearest => pixel * 2 * area(size),
        Filter::Bilinear => pixel * (between + 2 * area(size)),
        _ => pixel * (area(scaling.halfway(window_size, size)) + 2 * area(size)),
    });

    let bytes = output.layout.byte_len() as u64;
    let is_the_picture = matches!(
        output.layout.format(),
        PixelFormat::Rgb | PixelFormat::Gray | PixelFormat::Components(_)
    ) && bytes == pixel * area(size)
        && !output.layout.sample_type().is_float();
    let laid_out = if is_the_picture { 0 } else { bytes };
    let staged = if output.needs_device() { pinned(bytes) } else { 0 };
    let printed = if output.recoloring.is_some() { pixel * area(geometry.window) } else { 0 };
    PER_COLUMN * u64::from(size.0.max(size.1))
        + printed
        + reduced
        + window
        + resized
        + laid_out
        + staged
}

impl DecodeWork<'_> {
    pub fn host_bytes(&self, method: Method) -> u64 {
        let frame = self.source.frame();
        let given = self.source.pixels.as_ref().map(|pixels| pixels.view());
        let on_host = given.as_ref().filter(|view| matches!(view.memory, Memory::Host(_)));
        let pixel_bytes = on_host.map_or(0, |view| view.layout().extent().len());
        let file = pinned((self.source.jpeg.as_bytes().len() + pixel_bytes) as u64);
        if method.engine == Engine::Cpu {
            return FIXED + file + PER_COLUMN * u64::from(frame.width) + self.bytes_on_the_cpu();
        }
        let unpacked = if method.entropy_on_gpu || given.is_some() {
            0
        } else {
            pinned(coefficient_bytes(frame))
        };
        let downloaded =
            self.outputs.iter().filter(|output| !output.accepts_device()).map(|output| {
                let bytes = output.layout.byte_len() as u64;
                pinned(bytes) + if matches!(output.place, Place::NewHost) { bytes } else { 0 }
            });
        file + unpacked + downloaded.sum::<u64>()
    }

    fn bytes_on_the_cpu(&self) -> u64 {
        let info = &self.source.info;
        let frame = &info.frame;
        // A progression that turns out to be unfinished is smoothed whole.
        let excerpt = match frame.process {
            Process::Progressive => Excerpt::whole((frame.width, frame.height)),
            _ => self.excerpt(),
        };
        let sample = if frame.precision > 8 || frame.process == Process::Lossless { 2 } else { 1 };
        let picture = |output: &Output<'_>| {
            sample * output.working_space().channels() as u64 * area(excerpt.size())
        };
        let largest = self.outputs.iter().map(picture).max().unwrap_or(0);
        let unpacked = match frame.process {
            Process::Lossless => 4 * frame.padded_samples(),
            Process::Progressive => smoothing_bytes(frame),
            // These go from the file to the picture a few rows at a time.
            _ if info.interleaved && !frame.arithmetic => 0,
            _ => coefficient_bytes(frame),
        };
        let shaping =
            self.outputs.iter().map(|output| shaping_bytes(output, picture(output), &excerpt));
        // Each output but the last starts from a copy, and keeps that if it is not resized.
        let copies = self.outputs.iter().skip(1).filter(|output| output.geometry.resize.is_none());
        let copies = (copies.count() + usize::from(self.outputs.len() > 1)) as u64 * largest;
        largest + unpacked.max(copies + shaping.sum::<u64>())
    }
}

impl EncodeWork<'_> {
    pub fn host_bytes(&self, method: Method) -> u64 {
        let view = self.pixels.view();
        let bytes = view.layout().extent().len() as u64;
        let is_on_host = matches!(view.memory, Memory::Host(_));
        let is_for_host = method.engine == Engine::Cpu;
        let moved = if is_on_host == is_for_host { 0 } else { pinned(bytes) };
        // From the GPU comes the file, once pinned and once whole. It is hardly larger than the pixels.
        let made =
            if is_for_host { encoding_bytes(view.layout(), &self.options) } else { 2 * bytes };
        moved + made + 2 * self.segments.len() as u64
    }
}

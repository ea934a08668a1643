use super::frame::MAX_SIDE;
use crate::{Error, ErrorKind, Info, Result};

/// What a codec refuses to decode. Each refusal comes before any large allocation.
#[derive(Clone, Debug)]
#[must_use]
pub struct Limits {
    pixels: u64,
    input_bytes: usize,
    scans: usize,
    work: Option<u64>,
    metadata_bytes: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            pixels: 1 << 28,
            input_bytes: 1 << 30,
            scans: 500,
            work: None,
            metadata_bytes: 64 << 20,
        }
    }
}

impl Limits {
    /// The defaults, which a 200-megapixel photo passes.
    pub fn new() -> Self {
        Self::default()
    }

    /// Limits width × height, of a file and of what it is resized to. The default is 2²⁸, about 268 million.
    pub fn max_pixels(self, pixels: u64) -> Self {
        Self { pixels, ..self }
    }

    /// Limits the size of a file. The default is 1 GiB.
    pub fn max_input_bytes(self, input_bytes: usize) -> Self {
        Self { input_bytes, ..self }
    }

    /// Limits the number of scans, each of which is a pass over the picture. The default is 500.
    pub fn max_scans(self, scans: usize) -> Self {
        Self { scans, ..self }
    }

    /// Limits the work in all scans together, so that a tiny file cannot take long. Each block of 64
    /// samples counts once for every scan that has it, and an arithmetic-coded coefficient that lies
    /// far past the end of its data counts as 32 blocks.
    ///
    /// The default is 2²⁷, or half of [`max_pixels`](Self::max_pixels) if that is more. A progressive
    /// 200-megapixel photo takes a quarter of it.
    pub fn max_work(self, blocks: u64) -> Self {
        Self { work: Some(blocks), ..self }
    }

    /// Limits the EXIF, ICC, XMP and other segments before the picture, and the comments that a
    /// conversion keeps from after it. The default is 64 MiB.
    pub fn max_metadata_bytes(self, metadata_bytes: usize) -> Self {
        Self { metadata_bytes, ..self }
    }

    pub(crate) fn check_input_bytes(&self, bytes: u64) -> Result<()> {
        check("bytes", bytes, "max_input_bytes", self.input_bytes as u64)
    }

    pub(crate) fn check_header(&self, info: &Info, input_bytes: usize) -> Result<()> {
        self.check_input_bytes(input_bytes as u64)?;
        check(
            "pixels",
            u64::from(info.width()) * u64::from(info.height()),
            "max_pixels",
            self.pixels,
        )?;
        self.check_metadata_bytes(info.metadata_bytes)?;
        self.check_scans(1)?;
        self.check_work(info.frame.padded_samples() / 64)
    }

    pub(crate) fn check_metadata_bytes(&self, bytes: usize) -> Result<()> {
        check("bytes of metadata", bytes as u64, "max_metadata_bytes", self.metadata_bytes as u64)
    }

    /// Resizing goes across first, so the picture in between counts too. Its weights and rows
    /// take memory by the length of a side, however few the pixels.
    pub(crate) fn check_resize(&self, from: (u32, u32), to: (u32, u32)) -> Result<()> {
        let side = [from.0, from.1, to.0, to.1].into_iter().fold(0, u32::max);
        if side > MAX_SIDE {
            let message =
                format!("a side has {side} pixels, and resizing is for sides of up to {MAX_SIDE}");
            return Err(Error::new(ErrorKind::Limit, message));
        }
        let pixels =
            [to, (to.0, from.1)].map(|(width, height)| u64::from(width) * u64::from(height));
        check(
            "pixels in or after resizing",
            pixels.into_iter().fold(0, u64::max),
            "max_pixels",
            self.pixels,
        )
    }

    pub(crate) fn work(&self) -> u64 {
        self.work.unwrap_or((self.pixels / 2).max(1 << 27))
    }

    pub(crate) fn check_work(&self, blocks: u64) -> Result<()> {
        check("blocks or more in its scans", blocks, "max_work", self.work())
    }

    pub(crate) fn check_scans(&self, scans: usize) -> Result<()> {
        check("scans or more", scans as u64, "max_scans", self.scans as u64)
    }
}

fn check(what: &str, found: u64, name: &str, limit: u64) -> Result<()> {
    if found <= limit {
        return Ok(());
    }
    Err(Error::new(
        ErrorKind::Limit,
        format!("the picture has {found} {what}, past the limit {name} = {limit}"),
    ))
}

//! The gpu and hybrid engines: nvJPEG's three-phase decoder, an image at a time on each thread.

use std::sync::Arc;

use super::gpu::{admit, zeroed_scratch};
use super::shelf::Shelf;
use super::{Appetite, Backend, Platform, Verdicts, Wait};
use crate::pixels::Surface;
use crate::raw::{self, PhasedDecoder};
use crate::syntax::rewrite::rewrite;
use crate::work::Work;
use crate::{Error, Result, careful};

pub(super) struct Phased {
    decoders: Shelf<PhasedDecoder>,
    huffman_on_gpu: bool,
    platform: Arc<Platform>,
}

impl Phased {
    pub fn new(platform: Arc<Platform>, huffman_on_gpu: bool) -> Self {
        Self { decoders: Shelf::default(), huffman_on_gpu, platform }
    }

    fn new_decoder(&self) -> Result<PhasedDecoder> {
        PhasedDecoder::new(self.platform.handle()?, self.huffman_on_gpu)
    }
}

impl Backend for Phased {
    fn appetite(&self) -> Appetite {
        Appetite { scratch: 2, ..Appetite::ONE_AT_A_TIME }
    }

    fn warm_up(&self, threads: usize) -> Result<()> {
        self.decoders.stock(threads, || self.new_decoder())
    }

    fn run(&self, batch: &mut [&mut Work<'_>], wait: Wait) -> Verdicts {
        let mut bytes = 0;
        let (mut members, verdicts) = admit(batch, |work| {
            let mut file = Vec::with_capacity(work.source.jpeg.as_bytes().len() + 1024);
            let structure = work.source.regular_structure()?;
            if structure.scans.len() > 1
                && structure.scans.iter().any(|scan| scan.restart_interval != 0)
            {
                return Err(Error::unsupported(
                    "nvJPEG gets some files with several scans and restart markers wrong",
                ));
            }
            if self.huffman_on_gpu && raw::is_outdated() && !careful::has_sound_scans(&structure)? {
                return Err(Error::unsupported(
                    "it is damaged, and nvJPEG before 13.0.1 could show an earlier picture in it",
                ));
            }
            rewrite(&structure, &mut file)?;
            Ok((Surface::of_components(&work.source, 1, &mut bytes), file))
        });
        if members.is_empty() {
            return Ok(verdicts);
        }
        self.platform.with_stream(|stream| {
            // Zeroed, so that nothing shows through wherever nvJPEG may leave a sample unwritten.
            let mut memory = zeroed_scratch(stream, bytes)?;
            let span = self
                .platform
                .span(stream, if self.huffman_on_gpu { "gpu decode" } else { "hybrid decode" })?;
            for member in &members {
                let decode = |decoder: &mut PhasedDecoder| {
                    #[allow(unsafe_code)]
                    // SAFETY: the file was written from a regular structure, and the surface was
                    // laid out for its frame within `bytes`.
                    unsafe {
                        decoder.decode(stream, &member.prepared, &member.surface, &mut memory)
                    }
                };
                self.decoders.lend(|| self.new_decoder(), decode)?;
            }
            drop(span);
            self.platform.deliver(stream, memory.as_slice(), &mut members, wait)
        })?;
        Ok(verdicts)
    }
}

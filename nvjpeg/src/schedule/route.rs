//! Which engines may have a picture: a pure function of its header and the codec's settings.

use smallvec::SmallVec;

use crate::engines::{DecodeLane, EncodeLane, Lane};
use crate::handle::{self, Backend};
use crate::request::{EncodeWork, Source};
use crate::{Engine, Error, Process, Result};

/// About 40 megapixels. The native encoder counts a file's bits in 32 bits, whatever the pixels are.
const NATIVE_ENCODER_WEIGHT: u64 = 120 << 20;

#[derive(Clone, Debug)]
pub(crate) struct Policy {
    pub forced: Option<Engine>,
    pub has_gpu: bool,
    pub require_gpu: bool,
    pub reproducible: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Route<L> {
    /// To be tried in this order. Never empty while the picture is queued.
    pub lanes: SmallVec<[L; 4]>,
    /// A lane that may take it from the first one's queue.
    pub helper: Option<L>,
}

/// Why `lane` cannot decode the file rightly, as far as the header tells.
fn objection_to_file(lane: DecodeLane, source: &Source<'_>) -> Option<&'static str> {
    use DecodeLane::*;
    let frame = source.frame();
    let has_one_scan = source.info.interleaved && frame.process != Process::Progressive;
    match lane {
        Cpu => None,
        _ if frame.process == Process::Lossless || frame.precision != 8 => {
            Some("12-bit and lossless files are decoded by the CPU")
        }
        _ if !frame.has_whole_ratios() => {
            Some("its sampling factors are not whole multiples of each other")
        }
        NativeFromHost => None,
        _ if frame.arithmetic => Some("it uses arithmetic coding"),
        Native => (!has_one_scan).then_some("it has more than one scan"),
        _ if source.strict => Some("nvJPEG cannot tell damage, as strict decoding must"),
        _ if frame.components().len() == 4 => Some("it has four components"),
        Hardware => Backend::Hardware.refusal(&source.info),
        Gpu => Backend::GpuHybrid.refusal(&source.info),
        Hybrid => Backend::Hybrid.refusal(&source.info),
    }
}

fn objection_to_pixels(lane: EncodeLane, work: &EncodeWork<'_>) -> Option<&'static str> {
    match lane {
        EncodeLane::Native if work.options.optimize || work.options.progressive => {
            Some("it writes only baseline files with the standard tables")
        }
        EncodeLane::Native => {
            (work.weight() > NATIVE_ENCODER_WEIGHT).then_some("it has too many pixels")
        }
        EncodeLane::Nvjpeg => handle::Encoder::refusal(work.pixels.view().layout()),
        EncodeLane::Cpu => None,
    }
}

impl Policy {
    /// The lanes that decoding may use at all, in their order.
    pub fn decode_lanes(&self) -> &'static [DecodeLane] {
        use DecodeLane::*;
        match self.forced {
            _ if !self.has_gpu => &[Cpu],
            None => &[Native, NativeFromHost, Hybrid, Cpu],
            Some(Engine::Native) => &[Native, NativeFromHost],
            Some(Engine::Hardware) => &[Hardware],
            Some(Engine::Gpu) => &[Gpu],
            Some(Engine::Hybrid) => &[Hybrid],
            Some(Engine::Cpu) => &[Cpu],
        }
    }

    pub fn encode_lanes(&self) -> &'static [EncodeLane] {
        use EncodeLane::*;
        match self.forced {
            _ if !self.has_gpu => &[Cpu],
            None => &[Native, Nvjpeg, Cpu],
            Some(Engine::Native) => &[Native],
            Some(Engine::Hardware | Engine::Gpu | Engine::Hybrid) => &[Nvjpeg],
            Some(Engine::Cpu) => &[Cpu],
        }
    }

    /// The lane that may take work off the native decoder's queue.
    pub fn helper(&self) -> Option<DecodeLane> {
        let may_help = self.has_gpu && self.forced.is_none() && !self.reproducible;
        may_help.then_some(DecodeLane::Hardware)
    }

    pub fn route_decode(&self, source: &Source<'_>) -> Result<Route<DecodeLane>> {
        let objection = |lane| objection_to_file(lane, source);
        let mut route = self.route(self.decode_lanes().iter().copied(), objection)?;
        if route.lanes[0] == DecodeLane::Native {
            route.helper = self.helper().filter(|&lane| objection(lane).is_none());
        }
        Ok(route)
    }

    /// nvJPEG's engines have a few states, each of which they need back before the next picture. So
    /// they cannot wait behind a caller's work.
    pub fn route_decode_on_a_stream(&self, source: &Source<'_>) -> Result<Route<DecodeLane>> {
        if let Some(engine @ (Engine::Hardware | Engine::Gpu | Engine::Hybrid)) = self.forced {
            return Err(Error::invalid(format!(
                "the codec's {engine} engine does not work on a caller's stream; use `nvjpeg::handle`"
            )));
        }
        let lanes = self.decode_lanes().iter().copied().filter(|&lane| lane != DecodeLane::Hybrid);
        self.route(lanes, |lane| objection_to_file(lane, source))
    }

    pub fn route_encode(&self, work: &EncodeWork<'_>) -> Result<Route<EncodeLane>> {
        self.route(self.encode_lanes().iter().copied(), |lane| objection_to_pixels(lane, work))
    }

    fn route<L: Lane>(
        &self,
        candidates: impl Iterator<Item = L>,
        objection: impl Fn(L) -> Option<&'static str>,
    ) -> Result<Route<L>> {
        let mut lanes = SmallVec::new();
        let mut refusal = None;
        for lane in candidates.filter(|lane| lane.engine() != Engine::Cpu || !self.require_gpu) {
            match objection(lane) {
                None => lanes.push(lane),
                Some(reason) if lanes.is_empty() => refusal = Some((lane, reason)),
                Some(_) => {}
            }
        }
        match refusal {
            Some((lane, reason)) if lanes.is_empty() => {
                return Err(Error::unsupported(reason).context(refused_by(lane.engine())));
            }
            Some((lane, reason)) => note_detour(lane.engine(), &reason),
            None if lanes.is_empty() => return Err(Error::internal("the codec has no engine")),
            None => {}
        }
        Ok(Route { lanes, helper: None })
    }
}

pub(super) fn refused_by(engine: Engine) -> String {
    format!("the {engine} engine cannot take this picture")
}

/// Says why a picture goes on to a slower engine.
#[cfg_attr(not(feature = "tracing"), expect(unused_variables))]
pub(super) fn note_detour(engine: Engine, reason: &dyn std::fmt::Display) {
    #[cfg(feature = "tracing")]
    tracing::debug!(%engine, %reason, "a picture takes a slower path");
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engines::DecodeLane as Lane;
    use crate::request::Pixels;
    use crate::testing::{noise_jpeg, source};
    use crate::{EncodeOptions, ErrorKind, HostImage, Layout, PixelFormat};

    const AUTO: Policy =
        Policy { forced: None, has_gpu: true, require_gpu: false, reproducible: false };

    fn route(
        policy: Policy,
        options: EncodeOptions,
        change: impl FnOnce(&mut Source<'_>),
    ) -> Result<Route<Lane>> {
        let mut source = source(noise_jpeg(16, 16, &options, 0));
        change(&mut source);
        policy.route_decode(&source)
    }

    #[test]
    fn the_fastest_engine_comes_first_and_the_cpu_last() {
        let plain = route(AUTO, EncodeOptions::new(), |_| {}).unwrap();
        assert_eq!(
            (plain.lanes[0], plain.lanes.last(), plain.helper),
            (Lane::Native, Some(&Lane::Cpu), Some(Lane::Hardware))
        );
        let progressive = route(AUTO, EncodeOptions::new().progressive(true), |_| {}).unwrap();
        assert_eq!((progressive.lanes[0], progressive.helper), (Lane::NativeFromHost, None));
        let deep =
            route(AUTO, EncodeOptions::new(), |source| source.info.frame.precision = 12).unwrap();
        assert_eq!(deep.lanes[..], [Lane::Cpu]);
        assert_eq!(
            route(Policy { has_gpu: false, ..AUTO }, EncodeOptions::new(), |_| {}).unwrap().lanes[..],
            [Lane::Cpu]
        );
    }

    #[test]
    fn strict_and_reproducible_work_avoids_the_hardware() {
        let strict = route(AUTO, EncodeOptions::new(), |source| source.strict = true).unwrap();
        assert_eq!(
            (&strict.lanes[..], strict.helper),
            (&[Lane::Native, Lane::NativeFromHost, Lane::Cpu][..], None)
        );
        assert_eq!(
            route(Policy { reproducible: true, ..AUTO }, EncodeOptions::new(), |_| {})
                .unwrap()
                .helper,
            None
        );
    }

    #[test]
    fn giant_pictures_never_reach_nvjpeg() {
        let layout = Layout::new(27_200, 13_272, PixelFormat::Gray).unwrap();
        let pixels = Pixels::Host(HostImage::zeros(layout).unwrap().into());
        let work = EncodeWork::new(pixels, EncodeOptions::new()).unwrap();
        assert_eq!(AUTO.route_encode(&work).unwrap().lanes[..], [EncodeLane::Cpu]);
        let giant = route(AUTO, EncodeOptions::new(), |source| {
            (source.info.frame.width, source.info.frame.height) = (27_200, 13_272)
        });
        assert_eq!(giant.unwrap().lanes[..], [Lane::Native, Lane::NativeFromHost, Lane::Cpu]);
    }

    #[test]
    fn a_demanded_engine_says_why_it_cannot() {
        let hardware = Policy { forced: Some(Engine::Hardware), ..AUTO };
        let error = route(hardware, EncodeOptions::new().progressive(true), |_| {}).unwrap_err();
        assert_eq!(
            error.to_string(),
            "the hardware engine cannot take this picture: it has more than one scan"
        );
        let error = route(Policy { require_gpu: true, ..AUTO }, EncodeOptions::new(), |source| {
            source.info.frame.precision = 12
        })
        .unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Unsupported);
    }
}

//! The codec, whose methods start jobs.

use std::process;
use std::sync::{Arc, OnceLock};

use nvjpeg::cuda_stream::{Device, Stream};
use nvjpeg::{CodecBuilder, Convert, Encode, Engine, KeepMetadata, Limits, SampleType};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::array::{Array, Memory};
use crate::errors::{exception, invalid, named};
use crate::job::{Job, interruptibly};
use crate::keywords::{Keywords, set_if};
use crate::options::{DecodeOptions, take_encode_options, take_format};
use crate::pixels::Imported;
use crate::source::Picture;
use crate::tensor::Recipe;
use crate::withheld::Withheld;

/// A loader keeps thousands of pictures waiting, and the caller bounds them, not the queue.
const QUEUE_CAPACITY: usize = 1 << 16;

/// The process in which a codec first opened a GPU. CUDA does not work in its forks.
static GPU_PROCESS: OnceLock<u32> = OnceLock::new();

const ENGINES: &[(&str, Engine)] = &[
    ("native", Engine::Native),
    ("hardware", Engine::Hardware),
    ("gpu", Engine::Gpu),
    ("hybrid", Engine::Hybrid),
    ("cpu", Engine::Cpu),
];

type Objects<'py> = Vec<Bound<'py, PyAny>>;

#[pyclass(frozen, module = "nvjpeg_rs._native")]
pub struct Codec {
    codec: nvjpeg::Codec,
    withheld: Arc<Withheld>,
    import_stream: OnceLock<Stream>,
}

fn take_builder(keywords: &Keywords<'_>) -> PyResult<CodecBuilder> {
    let limits = keywords.set(Limits::new(), "max_pixels", Limits::max_pixels)?;
    let limits = keywords.set(limits, "max_input_bytes", Limits::max_input_bytes)?;
    let limits = keywords.set(limits, "max_scans", Limits::max_scans)?;
    let limits = keywords.set(limits, "max_work", Limits::max_work)?;
    let limits = keywords.set(limits, "max_metadata_bytes", Limits::max_metadata_bytes)?;
    let builder = nvjpeg::Codec::builder().queue_capacity(QUEUE_CAPACITY).limits(limits);
    let builder = keywords.set(builder, "device", CodecBuilder::device)?;
    let builder = keywords.set(builder, "require_gpu", CodecBuilder::require_gpu)?;
    let builder = keywords.set(builder, "reproducible", CodecBuilder::reproducible)?;
    let builder = keywords.set(builder, "threads", CodecBuilder::threads)?;
    let builder = keywords.set(builder, "device_memory", CodecBuilder::device_memory)?;
    keywords.set(builder, "host_memory", CodecBuilder::host_memory)
}

fn refuse_forked_gpu() -> PyResult<()> {
    if GPU_PROCESS.get().is_none_or(|&owner| owner == process::id()) {
        return Ok(());
    }
    let message = "this process was forked from one that uses a GPU, and CUDA does not survive a fork; \
                   start it with the 'spawn' method, or use Codec(engine='cpu') here";
    Err(named("UnavailableError", message.into()))
}

impl Codec {
    /// The codec's GPU, which must have the number `ordinal` if that is given.
    fn gpu(&self, py: Python<'_>, ordinal: Option<usize>) -> PyResult<&Device> {
        refuse_forked_gpu()?;
        let device = py.detach(|| self.codec.device()).map_err(exception)?;
        GPU_PROCESS.get_or_init(process::id);
        match ordinal.filter(|&ordinal| ordinal != device.ordinal()) {
            Some(other) => Err(invalid(format!(
                "this codec works on cuda:{}; for cuda:{other}, make a Codec(device={other})",
                device.ordinal()
            ))),
            None => Ok(device),
        }
    }

    /// The stream on which other libraries' arrays become ready.
    pub fn import_stream(&self, py: Python<'_>, ordinal: i32) -> PyResult<Stream> {
        let device = self.gpu(py, Some(ordinal as usize))?;
        if let Some(stream) = self.import_stream.get() {
            return Ok(stream.clone());
        }
        let stream = device.stream().map_err(exception)?;
        Ok(self.import_stream.get_or_init(|| stream).clone())
    }

    /// What keeps the results if `device` names the GPU, once there is room for more of them.
    fn destination(&self, py: Python<'_>, device: &str) -> PyResult<Option<Arc<Withheld>>> {
        let ordinal = match (device, device.strip_prefix("cuda:").map(str::parse)) {
            ("cpu", _) => return Ok(None),
            ("cuda", _) => None,
            (_, Some(Ok(ordinal))) => Some(ordinal),
            _ => {
                return Err(invalid(format!(
                    "device must be 'cpu', 'cuda' or like 'cuda:0', not {device:?}"
                )));
            }
        };
        self.gpu(py, ordinal)?;
        let room = interruptibly(py, |patience| match self.withheld.make_room(patience) {
            Ok(false) => None,
            outcome => Some(outcome),
        })?;
        room.map_err(exception)?;
        Ok(Some(self.withheld.clone()))
    }

    /// Takes all the keywords that are left, as the options of every picture.
    fn pictures(&self, sources: &Objects<'_>, keywords: Keywords<'_>) -> PyResult<Vec<Picture>> {
        let options = DecodeOptions::take(&keywords)?;
        keywords.finish()?;
        sources.iter().map(|source| Picture::new(source, &options, Some(self))).collect()
    }

    fn submit_all<J: nvjpeg::Job<Output: 'static> + 'static>(
        &self,
        py: Python<'_>,
        jobs: impl IntoIterator<Item = J> + Send,
    ) -> Vec<nvjpeg::Pending<J::Output>> {
        py.detach(|| jobs.into_iter().map(|job| self.codec.submit(job)).collect())
    }
}

#[pymethods]
impl Codec {
    #[new]
    fn new(settings: &Bound<'_, PyDict>) -> PyResult<Self> {
        let keywords = Keywords::new(settings)?;
        let engine = keywords.choose("engine", ENGINES)?;
        let builder = set_if(take_builder(&keywords)?, engine, CodecBuilder::engine);
        keywords.finish()?;
        let may_use_gpu = engine != Some(Engine::Cpu);
        if may_use_gpu {
            refuse_forked_gpu()?;
        }
        let codec = settings.py().detach(|| builder.build()).map_err(exception)?;
        if may_use_gpu && Device::count().is_ok() {
            GPU_PROCESS.get_or_init(process::id);
        }
        Ok(Self { codec, withheld: Arc::new(Withheld::new()), import_stream: OnceLock::new() })
    }

    fn gpu_number(&self, py: Python<'_>) -> PyResult<usize> {
        Ok(self.gpu(py, None)?.ordinal())
    }

    fn warm_up(&self, py: Python<'_>) -> PyResult<()> {
        py.detach(|| self.codec.warm_up()).map_err(exception)
    }

    fn decode(
        &self,
        sources: Objects<'_>,
        device: &str,
        options: &Bound<'_, PyDict>,
    ) -> PyResult<Job> {
        let py = options.py();
        let pictures = self.pictures(&sources, Keywords::new(options)?)?;
        let are_signed = Vec::from_iter(pictures.iter().map(|picture| picture.is_signed));
        let decodes = pictures.into_iter().map(|picture| picture.decode);
        let Some(withheld) = self.destination(py, device)? else {
            return Ok(Job::new(self.submit_all(py, decodes), move |index, decoded| {
                let (layout, is_truncated) = (decoded.layout().clone(), decoded.is_truncated());
                let memory = match layout.sample_type() {
                    SampleType::U16 => {
                        Memory::on_host(decoded.into_image().into_vec_u16().expect("it is deep"))
                    }
                    _ => Memory::on_host(decoded.into_image().into_vec()),
                };
                Ok(Array::image(memory, &layout, are_signed[index], is_truncated))
            }));
        };
        let pendings = self.submit_all(py, decodes.map(nvjpeg::Decode::on_device));
        Ok(Job::new(pendings, move |index, decoded| {
            let (layout, is_truncated) = (decoded.layout().clone(), decoded.is_truncated());
            let memory = Memory::on_device(decoded.into_image().into_buffer(), &withheld)?;
            Ok(Array::image(memory, &layout, are_signed[index], is_truncated))
        }))
    }

    fn to_tensor(
        &self,
        sources: Objects<'_>,
        device: &str,
        options: &Bound<'_, PyDict>,
    ) -> PyResult<Job> {
        let (py, keywords) = (options.py(), Keywords::new(options)?);
        let recipe = Recipe::take(&keywords)?;
        let pictures = self.pictures(&sources, keywords)?;
        let decodes = pictures.into_iter().map(|picture| picture.decode).collect();
        let withheld = self.destination(py, device)?;
        Ok(py.detach(|| recipe.submit(&self.codec, decodes, withheld)))
    }

    fn encode(&self, images: Objects<'_>, options: &Bound<'_, PyDict>) -> PyResult<Job> {
        let keywords = Keywords::new(options)?;
        let is_lossless =
            options.get_item("lossless")?.map_or(Ok(false), |value| value.is_truthy())?;
        let precision = keywords.take("precision")?.unwrap_or(if is_lossless { 16 } else { 12 });
        let (format, settings) = (take_format(&keywords)?, take_encode_options(&keywords)?);
        keywords.finish()?;
        let mut jobs = Vec::new();
        for image in &images {
            let pixels = Imported::new(image, Some(self))?.into_pixels(format, precision)?;
            jobs.push(Encode::new(pixels, &settings));
        }
        Ok(Job::new(self.submit_all(options.py(), jobs), |_, file| Ok(file.into_vec())))
    }

    fn convert(&self, sources: Objects<'_>, options: &Bound<'_, PyDict>) -> PyResult<Job> {
        let keywords = Keywords::new(options)?;
        let settings = take_encode_options(&keywords)?;
        let kinds = [
            ("none", KeepMetadata::None),
            ("color", KeepMetadata::Color),
            ("all", KeepMetadata::All),
        ];
        let keep = keywords.choose("keep_metadata", &kinds)?;
        let job = |picture: Picture| {
            set_if(Convert::new(picture.decode, &settings), keep, Convert::keep_metadata)
        };
        let jobs = self.pictures(&sources, keywords)?.into_iter().map(job);
        Ok(Job::new(self.submit_all(options.py(), jobs), |_, file| Ok(file.into_vec())))
    }
}

//! The codec, whose methods start jobs.

use std::mem;
use std::sync::OnceLock;
use std::time::Duration;

use nvjpeg::cuda_stream::{Device, DeviceBuffer, Stream, exempt_thread_from_capture};
use nvjpeg::{
    CodecBuilder, Convert, Converted, Encode, Engine, KeepMetadata, SampleType, Transform,
};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyIterator, PyList, PyTuple};

use crate::allocator::{self, Purger};
use crate::array::Array;
use crate::errors::{exception, invalid};
use crate::imported::{Imported, Span};
use crate::job::{Job, interruptibly};
use crate::keywords::{Keywords, set_if};
use crate::marks::Marks;
use crate::memory::Memory;
use crate::options::{DecodeOptions, take_encode_options, take_format, take_limits};
use crate::pixels::Reading;
use crate::source::{Call, Picture};
use crate::tensor::{Destination, Plan};
use crate::{fork, stats, withheld};

/// Past this many bytes that wait for their consumer, new jobs wait too.
const MOST_WITHHELD: usize = 1 << 30;

/// How long a codec's end waits for consumers, before it leaves their memory to a later codec.
const LAST_PATIENCE: Duration = Duration::from_millis(100);

const ENGINES: &[(&str, Engine)] = &[
    ("native", Engine::Native),
    ("hardware", Engine::Hardware),
    ("gpu", Engine::Gpu),
    ("hybrid", Engine::Hybrid),
    ("cpu", Engine::Cpu),
];

const KINDS_OF_METADATA: &[(&str, KeepMetadata)] =
    &[("none", KeepMetadata::None), ("color", KeepMetadata::Color), ("all", KeepMetadata::All)];

type Objects<'py> = Vec<Bound<'py, PyAny>>;

#[pyclass(frozen, module = "nvjpeg_rs._native")]
pub struct Codec {
    /// `None` only while it is being dropped.
    inner: Option<nvjpeg::Codec>,
    /// Set once arrays on it have come or gone.
    gpu: OnceLock<Device>,
    import_stream: OnceLock<Stream>,
    /// Set once it has handed out device arrays.
    giver: OnceLock<withheld::Giver>,
    _purger: Purger,
}

/// A loader's clone of the codec. Its batches start in order, and take turns with other calls.
#[pyclass(frozen, module = "nvjpeg_rs._native")]
pub struct Loader(nvjpeg::Codec);

fn take_builder(keywords: &Keywords<'_>) -> PyResult<CodecBuilder> {
    let builder = set_if(nvjpeg::Codec::builder(), take_limits(keywords)?, CodecBuilder::limits);
    let builder = keywords.set(builder, "device", CodecBuilder::device)?;
    let builder = keywords.set(builder, "require_gpu", CodecBuilder::require_gpu)?;
    let builder = keywords.set(builder, "reproducible", CodecBuilder::reproducible)?;
    let builder = keywords.set(builder, "threads", CodecBuilder::threads)?;
    let builder = keywords.set(builder, "device_memory", CodecBuilder::device_memory)?;
    keywords.set(builder, "host_memory", |builder, bytes| {
        allocator::be_frugal();
        builder.host_memory(bytes)
    })
}

fn release_down_to(py: Python<'_>, device: &Device, most_bytes: usize) -> PyResult<()> {
    let step = |patience| match withheld::release(device, most_bytes, patience) {
        Ok(false) => None,
        outcome => Some(outcome.map(drop)),
    };
    interruptibly(py, step)?.map_err(exception)
}

impl Drop for Codec {
    fn drop(&mut self) {
        // It waits for its threads, and Python's others need not.
        let owned = (self.inner.take(), self.gpu.take(), self.import_stream.take());
        if fork::has_lost_the_gpu() && owned.1.is_some() {
            return mem::forget(owned);
        }
        let has_withheld = self.giver.get().is_some();
        let end = move || {
            if let Some(device) = owned.1.as_ref().filter(|_| has_withheld) {
                // The second look frees what the first has waited for.
                for patience in [LAST_PATIENCE, Duration::ZERO] {
                    let _ = withheld::release(device, 0, patience);
                }
            }
            drop(owned);
        };
        Python::try_attach(|py| py.detach(end));
    }
}

impl Codec {
    fn codec(&self) -> &nvjpeg::Codec {
        self.inner.as_ref().expect("a live codec has it")
    }

    /// The codec's GPU, which must have the number `ordinal` if that is given.
    fn gpu(&self, py: Python<'_>, ordinal: Option<usize>) -> PyResult<&Device> {
        fork::require_the_gpu()?;
        let device = py.detach(|| self.codec().device()).map_err(exception)?;
        fork::note_use_of_the_gpu();
        match ordinal.filter(|&ordinal| ordinal != device.ordinal()) {
            Some(other) => Err(invalid(format!(
                "this codec works on cuda:{}; for cuda:{other}, make a Codec(device={other})",
                device.ordinal()
            ))),
            None => Ok(self.gpu.get_or_init(|| device.clone())),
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

    /// Whether `device` names the GPU.
    fn is_gpu(&self, py: Python<'_>, device: &str) -> PyResult<bool> {
        let ordinal = match (device, device.strip_prefix("cuda:").map(str::parse)) {
            ("cpu", _) => return Ok(false),
            ("cuda", _) => None,
            (_, Some(Ok(ordinal))) => Some(ordinal),
            _ => {
                return Err(invalid(format!(
                    "device must be 'cpu', 'cuda' or like 'cuda:0', not {device:?}"
                )));
            }
        };
        self.gpu(py, ordinal).map(|_| true)
    }

    /// Gets released arrays' memory back, before more are made. Under a cap a call may need all of it, but a loader, which
    /// `runs_ahead` by a bounded share, must not wait for the consumer at every batch.
    fn make_room(&self, py: Python<'_>, runs_ahead: bool) -> PyResult<()> {
        let Some(device) = self.gpu.get().filter(|_| !fork::has_lost_the_gpu()) else {
            return Ok(());
        };
        self.giver.get_or_init(withheld::Giver::count);
        let most_bytes = match device.device_pool().usage().cap {
            Some(cap) if runs_ahead => cap / 4,
            Some(_) => 0,
            None => MOST_WITHHELD,
        };
        release_down_to(py, device, most_bytes)
    }

    /// Takes all the keywords that are left, as the options of every picture.
    fn pictures(&self, sources: &Objects<'_>, keywords: Keywords<'_>) -> PyResult<Vec<Picture>> {
        let options = DecodeOptions::take(&keywords)?;
        keywords.finish()?;
        let call = Call { codec: Some(self), ..Call::new(&options) };
        (0..).zip(sources).map(|(index, source)| call.picture(index, source)).collect()
    }

    /// Another library's bytes on the GPU, to be written after its work so far.
    fn writable(
        &self,
        array: &Bound<'_, PyAny>,
        is_ordered: bool,
    ) -> PyResult<(DeviceBuffer<u8>, Stream)> {
        let Imported { span, axes, element_bytes, .. } =
            Imported::open(array, Some(self), is_ordered)?;
        let own_bytes =
            axes.iter().fold(element_bytes, |bytes, axis| bytes.saturating_mul(axis.len));
        match span {
            Span::Device(buffer, stream) if buffer.len() == own_bytes => Ok((buffer, stream)),
            _ => Err(invalid("only contiguous bytes on the GPU can be written")),
        }
    }

    /// They must be of one library and one stream.
    fn all_writable(&self, arrays: &Objects<'_>) -> PyResult<Vec<DeviceBuffer<u8>>> {
        let (buffers, streams): (_, Vec<_>) = (0..)
            .zip(arrays)
            .map(|(index, array)| self.writable(array, index > 0))
            .collect::<PyResult<_>>()?;
        // An event that is recorded only when a picture needs it would also wait for later imports.
        streams.last().map(Stream::record).transpose().map_err(exception)?;
        Ok(buffers)
    }

    fn submit_all<J: nvjpeg::Job<Output: 'static> + 'static>(
        &self,
        py: Python<'_>,
        jobs: impl IntoIterator<Item = J> + Send,
    ) -> Vec<nvjpeg::Pending<J::Output>> {
        // With a clone of its own, the call takes turns with others.
        let codec = self.codec().clone();
        py.detach(|| jobs.into_iter().map(|job| codec.submit(job)).collect())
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
            fork::require_the_gpu()?;
        }
        let codec = settings.py().detach(|| builder.build()).map_err(exception)?;
        if may_use_gpu && Device::count().is_ok() {
            fork::note_use_of_the_gpu();
        }
        Ok(Self {
            inner: Some(codec),
            gpu: OnceLock::new(),
            import_stream: OnceLock::new(),
            giver: OnceLock::new(),
            _purger: Purger::start()?,
        })
    }

    fn gpu_number(&self, py: Python<'_>) -> PyResult<usize> {
        Ok(self.gpu(py, None)?.ordinal())
    }

    fn release_memory(&self, py: Python<'_>) -> PyResult<()> {
        let device = self.gpu(py, None)?;
        release_down_to(py, device, 0)?;
        py.detach(|| device.device_pool().trim()).map_err(exception)
    }

    fn limit_working_memory(&self, py: Python<'_>, bytes: Option<usize>) -> PyResult<()> {
        py.detach(|| self.codec().limit_working_memory(bytes)).map_err(exception)
    }

    fn loader(&self) -> Loader {
        Loader(self.codec().clone())
    }

    fn stats<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        stats::to_dict(py, py.detach(|| self.codec().stats()).map_err(exception)?)
    }

    fn warm_up(&self, py: Python<'_>) -> PyResult<()> {
        py.detach(|| self.codec().warm_up()).map_err(exception)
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
        let is_on_device = self.is_gpu(py, device)?;
        if !is_on_device {
            return Ok(Job::new(self.submit_all(py, decodes), move |index, decoded| {
                let layout = decoded.layout().clone();
                let marks = Marks::from(&decoded);
                let memory = match layout.sample_type() {
                    SampleType::U16 => {
                        Memory::on_host(decoded.into_image().into_vec_u16().expect("it is deep"))
                    }
                    _ => Memory::on_host(decoded.into_image().into_vec()),
                };
                Ok(Array::image(memory, layout, are_signed[index], marks))
            }));
        }
        self.make_room(py, false)?;
        let pendings =
            self.submit_all(py, decodes.map(|decode| decode.map(nvjpeg::Decode::on_device)));
        Ok(Job::new(pendings, move |index, decoded| {
            let layout = decoded.layout().clone();
            let marks = Marks::from(&decoded);
            let memory = Memory::on_device(decoded.into_image().into_buffer())?;
            Ok(Array::image(memory, layout, are_signed[index], marks))
        }))
    }

    /// Keeps this thread's calls to CUDA from spoiling a graph that another thread captures.
    fn spare_captures(&self, py: Python<'_>) -> PyResult<()> {
        exempt_thread_from_capture();
        self.gpu(py, None)?.make_current().map(drop).map_err(exception)
    }

    /// Copies an array on the GPU into another library's bytes, and waits for that.
    fn copy(&self, array: &Array, into: &Bound<'_, PyAny>) -> PyResult<()> {
        let (mut buffer, stream) = self.writable(into, false)?;
        let own = array.buffer().ok_or_else(|| invalid("the array is not on the GPU"))?;
        let copy = || stream.copy(own, &mut buffer).and_then(|()| stream.record()?.wait());
        into.py().detach(copy).map_err(exception)
    }

    /// Each of the `items` is taken in before the next is asked for, as a generator may reuse its
    /// buffer. `numbers` are theirs in the call, and choose their seeds. Also returns their labels, and the
    /// bytes that their files or pixels take.
    ///
    /// `into` has another library's memory for each view. If it is empty, the arrays are only to be copied.
    #[pyo3(signature = (plan, items, numbers, device, *, must_copy, loader = None, into = None, seed = None))]
    #[expect(clippy::too_many_arguments, reason = "most are keywords")]
    fn to_tensors<'py>(
        &self,
        plan: &Plan,
        items: Bound<'py, PyIterator>,
        numbers: Bound<'py, PyIterator>,
        device: &str,
        must_copy: bool,
        loader: Option<&Loader>,
        into: Option<Objects<'py>>,
        seed: Option<u64>,
    ) -> PyResult<(Job, Objects<'py>, usize)> {
        let py = items.py();
        let call = Call {
            codec: Some(self),
            makes_floats: plan.makes_floats(),
            must_copy,
            seed,
            options: &plan.pictures,
        };
        let is_on_device = self.is_gpu(py, device)?;
        let mut decodes = Vec::new();
        let mut labels = Vec::new();
        let mut input_bytes = 0;
        for (item, number) in items.zip(numbers) {
            let item = item?;
            let is_pair = item.is_instance_of::<PyTuple>() || item.is_instance_of::<PyList>();
            let [source, label] =
                if is_pair { item.extract()? } else { [item, py.None().into_bound(py)] };
            let picture = call.picture(number?.extract()?, &source)?;
            input_bytes += picture.input_bytes;
            decodes.push(picture.decode);
            labels.push(label);
        }
        let to = match into {
            _ if !is_on_device => Destination::Host,
            None => self.make_room(py, loader.is_some()).map(|()| Destination::Device)?,
            Some(arrays) if arrays.is_empty() => Destination::Device,
            Some(arrays) => Destination::Given(self.all_writable(&arrays)?),
        };
        let own = self.codec().clone();
        let codec = loader.map_or(&own, |loader| &loader.0);
        let job = py.detach(|| plan.submit(codec, decodes, to)).map_err(exception)?;
        Ok((job, labels, input_bytes))
    }

    fn encode(&self, images: Objects<'_>, options: &Bound<'_, PyDict>) -> PyResult<Job> {
        let keywords = Keywords::new(options)?;
        let reading = Reading {
            format: take_format(&keywords)?,
            precision: keywords.take("precision")?,
            usual_precision: if keywords.is_true("lossless")? { 16 } else { 12 },
            is_scaled: false,
            must_copy: false,
        };
        let settings = take_encode_options(&keywords)?;
        keywords.finish()?;
        let mut jobs = Vec::new();
        for image in &images {
            let imported = Imported::new(image, Some(self))?;
            if imported.axes.len() > 1 && imported.copy_of_file(image.py())?.is_some() {
                return Err(invalid(
                    "the array holds a JPEG file, not pixels; `convert` encodes those again",
                ));
            }
            let pixels = imported.into_pixels(image.py(), reading)?;
            jobs.push(Encode::new(pixels, &settings));
        }
        Ok(Job::new(self.submit_all(options.py(), jobs), |_, file| Ok(file.into_vec())))
    }

    fn convert(&self, sources: Objects<'_>, options: &Bound<'_, PyDict>) -> PyResult<Job> {
        let keywords = Keywords::new(options)?;
        let settings = take_encode_options(&keywords)?;
        let keep = keywords.choose("keep_metadata", KINDS_OF_METADATA)?;
        let job = |picture: Picture| {
            picture
                .decode
                .map(|decode| set_if(Convert::new(decode, &settings), keep, Convert::keep_metadata))
        };
        let jobs = self.pictures(&sources, keywords)?.into_iter().map(job);
        Ok(Job::new(self.submit_all(options.py(), jobs), |_, file| Ok(parts_of(file))))
    }

    fn transform(&self, sources: Objects<'_>, options: &Bound<'_, PyDict>) -> PyResult<Job> {
        let keywords = Keywords::new(options)?;
        let keep = keywords.choose("keep_metadata", KINDS_OF_METADATA)?;
        let trim = keywords.take("trim")?;
        let optimize = keywords.take("optimize")?;
        let progressive = keywords.take("progressive")?;
        let compact = keywords.take("compact")?;
        let job = |decode| {
            let job = set_if(Transform::new(decode), keep, Transform::keep_metadata);
            let job = set_if(job, trim, Transform::trim);
            let job = set_if(job, optimize, Transform::optimize);
            let job = set_if(job, progressive, Transform::progressive);
            set_if(job, compact, Transform::compact)
        };
        let pictures = self.pictures(&sources, keywords)?;
        let jobs = pictures.into_iter().map(|picture| picture.decode.map(job));
        Ok(Job::new(self.submit_all(options.py(), jobs), |_, file| Ok(parts_of(file))))
    }
}

/// Its bytes, the metadata that it has lost, and its marks.
fn parts_of(file: Converted) -> (Vec<u8>, Vec<String>, Marks) {
    let marks = Marks::from(&file);
    let lost = Vec::from_iter(file.lost_metadata().map(String::from));
    (file.into_vec(), lost, marks)
}

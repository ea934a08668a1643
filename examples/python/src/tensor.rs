//! Batch tensors, of the type that the caller names.

use dlpark::ffi::DLDataType;
use half::{bf16, f16};
use nvjpeg::cuda_stream::{DeviceBuffer, Event};
use nvjpeg::{
    Codec, Decode, Element, Patches, Resize, Tensor, TensorLayout, TensorOptions, Tiles, ToTensors,
};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::array::{Array, Dtype};
use crate::errors::{exception, invalid};
use crate::job::Job;
use crate::keywords::{Keywords, choose, convert, set_if};
use crate::marks::Marks;
use crate::members::Members;
use crate::memory::Memory;
use crate::options::{DecodeOptions, FILTERS, take_format};
use crate::recipe;

/// All that is the same for each batch of a loader.
#[pyclass(frozen, module = "nvjpeg_rs._native")]
pub struct Plan {
    views: Vec<TensorOptions>,
    /// For each view, whether it is of patches. Those come as one row each.
    are_flat: Vec<bool>,
    dtype: Dtype,
    submit: Submit,
    pub pictures: DecodeOptions,
}

/// Where a batch's tensors go.
pub enum Destination {
    Host,
    Device,
    /// Another library's memory, for each view.
    Given(Vec<DeviceBuffer<u8>>),
}

type Pictures = Vec<nvjpeg::Result<Decode<'static>>>;
type Submit = fn(&Plan, &Codec, Pictures, Destination) -> nvjpeg::Result<Job>;

const DTYPES: [(Dtype, Submit); 5] = [
    (Dtype("float32", DLDataType::F32), submit::<f32>),
    (Dtype("float16", DLDataType::F16), submit::<f16>),
    (Dtype("bfloat16", DLDataType::BF16), submit::<bf16>),
    (Dtype::U8, submit::<u8>),
    (Dtype::U16, submit::<u16>),
];

#[pymethods]
impl Plan {
    /// `options` are those of the pictures, and the `dtype`.
    #[new]
    fn new(views: Vec<Bound<'_, PyDict>>, options: &Bound<'_, PyDict>) -> PyResult<Self> {
        let (views, are_flat) = views.iter().map(read_view).collect::<PyResult<_>>()?;
        let keywords = Keywords::new(options)?;
        let dtypes = DTYPES.map(|row| (row.0.0, row));
        let (dtype, submit) = keywords.choose("dtype", &dtypes)?.unwrap_or(DTYPES[0]);
        let pictures = DecodeOptions::take(&keywords)?;
        keywords.finish()?;
        Ok(Self { views, are_flat, dtype, submit, pictures })
    }

    /// Each view's width and height, unless they depend on the pictures.
    fn sizes(&self) -> Vec<Option<(u32, u32)>> {
        self.views.iter().map(TensorOptions::size).collect()
    }
}

impl Plan {
    pub fn makes_floats(&self) -> bool {
        self.dtype.0.contains("float")
    }

    pub fn submit(
        &self,
        codec: &Codec,
        pictures: Pictures,
        to: Destination,
    ) -> nvjpeg::Result<Job> {
        (self.submit)(self, codec, pictures, to)
    }
}

/// The fields of one of the Python package's dataclasses.
fn fields_of<'py>(value: &Bound<'py, PyAny>) -> PyResult<Keywords<'py>> {
    Keywords::new(value.getattr("__dict__")?.cast()?)
}

/// Also returns whether it is of patches.
fn read_size(size: &Bound<'_, PyAny>) -> PyResult<(TensorOptions, bool)> {
    let kind = size.get_type().name()?.to_string();
    let fields = fields_of(size);
    let options = match (kind.as_str(), &fields) {
        ("Padded", Ok(fields)) => TensorOptions::padded(fields.require("multiple")?),
        ("Patches", Ok(fields)) => {
            let pixels = fields.require("min_pixels")?..=fields.require("max_pixels")?;
            TensorOptions::patches(Patches::new(
                fields.require("side")?,
                fields.require("merge")?,
                fields.require("frames")?,
                pixels,
            ))
        }
        ("LlavaNextTiles", Ok(fields)) => {
            let grids: Vec<[u32; 2]> = fields.require("grids")?;
            TensorOptions::tiles(Tiles::llava_next(
                fields.require("side")?,
                grids.into_iter().map(Into::into),
            ))
        }
        ("InternVlTiles", Ok(fields)) => {
            let counts = fields.require("fewest")?..=fields.require("most")?;
            TensorOptions::tiles(Tiles::intern_vl(fields.require("side")?, counts))
        }
        _ => convert("size", size)
            .map(|[width, height]: [u32; 2]| TensorOptions::new(width, height))?,
    };
    Ok((options, kind == "Patches"))
}

fn read_view(view: &Bound<'_, PyDict>) -> PyResult<(TensorOptions, bool)> {
    let keywords = Keywords::new(view)?;
    let recipe = keywords.take("recipe")?.as_ref().map(recipe::read).transpose()?;
    let own_size =
        recipe.as_ref().map(|recipe| recipe.size()).transpose().map_err(exception)?.flatten();
    let (options, is_flat) = match (keywords.take("size")?, own_size) {
        (Some(size), _) => read_size(&size)?,
        (None, Some((width, height))) => (TensorOptions::new(width, height), false),
        (None, None) => {
            return Err(invalid(
                "the pictures do not all get one size: give `size`, such as (224, 224) or Padded(32)",
            ));
        }
    };
    let layouts = [("nchw", TensorLayout::Nchw), ("nhwc", TensorLayout::Nhwc)];
    let options = set_if(options, recipe, TensorOptions::recipe);
    let options = set_if(options, keywords.choose("layout", &layouts)?, TensorOptions::layout);
    let options = set_if(options, take_format(&keywords)?, TensorOptions::format);
    let options = set_if(options, take_resize(&keywords)?, TensorOptions::resize);
    let options = set_if(options, keywords.choose("filter", FILTERS)?, TensorOptions::filter);
    let mut options =
        keywords.set(options, "normalize", |options, [mean, deviation]: [[f32; 3]; 2]| {
            options.normalize(mean, deviation)
        })?;
    if let Some(erase) = keywords.take("erase")? {
        let fields = fields_of(&erase)
            .map_err(|_| invalid(format!("erase must be an Erasing, not {erase:?}")))?;
        options = options.erase(
            recipe::erasing(&fields)?,
            fields.require("mean")?,
            fields.require("deviation")?,
        );
    }
    keywords.finish()?;
    Ok((options, is_flat))
}

fn take_resize(keywords: &Keywords<'_>) -> PyResult<Option<Resize>> {
    let Some(value) = keywords.take::<Bound<'_, PyAny>>("resize")? else { return Ok(None) };
    if value.eq("stretch")? {
        return Ok(Some(Resize::Stretch));
    }
    type Read = fn(&Bound<'_, PyAny>) -> PyResult<Resize>;
    let rules: [(&str, Read); 3] = [
        ("shorter_side", |side| convert("the side", side).map(Resize::ShorterSide)),
        ("shortest_edge", |side| convert("the edge", side).map(Resize::ShortestEdge)),
        ("letterbox", |color| convert("the colour", color).map(Resize::Letterbox)),
    ];
    let (rule, argument) = value.extract::<(String, Bound<'_, PyAny>)>().map_err(|_| {
        invalid(format!("a tensor's resize must be 'stretch' or a pair like ('shorter_side', 256), not {value:?}"))
    })?;
    choose("resize", &rule, &rules)?(&argument).map(Some)
}

/// For each view: its array, unless its memory was given, and what became of its pictures.
type Finished = Vec<(Option<Array>, Members)>;

fn job<M: Send + 'static>(
    plan: &Plan,
    pending: nvjpeg::Pending<Vec<Tensor<M>>>,
    memory: fn(M) -> nvjpeg::Result<Option<Memory>>,
) -> Job {
    let (dtype, are_flat) = (plan.dtype, plan.are_flat.clone());
    let finish = move |(tensor, &is_flat): (Tensor<M>, &bool)| {
        let [entries, rest @ ..] = tensor.shape();
        let shape =
            if is_flat { vec![entries, rest.iter().product()] } else { tensor.shape().to_vec() };
        let members = tensor.members().to_vec();
        let marks = members.iter().flatten().map(Marks::from).fold(Marks::default(), Marks::either);
        let array =
            memory(tensor.into_data())?.map(|memory| Array::new(memory, shape, dtype, marks));
        Ok((array, Members(members)))
    };
    Job::new(vec![pending], move |_, tensors| {
        tensors.into_iter().zip(&are_flat).map(finish).collect::<nvjpeg::Result<Finished>>()
    })
}

fn submit<T: Element>(
    plan: &Plan,
    codec: &Codec,
    pictures: Pictures,
    to: Destination,
) -> nvjpeg::Result<Job> {
    Ok(match to {
        Destination::Host => {
            let pending = codec.submit(ToTensors::on_host::<T>(pictures, &plan.views));
            job(plan, pending, |elements| Ok(Some(Memory::on_host(elements))))
        }
        Destination::Device => {
            let pending = codec.submit(ToTensors::on_device::<T>(pictures, &plan.views));
            job(plan, pending, |buffer| Memory::on_device(buffer.cast()?).map(Some))
        }
        Destination::Given(buffers) => {
            let buffers =
                buffers.into_iter().map(DeviceBuffer::cast::<T>).collect::<Result<Vec<_>, _>>()?;
            let pending =
                codec.submit(ToTensors::in_memory(pictures, plan.views.iter().zip(buffers)));
            job(plan, pending, |mut buffer| {
                // The slot of a picture that failed may still be on its way to zeros.
                buffer.as_mut_slice().pending_uses()?.iter().try_for_each(Event::wait)?;
                Ok(None)
            })
        }
    })
}

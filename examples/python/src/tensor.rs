//! Batch tensors, of the type that the caller names.

use dlpark::ffi::DLDataType;
use half::{bf16, f16};
use nvjpeg::{
    Codec, Decode, Element, Member, Resize, Tensor, TensorLayout, TensorOptions, ToTensor,
};
use pyo3::prelude::*;

use crate::array::{Array, Dtype};
use crate::errors::invalid;
use crate::job::{Job, value_or_exception};
use crate::keywords::{Keywords, choose, convert, set_if};
use crate::marks::Marks;
use crate::memory::Memory;
use crate::options::{FILTERS, take_format};

/// A tensor's options, and the way to start it for its type of element.
pub struct Recipe {
    options: TensorOptions,
    dtype: Dtype,
    submit: Submit,
}

type Submit = fn(&Recipe, &Codec, Vec<Decode<'static>>, bool) -> Job;

const DTYPES: [(Dtype, Submit); 5] = [
    (Dtype("float32", DLDataType::F32), submit::<f32>),
    (Dtype("float16", DLDataType::F16), submit::<f16>),
    (Dtype("bfloat16", DLDataType::BF16), submit::<bf16>),
    (Dtype::U8, submit::<u8>),
    (Dtype::U16, submit::<u16>),
];

impl Recipe {
    pub fn take(keywords: &Keywords<'_>) -> PyResult<Self> {
        let [width, height] =
            keywords.take("size")?.ok_or_else(|| invalid("size cannot be None"))?;
        let layouts = [("nchw", TensorLayout::Nchw), ("nhwc", TensorLayout::Nhwc)];
        let options = TensorOptions::new(width, height);
        let options = set_if(options, keywords.choose("layout", &layouts)?, TensorOptions::layout);
        let options = set_if(options, take_format(keywords)?, TensorOptions::format);
        let options = set_if(options, take_resize(keywords)?, TensorOptions::resize);
        let options = set_if(options, keywords.choose("filter", FILTERS)?, TensorOptions::filter);
        let options =
            keywords.set(options, "normalize", |options, [mean, deviation]: [[f32; 3]; 2]| {
                options.normalize(mean, deviation)
            })?;
        let dtypes = DTYPES.map(|row| (row.0.0, row));
        let (dtype, submit) = keywords.choose("dtype", &dtypes)?.unwrap_or(DTYPES[0]);
        Ok(Self { options, dtype, submit })
    }

    pub fn makes_floats(&self) -> bool {
        self.dtype.0.contains("float")
    }

    pub fn submit(&self, codec: &Codec, pictures: Vec<Decode<'static>>, is_on_device: bool) -> Job {
        (self.submit)(self, codec, pictures, is_on_device)
    }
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

/// Becomes the array, and for each picture: `None` or an exception, whether it was cut off, and
/// whether it was damaged.
struct Finished(Array, Vec<nvjpeg::Result<Member>>);

impl Finished {
    fn new<M>(
        tensor: Tensor<M>,
        dtype: Dtype,
        memory: impl FnOnce(M) -> nvjpeg::Result<Memory>,
    ) -> nvjpeg::Result<Self> {
        let (shape, members) = (tensor.shape().to_vec(), tensor.members().to_vec());
        let marks = members.iter().flatten().map(Marks::from).fold(Marks::default(), Marks::either);
        let array = Array::new(memory(tensor.into_data())?, shape, dtype, marks);
        Ok(Self(array, members))
    }
}

impl<'py> IntoPyObject<'py> for Finished {
    type Target = pyo3::types::PyTuple;
    type Output = Bound<'py, Self::Target>;
    type Error = PyErr;

    fn into_pyobject(self, py: Python<'py>) -> PyResult<Self::Output> {
        let each = |is_so: fn(&Member) -> bool| {
            Vec::from_iter(self.1.iter().map(|member| member.as_ref().is_ok_and(is_so)))
        };
        let truncated = each(Member::is_truncated);
        let damaged = each(Member::is_damaged);
        let errors =
            self.1.into_iter().map(|member| value_or_exception(py, member.map(|_| py.None())));
        (self.0, errors.collect::<PyResult<Vec<_>>>()?, truncated, damaged).into_pyobject(py)
    }
}

fn submit<T: Element>(
    recipe: &Recipe,
    codec: &Codec,
    pictures: Vec<Decode<'static>>,
    is_on_device: bool,
) -> Job {
    let Recipe { ref options, dtype, .. } = *recipe;
    if !is_on_device {
        let pending = codec.submit(ToTensor::on_host::<T>(pictures, options));
        return Job::new(vec![pending], move |_, tensor| {
            Finished::new(tensor, dtype, |elements| Ok(Memory::on_host(elements)))
        });
    }
    let pending = codec.submit(ToTensor::on_device::<T>(pictures, options));
    Job::new(vec![pending], move |_, tensor| {
        Finished::new(tensor, dtype, |buffer| Memory::on_device(buffer.cast()?))
    })
}

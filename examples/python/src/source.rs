//! What can be decoded: a file's bytes, its path, or pixels.

use std::io::{self, Read};
use std::path::PathBuf;

use bytes::Bytes;
use nvjpeg::{HostImage, Layout, PixelFormat};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::{PyBytes, PyDict, PyMemoryView, PyString};

use crate::codec::Codec;
use crate::errors::exception;
use crate::imported::Imported;
use crate::keywords::Keywords;
use crate::options::DecodeOptions;
use crate::pixels::{Reading, refuse_open_precision};

/// A source with options of its own, which come on top of those of the call, and replace those of
/// the same names.
///
/// `range=(start, end)` takes only those bytes of the file at a path, such as a tar shard's member.
#[pyclass(frozen, module = "nvjpeg_rs")]
pub struct Decode {
    source: Py<PyAny>,
    range: Option<[u64; 2]>,
    options: DecodeOptions,
    /// As they were given, for pickling.
    keywords: Py<PyDict>,
}

#[pymethods]
impl Decode {
    #[new]
    #[pyo3(signature = (source, /, *, range = None, **options))]
    fn new(
        source: Bound<'_, PyAny>,
        range: Option<[u64; 2]>,
        options: Option<Bound<'_, PyDict>>,
    ) -> PyResult<Self> {
        if range.is_some() && !is_path(&source)? {
            return Err(PyTypeError::new_err("only a path can have a range"));
        }
        let given = options.unwrap_or_else(|| PyDict::new(source.py()));
        let keywords = Keywords::new(&given)?;
        let options = DecodeOptions::take(&keywords)?;
        keywords.finish()?;
        Ok(Self { source: source.unbind(), range, options, keywords: given.unbind() })
    }

    fn __getnewargs_ex__<'py>(
        &self,
        py: Python<'py>,
    ) -> PyResult<((Py<PyAny>,), Bound<'py, PyDict>)> {
        let keywords = self.keywords.bind(py).copy()?;
        keywords.set_item("range", self.range)?;
        Ok(((self.source.clone_ref(py),), keywords))
    }
}

pub struct Picture {
    /// An error if the source itself could not be read.
    pub decode: nvjpeg::Result<nvjpeg::Decode<'static>>,
    pub is_signed: bool,
    /// Of its file or its pixels; none for a path.
    pub input_bytes: usize,
}

/// What a call does with each of its sources.
pub struct Call<'a> {
    pub options: &'a DecodeOptions,
    /// In the place of that of the `options`.
    pub seed: Option<u64>,
    /// Without it, pixels on a GPU are an error.
    pub codec: Option<&'a Codec>,
    /// Whether samples become floats from 0 to 1.
    pub makes_floats: bool,
    /// Whether an array may change as soon as it has been handed over.
    pub must_copy: bool,
}

impl<'a> Call<'a> {
    pub fn new(options: &'a DecodeOptions) -> Self {
        Self { options, seed: None, codec: None, makes_floats: false, must_copy: false }
    }

    /// Its picture number `index`.
    pub fn picture(&self, index: u64, source: &Bound<'_, PyAny>) -> PyResult<Picture> {
        let wrapper = source.cast_exact::<Decode>().ok().map(Bound::get);
        let no_options = DecodeOptions::default();
        let own = wrapper.map_or(&no_options, |wrapper| &wrapper.options);
        let source = wrapper.map_or(source, |wrapper| wrapper.source.bind(source.py()));
        let reading = Reading {
            format: None,
            precision: own.precision.or(self.options.precision),
            usual_precision: 16,
            is_scaled: self.makes_floats && !own.has_window && !self.options.has_window,
            must_copy: self.must_copy,
        };
        let (decode, input_bytes) = match wrapper.and_then(|wrapper| wrapper.range) {
            Some([start, end]) => {
                (Ok(nvjpeg::Decode::from_file_range(source.extract::<PathBuf>()?, start..end)), 0)
            }
            None => open(source, self.codec, reading, own.is_mask || self.options.is_mask)?,
        };
        let mut sizing = self.options.sizing;
        sizing.recipe_seed = self.seed.or(sizing.recipe_seed);
        let decode = match decode {
            Ok(decode) => Ok(sizing
                .for_picture(index, own.sizing)
                .apply(own.apply(self.options.apply(decode)))?),
            unreadable => unreadable,
        };
        Ok(Picture { decode, input_bytes, is_signed: self.options.give_signed(own) })
    }
}

fn is_path(source: &Bound<'_, PyAny>) -> PyResult<bool> {
    Ok(source.is_instance_of::<PyString>() || source.hasattr("__fspath__")?)
}

/// Also returns the bytes that the job holds.
fn open(
    source: &Bound<'_, PyAny>,
    codec: Option<&Codec>,
    reading: Reading,
    is_mask: bool,
) -> PyResult<(nvjpeg::Result<nvjpeg::Decode<'static>>, usize)> {
    let shared = |bytes: Bound<'_, PyBytes>| {
        let len = bytes.as_bytes().len();
        (Ok(nvjpeg::Decode::new(Bytes::from_owner(PyBackedBytes::from(bytes)))), len)
    };
    if let Ok(bytes) = source.cast::<PyBytes>() {
        return Ok(shared(bytes.clone()));
    }
    if source.is_none() {
        return Ok((Ok(nvjpeg::Decode::new(Vec::new()).name("the source is None")), 0));
    }
    if is_path(source)? {
        return Ok((Ok(nvjpeg::Decode::from_file(source.extract::<PathBuf>()?)), 0));
    }
    // Any other memory could change after it has been validated, so a file in it is copied.
    if source.hasattr("__dlpack__")? {
        let imported = Imported::new(source, codec)?;
        let bytes = imported
            .axes
            .iter()
            .fold(imported.element_bytes, |bytes, axis| bytes.saturating_mul(axis.len));
        let decode = match imported.copy_of_file(source.py())? {
            Some(file) => nvjpeg::Decode::new(file),
            None => nvjpeg::Decode::from_pixels(imported.into_pixels(source.py(), reading)?),
        };
        return Ok((Ok(decode), bytes));
    }
    if let Ok(view) = PyMemoryView::from(source) {
        return Ok(shared(view.call_method0("tobytes")?.cast_into()?));
    }
    let content =
        source.py().import("nvjpeg_rs._sources")?.call_method1("content_of", (source, is_mask))?;
    if let Ok(file) = content.cast::<PyBytes>() {
        return Ok(shared(file.clone()));
    }
    let unreadable =
        |cause: String| (Err(io::Error::new(io::ErrorKind::InvalidInput, cause).into()), 0);
    Ok(match content.extract() {
        Ok(cause) => unreadable(cause),
        Err(_) => match pillow_pixels(&content, reading) {
            Ok((decode, bytes)) => (Ok(decode), bytes),
            Err(error) => unreadable(error.value(source.py()).to_string()),
        },
    })
}

/// `content` has the samples, the size, the channels and the ICC profile of a PIL image.
fn pillow_pixels(
    content: &Bound<'_, PyAny>,
    reading: Reading,
) -> PyResult<(nvjpeg::Decode<'static>, usize)> {
    let (samples, (width, height), channels, profile): (
        PyBackedBytes,
        (u32, u32),
        usize,
        Option<PyBackedBytes>,
    ) = content.extract()?;
    let format = [PixelFormat::Gray, PixelFormat::Rgb, PixelFormat::Rgba][channels / 2];
    let is_deep = samples.len() > width as usize * height as usize * channels;
    let layout = match is_deep {
        true => Layout::new_u16(
            width,
            height,
            format,
            reading.precision.unwrap_or(reading.usual_precision),
        ),
        false => Layout::new(width, height, format),
    };
    let layout =
        layout.map_err(exception)?.with_icc_profile(profile.map(|profile| (*profile).into()));
    let mut image = HostImage::zeros(layout).map_err(exception)?;
    samples.as_ref().read_exact(image.as_bytes_mut())?;
    if reading.is_scaled && reading.precision.is_none() {
        refuse_open_precision(&image)?;
    }
    Ok((nvjpeg::Decode::from_pixels(image), samples.len()))
}

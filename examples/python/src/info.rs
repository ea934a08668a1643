use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::errors::exception;
use crate::options::{COLOR_SPACES, DecodeOptions, SUBSAMPLINGS};
use crate::source::Call;

fn word_for<T: PartialEq>(value: T, words: &[(&'static str, T)]) -> Option<&'static str> {
    words.iter().find(|(_, known)| *known == value).map(|&(word, _)| word)
}

/// The fields of an `Info`.
#[pyfunction]
pub fn info<'py>(source: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyDict>> {
    let (py, decode) =
        (source.py(), Call::new(&DecodeOptions::default()).picture(0, source)?.decode);
    let info = py.detach(|| decode?.peek()).map_err(exception)?;
    let fields = PyDict::new(py);
    fields.set_item("width", info.width())?;
    fields.set_item("height", info.height())?;
    fields.set_item("upright_size", info.upright_size())?;
    fields.set_item("components", info.components())?;
    fields.set_item("color_space", word_for(info.color_space(), COLOR_SPACES))?;
    fields.set_item("is_color_space_guessed", info.is_color_space_guessed())?;
    fields.set_item(
        "subsampling",
        info.subsampling().and_then(|found| word_for(found, SUBSAMPLINGS)),
    )?;
    fields.set_item("precision", info.precision())?;
    fields.set_item("process", info.process().to_string())?;
    fields.set_item("is_arithmetic", info.is_arithmetic())?;
    fields.set_item("orientation", info.orientation() as u8)?;
    fields.set_item("has_icc_profile", info.has_icc_profile())?;
    Ok(fields)
}

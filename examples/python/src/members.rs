//! What became of each picture of a tensor.

use nvjpeg::Member;
use pyo3::exceptions::PyIndexError;
use pyo3::prelude::*;
use pyo3::types::{PyIterator, PyList};

use crate::job::value_or_exception;

/// Where a picture lies in its tensor. Points count from the top left corner of the first pixel.
#[pyclass(frozen, module = "nvjpeg_rs")]
pub struct Geometry(Member);

#[pymethods]
impl Geometry {
    /// The width and height of the whole upright picture.
    #[getter]
    fn picture_size(&self) -> (u32, u32) {
        self.0.picture_size()
    }

    /// Those that it has in the tensor: without any padding, or with its tiles or patches side by side.
    #[getter]
    fn size(&self) -> (u32, u32) {
        self.0.size()
    }

    /// Its tiles or patches, across and down.
    #[getter]
    fn grid(&self) -> (u32, u32) {
        self.0.grid()
    }

    /// Where its part of the tensor's first axis starts and stops.
    #[getter]
    fn entries(&self) -> (usize, usize) {
        (self.0.entries().start, self.0.entries().end)
    }

    /// The map from the picture to the tensor: for x and for y, the factors of x and y, and an offset.
    #[getter]
    fn matrix(&self) -> [[f64; 3]; 2] {
        self.0.matrix()
    }

    /// Where a point of the picture lies in the tensor.
    fn to_tensor(&self, x: f64, y: f64) -> (f64, f64) {
        self.0.to_tensor(x, y)
    }

    /// Where a point of the tensor lies in the picture.
    fn to_picture(&self, x: f64, y: f64) -> (f64, f64) {
        self.0.to_picture(x, y)
    }

    /// The boxes in the tensor around what is seen of the picture's `boxes`, which may be an array. Each is
    /// left, top, right and bottom. One that is out of view has no area.
    fn boxes_to_tensor(&self, boxes: Bound<'_, PyAny>) -> PyResult<Vec<[f64; 4]>> {
        let boxes = if boxes.hasattr("tolist")? { boxes.call_method0("tolist")? } else { boxes };
        Ok(boxes
            .extract::<Vec<[f64; 4]>>()?
            .into_iter()
            .map(|own| self.0.box_to_tensor(own))
            .collect())
    }
}

/// Each picture's `Geometry`, or `None` if it failed. One is made only when it is asked for.
#[pyclass(frozen, sequence, module = "nvjpeg_rs._native")]
pub struct Members(pub Vec<nvjpeg::Result<Member>>);

impl Members {
    fn each(&self, is_so: fn(&Member) -> bool) -> Vec<bool> {
        self.0.iter().map(|member| member.as_ref().is_ok_and(is_so)).collect()
    }
}

#[pymethods]
impl Members {
    #[new]
    fn new() -> Self {
        Self(Vec::new())
    }

    fn __len__(&self) -> usize {
        self.0.len()
    }

    fn __getitem__(&self, index: isize) -> PyResult<Option<Geometry>> {
        let from_start =
            if index < 0 { self.0.len().wrapping_add_signed(index) } else { index as usize };
        let member = self
            .0
            .get(from_start)
            .ok_or_else(|| PyIndexError::new_err("there is no such picture"))?;
        Ok(member.as_ref().ok().cloned().map(Geometry))
    }

    fn __iter__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyIterator>> {
        let all = self.0.iter().map(|member| member.as_ref().ok().cloned().map(Geometry));
        PyList::new(py, all)?.try_iter()
    }

    /// Those at the `indices`, as they lie in a tensor of them alone.
    fn only(&self, indices: Vec<usize>) -> Self {
        let mut next = 0;
        let moved = |member: &Member| {
            let member = member.clone().moved_to(next);
            next = member.entries().end;
            Ok(member)
        };
        Self(
            indices
                .into_iter()
                .filter_map(|index| self.0.get(index)?.as_ref().ok())
                .map(moved)
                .collect(),
        )
    }

    fn has_errors(&self) -> bool {
        self.0.iter().any(Result::is_err)
    }

    fn errors(&self, py: Python<'_>) -> PyResult<Vec<Py<PyAny>>> {
        let error =
            |member: &nvjpeg::Result<_>| member.as_ref().map(|_| py.None()).map_err(Clone::clone);
        self.0.iter().map(|member| value_or_exception(py, error(member))).collect()
    }

    fn truncated(&self) -> Vec<bool> {
        self.each(Member::is_truncated)
    }

    fn damaged(&self) -> Vec<bool> {
        self.each(Member::is_damaged)
    }
}

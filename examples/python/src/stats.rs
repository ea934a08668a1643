//! A codec's statistics, as the fields of the package's `Stats`.

use std::collections::BTreeMap;

use nvjpeg::{Detour, Engine, Stats};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::errors::exception;

fn by_engine(counts: BTreeMap<Engine, u64>) -> BTreeMap<String, u64> {
    counts.into_iter().map(|(engine, count)| (engine.to_string(), count)).collect()
}

fn name(detour: Detour) -> &'static str {
    match detour {
        Detour::NoGpu => "no_gpu",
        Detour::Unsupported => "unsupported",
        Detour::OutOfMemory => "out_of_memory",
        _ => "gpu_failed",
    }
}

pub fn to_dict(py: Python<'_>, stats: Stats) -> PyResult<Bound<'_, PyDict>> {
    let detours =
        BTreeMap::from_iter(stats.detours.into_iter().map(|(detour, count)| (name(detour), count)));
    let fields = PyDict::new(py);
    fields.set_item("waiting_pictures", stats.waiting.pictures)?;
    fields.set_item("waiting_input_bytes", stats.waiting.input_bytes)?;
    fields.set_item("in_flight_pictures", stats.in_flight.pictures)?;
    fields.set_item("in_flight_input_bytes", stats.in_flight.input_bytes)?;
    fields.set_item("working_host_bytes", stats.working_host_bytes)?;
    fields.set_item("working_device_bytes", stats.working_device_bytes)?;
    fields.set_item("decoded", by_engine(stats.decoded))?;
    fields.set_item("encoded", by_engine(stats.encoded))?;
    fields.set_item("detours", detours)?;
    fields.set_item("gpu_error", stats.gpu_error.map(|error| exception(error).into_value(py)))?;
    Ok(fields)
}

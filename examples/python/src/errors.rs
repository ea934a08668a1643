use std::io;
use std::path::Path;

use nvjpeg::{Error, ErrorKind};
use pyo3::prelude::*;

/// The exception of the error's kind.
pub fn exception(error: impl Into<Error>) -> PyErr {
    let error = error.into();
    let class = match error.kind() {
        ErrorKind::NotJpeg => "NotJpegError",
        ErrorKind::Malformed => "MalformedError",
        ErrorKind::Truncated => "TruncatedError",
        ErrorKind::Unsupported => "UnsupportedError",
        ErrorKind::Limit => "LimitError",
        ErrorKind::InvalidArgument => "InvalidArgumentError",
        ErrorKind::OutOfMemory => "OutOfMemoryError",
        ErrorKind::Unavailable => "UnavailableError",
        ErrorKind::Device => "DeviceError",
        ErrorKind::DeviceLost => "DeviceLostError",
        ErrorKind::Io => "IoError",
        _ => "Error",
    };
    let exception = named(class, error.to_string());
    let Some(cause) = error.as_io() else { return exception };
    let describe = |py: Python<'_>| {
        let number = match cause.kind() {
            io::ErrorKind::InvalidInput => Some(py.import("errno")?.getattr("EINVAL")?.extract()?),
            io::ErrorKind::UnexpectedEof => Some(py.import("errno")?.getattr("EIO")?.extract()?),
            _ => None,
        };
        let value = exception.value(py);
        value.setattr("errno", cause.raw_os_error().or(number))?;
        value.setattr("strerror", cause.to_string())?;
        value.setattr("filename", error.path().map(Path::as_os_str))
    };
    Python::attach(describe).err().unwrap_or(exception)
}

pub fn invalid(message: impl Into<String>) -> PyErr {
    named("InvalidArgumentError", message.into())
}

/// An exception of one of the classes in `_errors.py`.
pub fn named(class: &str, message: String) -> PyErr {
    Python::attach(|py| {
        let made = py
            .import("nvjpeg_rs._errors")
            .and_then(|errors| errors.call_method1(class, (message,)));
        made.map_or_else(|error| error, PyErr::from_value)
    })
}

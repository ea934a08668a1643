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
    named(class, error.to_string())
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

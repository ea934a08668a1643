//! The two ways in which a call goes wrong: an error that CUDA defines, or a broken rule.

use std::ffi::CStr;

/// A `CUresult`.
pub type Status = u32;
pub type Result<T = ()> = std::result::Result<T, Status>;

macro_rules! statuses {
    ($($name:ident = $code:literal,)*) => {
        $(pub const $name: Status = $code;)*

        pub fn name(status: Status) -> Option<&'static CStr> {
            let name = match status {
                $($name => concat!("CUDA_ERROR_", stringify!($name), "\0"),)*
                _ => return None,
            };
            CStr::from_bytes_with_nul(name.as_bytes()).ok()
        }
    };
}

statuses! {
    INVALID_VALUE = 1,
    OUT_OF_MEMORY = 2,
    NOT_INITIALIZED = 3,
    INVALID_DEVICE = 101,
    NO_BINARY_FOR_GPU = 209,
    INVALID_PTX = 218,
    UNSUPPORTED_PTX_VERSION = 222,
    OPERATING_SYSTEM = 304,
    INVALID_HANDLE = 400,
    NOT_FOUND = 500,
    NOT_READY = 600,
    ILLEGAL_ADDRESS = 700,
    PEER_ACCESS_ALREADY_ENABLED = 704,
    HOST_MEMORY_ALREADY_REGISTERED = 712,
    COOPERATIVE_LAUNCH_TOO_LARGE = 720,
    NOT_SUPPORTED = 801,
    STREAM_CAPTURE_UNSUPPORTED = 900,
    STREAM_CAPTURE_INVALIDATED = 901,
    STREAM_CAPTURE_UNJOINED = 904,
}

pub fn require(valid: bool) -> Result {
    if valid { Ok(()) } else { Err(INVALID_VALUE) }
}

/// Ends the process: an error code could be swallowed by the code under test.
macro_rules! violation {
    ($($message:tt)*) => {{
        eprintln!("CUDA stand-in: {}", format_args!($($message)*));
        std::process::abort()
    }};
}
pub(crate) use violation;

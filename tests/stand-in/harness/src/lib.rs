//! Runs tests against the stand-in CUDA driver, on Linux.
//!
//! A process loads one driver, so the tests run in a child process of the same test binary:
//!
//! ```no_run
//! # use cuda_stand_in_harness::StandIn;
//! // In a test that is not ignored: runs the ignored tests whose names contain `gpu::`.
//! StandIn::new().env("NAME", "value").run_ignored(&["gpu::", "--skip", "nvrtc"]);
//!
//! // Or: runs the closure of this very test in the child, where `control` can be used.
//! StandIn::new().isolate(|| assert_eq!(cuda_stand_in_harness::control::calls("cu"), 0));
//! ```

mod c_library;
mod child;
pub mod control;
mod stand_in;

pub use c_library::{compile_c, compile_cpp, compile_kernels};
pub use child::{Outcome, in_own_process};
pub use stand_in::StandIn;

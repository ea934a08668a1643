//! Compiling, loading and launching kernels.

mod arguments;
mod compile;
mod function;
mod global;
mod launch;
mod module;
mod nvrtc;
mod toolkit;

pub use arguments::{Argument, Arguments, Value};
pub use compile::CompileOptions;
pub use function::Kernel;
pub use launch::{Dimensions, LaunchConfig};
pub(crate) use module::Loaded;
pub use module::Module;

//! A stand-in for `libcuda.so`, for tests on machines without a GPU.
//!
//! It has two GPUs whose memory is host memory. Queued work is deferred, and runs in a seeded order
//! among those that CUDA allows. A race, a use after free, a double free, a leak or a call in the
//! wrong context is printed, and aborts the process. Tests use it through `cuda-stand-in-harness`.
//!
//! | Variable | Effect |
//! |---|---|
//! | `CUDA_STAND_IN_SEED` | a number that picks the order of work |
//! | `CUDA_STAND_IN_KERNELS` | a path list of libraries with host versions of kernels |
//! | `CUDA_STAND_IN_NO_POOLS` | if set, the GPUs have no stream-ordered allocator |
//! | `CUDA_STAND_IN_NO_PEERS` | if set, the GPUs cannot reach each other's memory |
//! | `CUDA_STAND_IN_VERSION`, `CUDA_STAND_IN_CAPABILITY` | the driver's version and the GPUs' compute capability, by default 12000 and 86 |
//! | `CUDA_STAND_IN_SABOTAGE` | `ignore-waits` or `early-events`, to show that tests can fail |
//!
//! For a kernel `NAME`, a library exports:
//!
//! ```c
//! const unsigned NAME_parameter_sizes[];  // in bytes, ending in 0
//! void NAME_run(const unsigned grid[3], const unsigned block[3], void** parameters);
//! // Optional. Without it, the race detector does not see the kernel's accesses.
//! // Declaring the null address makes the kernel fault the device.
//! void NAME_accesses(void** parameters, void (*declare)(const void*, size_t bytes, int writes));
//! ```
//!
//! For a module's variable `NAME`, which all modules then share, it exports
//! `const struct { void* address; size_t bytes; } NAME_variable`.

#![cfg(target_os = "linux")]

mod api;
mod control;
mod driver;
mod graph;
mod history;
mod image;
mod kernels;
mod memory;
mod schedule;
mod status;
mod work;

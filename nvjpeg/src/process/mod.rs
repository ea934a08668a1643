//! The process around the codec: it may fork, it may exit, and its memory has limits.

#![allow(unsafe_code)]

pub(crate) mod exit;
mod fork;
pub(crate) mod heap;
mod memory;

pub(crate) use fork::Origin;
pub(crate) use memory::usable_memory;

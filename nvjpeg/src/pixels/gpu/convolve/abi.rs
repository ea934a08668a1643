// Generated from abi.h by .ci/kernels.

#![allow(dead_code)]

pub const CONVOLVE_THREADS: u32 = 256;
pub const QUAD: u32 = 4;
pub const SLAB_LENGTH: u32 = 64;
pub const SLAB_BREADTH: u32 = 8;
#[repr(C)]
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
pub struct Axis {
    pub table: u64,
    pub start: f64,
    pub step: f64,
    pub support: f64,
    pub slope: f32,
    pub filter: u32,
    pub origin: i32,
    pub sign: i32,
    pub window: i32,
    pub outputs: u32,
    pub quads_each: u32,
    pub first_quad: u32,
    pub quads: u32,
    pub unused: u32,
}
#[repr(C)]
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
pub struct Convolution {
    pub axes: [Axis; 2usize],
    pub halfway: u64,
    pub is_down_source: u32,
    pub is_down_output: u32,
    pub first_slab: u32,
    pub slabs_along: u32,
    pub slab_outputs: u32,
    pub unused: u32,
}

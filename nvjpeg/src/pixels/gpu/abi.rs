// Generated from abi.h by .ci/kernels.

#![allow(dead_code)]

pub const FOURTH_NONE: u32 = 0;
pub const FOURTH_CMYK: u32 = 1;
pub const FOURTH_YCCK: u32 = 2;
pub const FOURTH_ALPHA: u32 = 3;
pub const TYPE_U8: u32 = 0;
pub const TYPE_U16: u32 = 1;
pub const TYPE_F16: u32 = 2;
pub const TYPE_BF16: u32 = 3;
pub const TYPE_F32: u32 = 4;
pub const FILTER_BILINEAR: u32 = 0;
pub const FILTER_BICUBIC: u32 = 1;
pub const FILTER_LANCZOS: u32 = 2;
pub const FILTER_NEAREST: u32 = 3;
pub const SMOOTH_ACROSS: u32 = 1;
pub const SMOOTH_DOWN: u32 = 2;
pub const RUN: i32 = 8;
pub const PAINT_THREADS: i32 = 128;
pub const PAINT_TILE: i32 = 64;
pub const ROWS_TILE_WIDTH: u32 = 128;
pub const ROWS_TURN_HEIGHT: u32 = 32;
pub const RESIZE_THREADS: u32 = 256;
pub const QUAD: u32 = 4;
pub const SLAB_BYTES: u32 = 256;
pub const SLAB_BREADTH: u32 = 8;
pub const SLAB_OUTPUTS: u32 = 32;
pub const RESIZE_TILE: u32 = 64;
pub const FETCH_THREADS: u32 = 256;
pub const NO_TABLE: u32 = 4294967295;
#[repr(C)]
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
pub struct Channel {
    pub address: u64,
    pub pitch: u32,
    pub step: u32,
    pub width: i32,
    pub height: i32,
    pub across: u16,
    pub down: u16,
    pub smooth: u32,
}
#[repr(C)]
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
pub struct Source {
    pub from: [Channel; 4usize],
    pub from_count: u32,
    pub fourth: u32,
    pub background: [u16; 3usize],
    pub has_plain_inks: u16,
    pub stored_width: i32,
    pub stored_height: i32,
    pub reduce: i32,
    pub width: i32,
    pub height: i32,
    pub max: i32,
    pub matrix: [[i64; 4usize]; 3usize],
    pub origin: [i32; 2usize],
    pub right: [i32; 2usize],
    pub down: [i32; 2usize],
    pub table: u32,
    pub unused: u32,
}
#[repr(C)]
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
pub struct Target {
    pub channels: [Channel; 4usize],
    pub count: u32,
    pub sample_type: u32,
    pub width: i32,
    pub height: i32,
    pub gain: [f32; 3usize],
    pub bias: [f32; 3usize],
    pub opaque: i32,
    pub unused: u32,
}
#[repr(C)]
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
pub struct Paint {
    pub source: Source,
    pub target: Target,
    pub first_tile: u32,
    pub tiles_across: u32,
    pub tile_rows: u32,
    pub unused: u32,
}
#[repr(C)]
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
pub struct Axis {
    pub origin: f64,
    pub step: f64,
    pub support: f64,
    pub slope: f64,
    pub first_nearest: f64,
    pub filter: u32,
    pub side: u32,
    pub skipped: u32,
    pub outputs: u32,
    pub table: u64,
    pub heights: u64,
    pub quads_each: u32,
    pub stored_origin: i32,
    pub sign: i32,
    pub first_quad: u32,
    pub quads: u32,
    pub unused: u32,
}
#[repr(C)]
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
pub struct Resize {
    pub source: Source,
    pub target: Target,
    pub axes: [Axis; 2usize],
    pub halfway: u64,
    pub is_turned: u32,
    pub left: u32,
    pub top: u32,
    pub padding: [i32; 3usize],
    pub first_slab: u32,
    pub slabs_along: u32,
    pub slab_outputs: u32,
    pub slab_lines: u32,
    pub unused: u32,
    pub first_tile: u32,
    pub tiles_across: u32,
    pub tile_rows: u32,
}

// Generated from abi.h by .ci/kernels.

#![allow(dead_code)]

pub const RECOLOR_WINDOW: u32 = 0;
pub const RECOLOR_RGB: u32 = 1;
pub const RECOLOR_CMYK: u32 = 2;
pub const RECOLOR_YCCK: u32 = 3;
pub const RECOLOR_THREADS: u32 = 256;
pub const FILTER_WARPS: u32 = 4;
pub const FILTER_THREADS: u32 = 128;
pub const LINES_EACH: u32 = 8;
#[repr(C)]
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
pub struct Recolor {
    pub pixels: u64,
    pub count: u64,
    pub black: u64,
    pub table: u64,
    pub spacing: u32,
    pub kind: u32,
    pub pixel_bytes: u32,
    pub low: f32,
    pub gain: f32,
    pub max: i32,
    pub matrix: [[i32; 4usize]; 3usize],
    pub first_tile: u32,
    pub unused: u32,
}
#[repr(C)]
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
pub struct Pass {
    pub from: u64,
    pub to: u64,
    pub nearest: u64,
    pub start: f64,
    pub step: f64,
    pub support: f64,
    pub slope: f32,
    pub unused: u32,
    pub filter: u32,
    pub axis: u32,
    pub pixel_bytes: u32,
    pub lines: u32,
    pub from_length: u32,
    pub to_length: u32,
    pub content_start: u32,
    pub content_length: u32,
    pub max: i32,
    pub padding: [i32; 3usize],
    pub first_tile: u32,
    pub tiles_across: u32,
}

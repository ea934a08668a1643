// Generated from abi.h by .ci/kernels.

#![allow(dead_code)]

pub const STEP_THREADS: u32 = 256;
pub const STEP_WINDOW: u32 = 0;
#[repr(C)]
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
pub struct Window {
    pub low: f32,
    pub gain: f32,
}
pub const STEP_RECOLOR: u32 = 1;
#[repr(C)]
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
pub struct Recolor {
    pub table: u64,
    pub spacing: u32,
    pub inputs: u32,
    pub matrix: [[i32; 4usize]; 3usize],
    pub is_ycck: u32,
    pub unused: u32,
}
pub const STEP_PAD: u32 = 2;
#[repr(C)]
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
pub struct Pad {
    pub left: u32,
    pub top: u32,
    pub color: [u32; 3usize],
}
#[repr(C)]
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
pub struct Image {
    pub address: u64,
    pub width: u32,
    pub height: u32,
    pub pixel_bytes: u32,
    pub max: u32,
}
#[repr(C)]
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
pub struct Call {
    pub from: Image,
    pub to: Image,
    pub parameters: u64,
    pub step: u32,
    pub first_tile: u32,
}

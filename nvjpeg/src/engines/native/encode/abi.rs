// Generated from abi.h by .ci/kernels.

#![allow(dead_code)]

pub const TILE_BLOCKS: u32 = 128;
pub const SCAN_THREADS: u32 = 256;
#[repr(C)]
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
pub struct Picture {
    pub planes: [u64; 3usize],
    pub pixel_pitch: u64,
    pub matrix: [[i32; 4usize]; 3usize],
    pub widths: [i32; 2usize],
    pub heights: [i32; 2usize],
    pub h: u32,
    pub v: u32,
    pub mcus_across: u32,
    pub mcu_blocks: u32,
    pub block_count: u32,
    pub first_tile: u32,
    pub divisors: [[u32; 64usize]; 2usize],
    pub reciprocals: [[u32; 64usize]; 2usize],
}
#[repr(C)]
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
pub struct Codes {
    pub dc: [[u32; 16usize]; 2usize],
    pub ac: [[u32; 256usize]; 2usize],
}
#[repr(C)]
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
pub struct Tile {
    pub pairs: [[u32; 128usize]; 32usize],
    pub dc: [i32; 128usize],
    pub ac_bits: [u32; 128usize],
    pub bits: u32,
    pub first_bit: u32,
    pub unused: [u32; 30usize],
}
#[repr(C)]
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
pub struct Claim {
    pub first_word: u64,
    pub bits: u64,
}

// Generated from abi.h by .ci/kernels.

#![allow(dead_code)]

pub const PIECE_BITS: u32 = 1024;
pub const CHUNK: u32 = 128;
pub const SCAN_THREADS: u32 = 256;
pub const TRANSFORM_THREADS: u32 = 128;
pub const MAX_TABLES: u32 = 4;
pub const TABLE_BYTES: u32 = 272;
pub const DAMAGED: u32 = 1;
pub const SHORT: u32 = 2;
pub const SURPLUS: u32 = 4;
pub const OUT_OF_STEP: u32 = 8;
#[repr(C)]
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
pub struct Interval {
    pub first_piece: u32,
    pub bits: u32,
}
#[repr(C)]
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
pub struct Component {
    pub plane: u64,
    pub blocks_across: u32,
    pub block_count: u32,
    pub h: u32,
    pub v: u32,
    pub first_slot: u32,
    pub first_dc: u32,
    pub quantization: [u16; 64usize],
}
#[repr(C)]
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
pub struct Image {
    pub data: u64,
    pub intervals: u64,
    pub tables: u64,
    pub coefficients: u64,
    pub dc: u64,
    pub first_chunk: u32,
    pub first_tile: u32,
    pub piece_count: u32,
    pub interval_count: u32,
    pub block_count: u32,
    pub interval_mcus: u32,
    pub mcus_across: u32,
    pub mcu_blocks: u32,
    pub period: u32,
    pub table_count: u32,
    pub dc_tables: u32,
    pub ac_tables: u32,
    pub is_ac: u32,
    pub component_count: u32,
    pub components: [Component; 4usize],
}
#[repr(C)]
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
pub struct Piece {
    pub entry: u32,
    pub exit: u32,
    pub first_block: u32,
}

// Generated from abi.h by .ci/kernels.

#![allow(dead_code)]

pub const SPAN_BYTES: u32 = 64;
pub const SECTION_BYTES: u32 = 16384;
pub const PIECE_BITS: u32 = 512;
pub const OVERRUN_BYTES: u32 = 272;
pub const CHUNK: u32 = 256;
pub const SCAN_THREADS: u32 = 256;
pub const SUMS_EACH: u32 = 16;
pub const CLEARED_BYTES: u32 = 32768;
pub const TRANSFORM_THREADS: u32 = 128;
pub const TILE_TURNS: u32 = 4;
pub const PREDICT_THREADS: u32 = 256;
pub const PREDICTED_RUN: u32 = 8;
pub const WAVE: u32 = 4;
pub const CHAIN_THREADS: u32 = 128;
pub const MAX_TABLES: u32 = 4;
pub const MAX_AC_TABLES: u32 = 2;
pub const TABLE_BYTES: u32 = 272;
pub const LOOKUP_BITS: u32 = 10;
#[repr(C)]
#[repr(align(16))]
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
pub struct Table {
    pub lookup: [u16; 1024usize],
    pub limit: [u32; 17usize],
    pub distance: [i32; 17usize],
    pub symbols: [u8; 256usize],
    pub kind: u32,
    pub unused: u32,
}
#[repr(C)]
#[repr(align(16))]
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
pub struct Lookups {
    pub several: [[u16; 1024usize]; 2usize],
    pub single: [[u16; 1024usize]; 4usize],
}
#[repr(C)]
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
pub struct LongCodes {
    pub single: [u16; 64usize],
}
pub const KIND_DC: u32 = 0;
pub const KIND_AC: u32 = 1;
pub const KIND_LOSSLESS: u32 = 2;
pub const DAMAGED: u32 = 1;
pub const SHORT: u32 = 2;
pub const STRAY: u32 = 4;
pub const OUT_OF_STEP: u32 = 8;
pub const ODD_MARKERS: u32 = 16;
pub const STRAY_BYTES: u32 = 32;
#[repr(C)]
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
pub struct Interval {
    pub first_piece: u32,
    pub bits: u32,
}
pub const NO_IMAGE: u32 = 4294967295;
#[repr(C)]
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
pub struct StuffedScan {
    pub source: u64,
    pub stuffed: u64,
    pub data: u64,
    pub intervals: u64,
    pub begin: u32,
    pub end: u32,
    pub first_section: u32,
    pub interval_count: u32,
    pub picture: u32,
    pub image: u32,
}
#[repr(C)]
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
pub struct Tally {
    pub bytes: u32,
    pub markers: u32,
    pub bytes_before_marker: u32,
}
#[repr(C)]
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
pub struct Component {
    pub plane: u64,
    pub pitch: u64,
    pub blocks_across: u32,
    pub block_count: u32,
    pub h: u32,
    pub v: u32,
    pub first_slot: u32,
    pub first_block: u32,
    pub wanted_left: u32,
    pub wanted_top: u32,
    pub wanted_across: u32,
    pub wanted_count: u32,
    pub first_tile: u32,
    pub scan_count: u32,
    pub scans: u64,
    pub quantization: [u16; 64usize],
}
#[repr(C)]
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
pub struct Image {
    pub data: u64,
    pub intervals: u64,
    pub tables: u64,
    pub blocks: u64,
    pub lookups: u64,
    pub sums: u64,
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
    pub table_kinds: u32,
    pub parts: u32,
    pub component_count: u32,
    pub keeps_coefficients: u32,
    pub picture: u32,
    pub precision: u32,
    pub predictor: u32,
    pub low_bit: u32,
    pub components: [Component; 4usize],
}
#[repr(C)]
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
pub struct Piece {
    pub entry: u32,
    pub exit: u32,
    pub first_block: u32,
}
pub const VISITS: u32 = 4;
#[repr(C)]
#[repr(align(16))]
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
pub struct Visits {
    pub entries: [u32; 4usize],
    pub exits: [u32; 4usize],
}
#[repr(C)]
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
pub struct BlockStart {
    pub position: u32,
    pub dc_bits: u16,
    pub dc: u16,
}
#[repr(C)]
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
pub struct Slot {
    pub first: u32,
    pub across: u32,
    pub down: u32,
}
pub const IN_RUN: u32 = 2147483648;
#[repr(C)]
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
pub struct ProgressiveScan {
    pub data: u64,
    pub intervals: u64,
    pub starts: u64,
    pub table: u64,
    pub definitions: u64,
    pub words: u32,
    pub table_count: u32,
    pub first: u32,
    pub last: u32,
    pub low_bit: u32,
    pub is_refinement: u32,
    pub mcus_across: u32,
    pub mcu_count: u32,
    pub mcu_blocks: u32,
    pub interval_mcus: u32,
    pub parts: u32,
    pub unused: u32,
    pub slots: [Slot; 10usize],
}
#[repr(C)]
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
pub struct Chain {
    pub input: u64,
    pub scans: u64,
    pub blocks: u64,
    pub masks: u64,
    pub scan_count: u32,
    pub picture: u32,
    pub duration: u64,
}

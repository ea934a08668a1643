//! From a picture's samples to a tensor's elements.

use crate::Region;

/// The arrays are for R, G and B.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Tone {
    /// A float is `sample * gain + bias`.
    pub gain: [f32; 3],
    pub bias: [f32; 3],
    pub erasure: Option<Erasure>,
}

impl Default for Tone {
    fn default() -> Self {
        Self { gain: [1.0; 3], bias: [0.0; 3], erasure: None }
    }
}

/// Elements that take other values than the picture's.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Erasure {
    pub region: Region,
    pub blank: Blank,
}

/// Each element is `mean + deviation * noise`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Blank {
    pub mean: [f32; 3],
    pub deviation: [f32; 3],
    pub seed: u32,
}

impl Blank {
    /// The noise is a sum of eight random bytes, which is close to normal, and the same on the GPU.
    pub fn at(&self, x: u32, y: u32, channel: usize) -> f32 {
        let first = scrambled(scrambled(self.seed ^ y).wrapping_add(3 * x + channel as u32));
        let words = [first, scrambled(!first)];
        let sum: u32 = words.iter().flat_map(|word| word.to_le_bytes()).map(u32::from).sum();
        self.mean[channel] + self.deviation[channel] * ((sum as f32 - 1020.0) / 209.02)
    }
}

/// MurmurHash3's finalizer.
fn scrambled(mut word: u32) -> u32 {
    word = (word ^ word >> 16).wrapping_mul(0x85EB_CA6B);
    word = (word ^ word >> 13).wrapping_mul(0xC2B2_AE35);
    word ^ word >> 16
}

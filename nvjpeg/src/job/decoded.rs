use std::ops::{Deref, DerefMut};

use crate::Engine;
use crate::request::Method;

/// A decoded image, and how it came about. It dereferences to the image.
#[derive(Clone, Debug)]
pub struct Decoded<I> {
    pub(super) image: I,
    pub(super) method: Method,
    pub(super) truncated: bool,
    pub(super) is_guess: bool,
}

impl<I> Decoded<I> {
    /// The engine that decoded it.
    pub fn engine(&self) -> Engine {
        self.method.engine
    }

    /// Whether its entropy decoding, which is most of the work, ran on the GPU. The native and
    /// hybrid engines leave that to the CPU for some files or for all.
    pub fn entropy_on_gpu(&self) -> bool {
        self.method.entropy_on_gpu
    }

    /// Whether the file was cut off; see [`Decode::allow_truncated`](crate::Decode::allow_truncated).
    pub fn is_truncated(&self) -> bool {
        self.truncated
    }

    /// Whether its colours rest on a guess; see [`Info::is_color_space_guessed`](crate::Info::is_color_space_guessed).
    pub fn is_color_space_guessed(&self) -> bool {
        self.is_guess
    }

    /// The image alone.
    pub fn into_image(self) -> I {
        self.image
    }
}

impl Decoded<()> {
    pub(super) fn with<I>(&self, image: I) -> Decoded<I> {
        Decoded { image, method: self.method, truncated: self.truncated, is_guess: self.is_guess }
    }
}

impl<I> Deref for Decoded<I> {
    type Target = I;

    fn deref(&self) -> &I {
        &self.image
    }
}

impl<I> DerefMut for Decoded<I> {
    fn deref_mut(&mut self) -> &mut I {
        &mut self.image
    }
}

//! Changes of colour and sharpness, as torchvision defines them for integer samples.

/// A blur's weights come to one, in so many bits after the point. With 16-bit samples, that fills a word.
pub(crate) const BLUR_BITS: u32 = 15;

/// What is done to a pixel by itself.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Adjustment {
    Brightness(f32),
    Saturation(f32),
    /// In turns of the colour wheel, from -0.5 to 0.5.
    Hue(f32),
    Gray,
    /// Inverts the samples from this one up.
    Solarize(u32),
    /// Keeps the bits of this mask.
    Posterize(u16),
}

impl Adjustment {
    pub fn needs_colors(self) -> bool {
        matches!(self, Self::Saturation(_) | Self::Hue(_) | Self::Gray)
    }
}

/// What is done to a pixel after a survey of the whole picture.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Balancing {
    Contrast(f32),
    Autocontrast,
    Equalize,
}

/// Blurs along one axis. The picture is reflected at its edges.
#[derive(Clone, Debug)]
pub(crate) struct Blurring {
    pub is_down: bool,
    /// From the middle outwards.
    pub weights: Vec<u16>,
}

impl Blurring {
    /// A Gaussian of an odd number of `taps`. `None` if it changes nothing.
    pub fn gaussian(is_down: bool, taps: u32, sigma: f64) -> Option<Self> {
        let height = |distance: u32| (-0.5 * (f64::from(distance) / sigma).powi(2)).exp();
        let outer = Vec::from_iter((1..=taps / 2).map(height));
        let unit = f64::from(1 << BLUR_BITS) / (1.0 + 2.0 * outer.iter().sum::<f64>());
        // Rounded down, so that they leave something for the middle however many they are.
        let rounded = outer.iter().map(|height| (height * unit) as u16);
        let mut weights = vec![0];
        weights.extend(rounded.take_while(|&weight| weight > 0));
        weights[0] = (1 << BLUR_BITS) - 2 * weights.iter().sum::<u16>();
        (weights.len() > 1).then_some(Self { is_down, weights })
    }
}

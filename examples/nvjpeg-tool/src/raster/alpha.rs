//! Lays a file's transparent pixels on a background, in place and before its depth changes.

/// `samples` has `colors` of them and then an alpha for each pixel, and `max` is opaque. The result has
/// as many for each pixel as `background` has: those of `colors`, or three for gray.
pub fn flatten<T: Copy + Into<u32> + TryFrom<u32>>(
    mut samples: Vec<T>,
    colors: usize,
    background: &[u8],
    max: u32,
) -> anyhow::Result<Vec<T>> {
    let pixels = samples.len() / (colors + 1);
    let blend = |samples: &mut [T], pixel: usize| {
        let stored = &samples[pixel * (colors + 1)..][..=colors];
        let color = [0, 1, 2].map(|channel: usize| stored[channel.min(colors - 1)]);
        let alpha: u32 = stored[colors].into();
        for (channel, &behind) in background.iter().enumerate() {
            let behind = u32::from(behind) * (max / 255);
            let mean = (color[channel].into() * alpha + behind * (max - alpha) + max / 2) / max;
            samples[pixel * background.len() + channel] =
                T::try_from(mean).unwrap_or(color[channel]);
        }
    };
    if background.len() <= colors {
        (0..pixels).for_each(|pixel| blend(&mut samples, pixel));
        samples.truncate(pixels * background.len());
    } else {
        // The pixels grow, so the last must move first.
        samples.try_reserve_exact(pixels)?;
        samples.resize(pixels * background.len(), samples[0]);
        (0..pixels).rev().for_each(|pixel| blend(&mut samples, pixel));
    }
    Ok(samples)
}

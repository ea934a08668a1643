//! A PNG has four ways to state its colours, and a JPEG only the ICC profile.

use moxcms::{
    Chromaticity, CicpColorPrimaries, CicpProfile, ColorPrimaries, ColorProfile,
    MatrixCoefficients, ToneReprCurve, TransferCharacteristics,
};

use super::png_chunks::Chunks;
use crate::{Error, Result};

/// `gAMA` and `cHRM` count in these.
const UNIT: f32 = 100_000.0;
/// What programs write in them to stand for sRGB, and how much they differ in that.
const SRGB_GAMMA: u32 = 45_455;
const SRGB_CHROMATICITIES: [u32; 8] =
    [31_270, 32_900, 64_000, 33_000, 30_000, 60_000, 15_000, 6_000];
const TOLERANCE: u32 = 100;
/// Where a profile has the date on which it was made.
const DATE: std::ops::Range<usize> = 24..36;

/// The profile for the pixels, by PNG's order of precedence. `embedded` is that of `iCCP`.
pub fn profile(png: &Chunks, embedded: Option<Vec<u8>>, is_gray: bool) -> Result<Option<Vec<u8>>> {
    let coded =
        png.find(b"cICP").and_then(<[u8]>::first_chunk).map(|&codes| from_code_points(codes));
    let made = match coded.transpose()?.flatten() {
        Some(profile) => profile,
        None if embedded.is_some() || png.find(b"sRGB").is_some() => return Ok(embedded),
        None => match from_gamma_and_chromaticities(png) {
            Some(profile) => profile,
            None => return Ok(None),
        },
    };
    let mut profile = if is_gray { ColorProfile::new_gray_with_gamma(1.0) } else { made.clone() };
    profile.gray_trc = made.green_trc.filter(|_| is_gray);
    // Both may still say that it is sRGB.
    profile.cicp = None;
    profile.description =
        Some(moxcms::ProfileText::Localizable(vec![moxcms::LocalizableString::new(
            "en".into(),
            "US".into(),
            "From PNG".into(),
        )]));
    let mut bytes = profile.encode().map_err(no_profile)?;
    // The same input must give the same file on any day.
    bytes[DATE].copy_from_slice([2000u16, 1, 1, 0, 0, 0].map(u16::to_be_bytes).as_flattened());
    Ok(Some(bytes))
}

/// `None` for codes that mean nothing, which viewers pass over.
fn from_code_points(
    [primaries, transfer, _, is_full_range]: [u8; 4],
) -> Result<Option<ColorProfile>> {
    use TransferCharacteristics::{Hlg, Smpte2084};
    let known_primaries = CicpColorPrimaries::try_from(primaries).ok();
    let known_transfer = TransferCharacteristics::try_from(transfer).ok();
    let Some((color_primaries, transfer_characteristics)) = known_primaries.zip(known_transfer)
    else {
        return Ok(None);
    };
    if matches!(transfer_characteristics, Smpte2084 | Hlg) {
        return Err(Error::unsupported(
            "it is an HDR picture, which a JPEG cannot show; map its tones to SDR first",
        ));
    }
    let matrix_coefficients = MatrixCoefficients::Identity;
    let codes = CicpProfile {
        color_primaries,
        transfer_characteristics,
        matrix_coefficients,
        full_range: true,
    };
    let mut profile = ColorProfile::new_from_cicp(codes);
    let Some(mut curve) = profile.green_trc.take() else { return Ok(None) };
    if is_full_range == 0 {
        let light = curve.make_linear_evaluator().map_err(no_profile)?;
        let at =
            |level: u8| light.evaluate_value(((f32::from(level) - 16.0) / 219.0).clamp(0.0, 1.0));
        curve = ToneReprCurve::Lut(
            (0..=255).map(|level| (at(level) * 65535.0).round() as u16).collect(),
        );
    }
    Ok(Some(with_curve(profile, curve)))
}

/// `None` if they stand for sRGB.
fn from_gamma_and_chromaticities(png: &Chunks) -> Option<ColorProfile> {
    let differs = |own: u32, usual: u32| own.abs_diff(usual) > TOLERANCE;
    let gamma = png
        .numbers(b"gAMA")
        .map(|[gamma]| gamma)
        .filter(|gamma| (1_000..10_000_000).contains(gamma));
    let chromaticities = png.numbers::<8>(b"cHRM").filter(|own| {
        let has_luminance = own.iter().skip(1).step_by(2).all(|&y| y > 0);
        has_luminance
            && own.iter().zip(SRGB_CHROMATICITIES).any(|(&own, usual)| differs(own, usual))
    });
    if chromaticities.is_none() && !gamma.is_some_and(|gamma| differs(gamma, SRGB_GAMMA)) {
        return None;
    }
    let mut profile = ColorProfile::new_srgb();
    if let Some(numbers) = chromaticities {
        let [white, red, green, blue] = [0, 2, 4, 6]
            .map(|at| Chromaticity::new(numbers[at] as f32 / UNIT, numbers[at + 1] as f32 / UNIT));
        profile.update_rgb_colorimetry(white.to_xyyb(), ColorPrimaries { red, green, blue });
    }
    Some(match gamma {
        Some(gamma) => with_curve(profile, ToneReprCurve::Parametric(vec![UNIT / gamma as f32])),
        None => profile,
    })
}

fn with_curve(mut profile: ColorProfile, curve: ToneReprCurve) -> ColorProfile {
    profile.red_trc = Some(curve.clone());
    profile.green_trc = Some(curve.clone());
    profile.blue_trc = Some(curve);
    profile
}

fn no_profile(cause: moxcms::CmsError) -> Error {
    Error::unsupported(format!("its colours make no ICC profile: {cause}"))
}

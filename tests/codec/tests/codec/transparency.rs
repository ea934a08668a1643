//! Pixels with an alpha are laid on a background, and a fourth byte that means nothing is passed over.

use nvjpeg::{
    Convert, Decode, EncodeOptions, HostImage, Layout, PixelFormat, TensorLayout, TensorOptions,
};
use nvjpeg_tests::pictures::scene;

use crate::Setup;
use crate::tensor::elements;

on_every_engine!(alpha_is_laid_on_the_background);

const SIZE: (u32, u32) = (37, 21);

fn image(samples: Vec<u8>, format: PixelFormat) -> HostImage {
    HostImage::from_vec(samples, Layout::new(SIZE.0, SIZE.1, format).unwrap()).unwrap()
}

/// RGBA, with every alpha.
fn pixels() -> Vec<[u8; 4]> {
    let colors = scene(SIZE, 3, 30, 1);
    colors.chunks(3).zip(0u32..).map(|(rgb, index)| [rgb[0], rgb[1], rgb[2], index as u8]).collect()
}

fn laid_on(background: [u8; 3]) -> Vec<u8> {
    let blend = |pixel: [u8; 4]| {
        let alpha = f64::from(pixel[3]) / 255.0;
        [0, 1, 2].map(|c| {
            (f64::from(pixel[c]) * alpha + f64::from(background[c]) * (1.0 - alpha)).round() as u8
        })
    };
    pixels().into_iter().flat_map(blend).collect()
}

fn alpha_is_laid_on_the_background(setup: &Setup) {
    let in_order = |order: [usize; 4]| {
        Vec::from_iter(pixels().into_iter().flat_map(|pixel| order.map(|c| pixel[c])))
    };
    let planes = (0..4).flat_map(|c| pixels().into_iter().map(move |pixel| pixel[c])).collect();
    let opaque = Vec::from_iter(pixels().into_iter().flat_map(|[r, g, b, _]| [r, g, b]));
    let cases = [
        (image(in_order([0, 1, 2, 3]), PixelFormat::Rgba), true),
        (image(in_order([2, 1, 0, 3]), PixelFormat::Bgra), true),
        (image(planes, PixelFormat::RgbaPlanar), true),
        (image(in_order([0, 1, 2, 3]), PixelFormat::Rgbx), false),
        (image(in_order([2, 1, 0, 3]), PixelFormat::Bgrx), false),
    ];
    for (given, has_alpha) in &cases {
        for background in [None, Some([255, 128, 0])] {
            let context = (given.layout().format(), background);
            let expected =
                if *has_alpha { laid_on(background.unwrap_or([255; 3])) } else { opaque.clone() };
            let options =
                background.into_iter().fold(EncodeOptions::new(), EncodeOptions::background);
            let flat =
                setup.codec.encode(image(expected.clone(), PixelFormat::Rgb), &options).unwrap();
            let file = setup.codec.encode(given, &options).unwrap();
            assert!(
                file.as_bytes() == flat.as_bytes() && file.engine() == flat.engine(),
                "{context:?}"
            );
            let converted =
                setup.codec.run(Convert::new(Decode::from_pixels(given), &options)).unwrap();
            assert!(converted.as_bytes() == flat.as_bytes(), "{context:?}");

            let tensor = TensorOptions::new(SIZE.0, SIZE.1).layout(TensorLayout::Nhwc);
            let tensor = background.into_iter().fold(tensor, TensorOptions::background);
            assert!(
                elements::<u8>(setup, &[Decode::from_pixels(given)], &tensor) == expected,
                "{context:?}"
            );
        }
    }

    let deep = Layout::new_u16(2, 1, PixelFormat::Rgba, 12).unwrap();
    let deep = HostImage::from_vec_u16(vec![9, 9, 9, 0, 1000, 2000, 3000, 4095], deep).unwrap();
    let flat = setup.codec.run(Decode::from_pixels(&deep).background([255, 0, 0])).unwrap();
    assert_eq!(flat.as_u16().unwrap(), [4095, 0, 0, 1000, 2000, 3000]);
}

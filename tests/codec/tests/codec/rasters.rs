//! Files of other formats, in tensors and conversions.

use std::io::Cursor;

use image::{DynamicImage, ImageBuffer, ImageFormat, Luma, LumaA, RgbImage};
use nvjpeg::{
    Codec, Convert, Decode, EncodeOptions, ErrorKind, Info, KeepMetadata, Limits, PixelFormat,
    TensorLayout, TensorOptions, ToTensor,
};
use nvjpeg_tests::pictures::{Kind, exif, scene};

use crate::Setup;
use crate::tensor::elements;

on_own_engines!(
    each_format_is_known_by_its_bytes,
    depth_alpha_and_palettes,
    a_conversion_keeps_the_look
);

const SIZE: (u32, u32) = (16, 12);

fn saved(image: impl Into<DynamicImage>, format: ImageFormat) -> Vec<u8> {
    let mut file = Cursor::new(Vec::new());
    image.into().write_to(&mut file, format).unwrap();
    file.into_inner()
}

fn as_they_are() -> TensorOptions {
    TensorOptions::new(SIZE.0, SIZE.1).layout(TensorLayout::Nhwc)
}

fn each_format_is_known_by_its_bytes(setup: &Setup) {
    use ImageFormat::{Bmp, Gif, Png, Tiff, WebP};
    let pixels = scene(SIZE, 3, 9, 1);
    let image = RgbImage::from_raw(SIZE.0, SIZE.1, pixels.clone()).unwrap();
    for format in [Png, WebP, Gif, Bmp, Tiff] {
        let file = saved(image.clone(), format);
        let jpeg = Kind::named("444").jpeg(SIZE, 1);
        let pictures = [&file[..], &file[..file.len() / 2], &jpeg].map(Decode::new);
        let expected =
            [&pixels, &vec![0; pixels.len()], setup.codec.decode(&jpeg).unwrap().as_bytes()]
                .concat();
        assert!(elements::<u8>(setup, &pictures, &as_they_are()) == expected, "{format:?}");

        let cut_off = setup
            .codec
            .run(ToTensor::on_host::<u8>(pictures, &as_they_are()))
            .unwrap()
            .require_all()
            .unwrap_err();
        let name = format!("{format:?}").to_uppercase();
        assert!(cut_off.kind().is_bad_input() && cut_off.to_string().contains(&name), "{cut_off}");
        assert_eq!(setup.codec.decode(&file).unwrap_err().kind(), ErrorKind::NotJpeg);
    }
}

fn depth_alpha_and_palettes(setup: &Setup) {
    let gray = as_they_are().format(PixelFormat::Gray);
    let deep = |level: u16| {
        saved(ImageBuffer::from_pixel(SIZE.0, SIZE.1, Luma([level])), ImageFormat::Png)
    };
    assert_eq!(elements::<u8>(setup, &[Decode::new(deep(51 * 257))], &gray), [51; 192]);
    assert_eq!(elements::<f32>(setup, &[Decode::new(deep(65_535))], &gray), [1.0; 192]);
    assert_eq!(elements::<u16>(setup, &[Decode::new(deep(4000))], &gray), [4000; 192]);
    let dark = setup.codec.run(ToTensor::on_host::<f32>([Decode::new(deep(4000))], &gray)).unwrap();
    assert!(dark.require_all().unwrap_err().to_string().contains("12 bits"));

    let veiled =
        saved(ImageBuffer::from_pixel(SIZE.0, SIZE.1, LumaA([100u8, 51])), ImageFormat::Png);
    let on_blue = as_they_are().background([0, 0, 255]);
    assert_eq!(elements::<u8>(setup, &[Decode::new(veiled)], &on_blue), [20, 20, 224].repeat(192));

    let mut indexed = Vec::new();
    let mut encoder = png::Encoder::new(&mut indexed, SIZE.0, SIZE.1);
    encoder.set_color(png::ColorType::Indexed);
    encoder.set_depth(png::BitDepth::Two);
    encoder.set_palette(Vec::from_iter(10..22));
    encoder.write_header().unwrap().write_image_data(&[0b00_01_10_11; 48]).unwrap();
    assert_eq!(
        elements::<u8>(setup, &[Decode::new(&indexed)], &as_they_are()),
        Vec::from_iter(10..22).repeat(48)
    );
    assert_eq!(
        elements::<u8>(setup, &[Decode::new(&indexed).mask(255)], &gray),
        [0, 1, 2, 3].repeat(48)
    );
}

fn a_conversion_keeps_the_look(setup: &Setup) {
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, SIZE.0, SIZE.1);
    encoder.set_source_gamma(png::ScaledFloat::new(1.0));
    encoder.add_text_chunk("Title".into(), "Gray".into()).unwrap();
    let mut writer = encoder.write_header().unwrap();
    writer.write_image_data(&[55; 192]).unwrap();
    writer.write_chunk(png::chunk::eXIf, &exif(6)).unwrap();
    writer.finish().unwrap();

    let convert = |keep| {
        setup
            .codec
            .run(Convert::new(Decode::new(&file), &EncodeOptions::new()).keep_metadata(keep))
            .unwrap()
    };
    // A fifth of the light is sRGB's middle gray.
    let bare = setup.codec.decode(convert(KeepMetadata::None).as_bytes()).unwrap();
    assert!(bare.width() == SIZE.1 && bare.as_bytes().iter().all(|level| level.abs_diff(128) <= 2));
    let all = convert(KeepMetadata::All);
    let info = Info::read(all.as_bytes()).unwrap();
    assert_eq!((info.upright_size(), info.has_icc_profile()), ((SIZE.1, SIZE.0), true));
    assert!(
        nvjpeg::Metadata::read(all.as_bytes()).exif.is_some()
            && all.lost_metadata().eq(["the PNG's text"])
    );
}

#[test]
fn the_codecs_limits_hold() {
    let file = saved(RgbImage::new(2000, 2000), ImageFormat::Png);
    let builder = Codec::builder().engine(nvjpeg::Engine::Cpu);
    for (builder, cause) in [
        (builder.clone().limits(Limits::new().max_pixels(1000)), "max_pixels"),
        (builder.host_memory(8 << 20), "host_memory"),
    ] {
        let tensor = builder
            .build()
            .unwrap()
            .run(ToTensor::on_host::<u8>([Decode::new(&file)], &as_they_are()))
            .unwrap();
        assert!(tensor.require_all().unwrap_err().to_string().contains(cause));
    }
}

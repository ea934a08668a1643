//! Pictures that come decoded, and tensors of different sizes.

use nvjpeg::{
    Chroma, Decode, Engine, ErrorKind, Filter, HostImage, ImageView, Layout, PixelFormat, Region,
    Subsampling, TensorOptions, ToTensor,
};
use nvjpeg_tests::pictures::{Kind, deep_lossless};

use crate::tensor::elements;
use crate::{Setup, assert_close};

on_every_engine!(decoded_members_equal_their_files, any_format_can_be_reshaped);

fn augmented(picture: Decode<'_>) -> Decode<'_> {
    picture.crop(Region::new(13, 5, 40, 30)).mirror(true)
}

fn decoded_members_equal_their_files(setup: &Setup) {
    let jpeg = Kind::named("420").jpeg((70, 45), 1);
    let image = setup.codec.decode(&jpeg).unwrap();
    let on_device = setup.stream().map(|stream| image.to_device(&stream).unwrap());
    let mut pictures = vec![Decode::new(&jpeg), Decode::from_pixels(&image)];
    pictures.extend(on_device.iter().map(Decode::from_pixels));
    let pictures = Vec::from_iter(pictures.into_iter().map(augmented));
    for filter in [Filter::Bilinear, Filter::Bicubic] {
        let options = TensorOptions::new(16, 12).filter(filter);
        let all = elements::<u8>(setup, &pictures, &options);
        let (file, others) = all.split_at(16 * 12 * 3);
        assert!(others.chunks(file.len()).all(|other| other == file), "{filter:?}");
    }
    let engine = if setup.engine == Some(Engine::Cpu) { Engine::Cpu } else { Engine::Native };
    assert_eq!(setup.codec.run(pictures[1].clone()).unwrap().engine(), engine);
}

fn any_format_can_be_reshaped(setup: &Setup) {
    let cpu = Setup::new(Some(Engine::Cpu)).codec;
    let jpeg = Kind::named("420").jpeg((70, 46), 1);
    let formats = [
        PixelFormat::Bgr,
        PixelFormat::Rgba,
        PixelFormat::RgbPlanar,
        PixelFormat::Nv12,
        PixelFormat::Yuv(Subsampling::S420),
    ];
    let expected = cpu.run(augmented(Decode::new(&jpeg))).unwrap();
    for format in formats {
        let image = cpu.run(Decode::new(&jpeg).format(format)).unwrap();
        let again = setup.codec.run(augmented(Decode::from_pixels(image))).unwrap();
        assert_close(again.as_bytes(), expected.as_bytes(), 0, format);
    }

    let deep = deep_lossless(&Vec::from_iter(0..70 * 46), (70, 46));
    let gray = |picture| augmented(picture).format(PixelFormat::Gray);
    let image = cpu.run(Decode::new(&deep).format(PixelFormat::Gray)).unwrap();
    let again = setup.codec.run(gray(Decode::from_pixels(&image))).unwrap();
    assert_eq!(again.as_u16(), cpu.run(gray(Decode::new(&deep))).unwrap().as_u16());

    let layout = Layout::new_u16(8, 8, PixelFormat::Nv12, 16).unwrap();
    let video = HostImage::from_vec_u16(vec![32768; 96], layout.clone()).unwrap();
    assert_eq!(
        setup.codec.run(Decode::from_pixels(&video)).unwrap().as_u16().unwrap(),
        [32768; 192]
    );
    let room = HostImage::from_vec_u16(vec![0; 97], layout.clone()).unwrap();
    let on_device = setup.stream().map(|stream| stream.zeros::<u8>(194).unwrap());
    let mut misaligned = vec![ImageView::from_host(&room.as_bytes()[1..], layout.clone())];
    misaligned.extend(
        on_device
            .iter()
            .map(|bytes| ImageView::from_device(bytes.slice(1..).unwrap(), layout.clone())),
    );
    for view in misaligned {
        let refused = setup.codec.run(Decode::from_pixels(view.unwrap()));
        assert_eq!(refused.unwrap_err().kind(), ErrorKind::InvalidArgument);
    }

    let planes = cpu.run(Decode::new(&jpeg).format(PixelFormat::Nv12)).unwrap();
    let repeated = setup.codec.run(Decode::from_pixels(planes).chroma(Chroma::Nearest)).unwrap();
    assert!(
        repeated.as_bytes()
            == cpu.run(Decode::new(&jpeg).chroma(Chroma::Nearest)).unwrap().as_bytes()
    );

    let components = cpu.run(Decode::new(&jpeg).format(PixelFormat::Components(3))).unwrap();
    let refused = setup.codec.run(Decode::from_pixels(components));
    assert_eq!(refused.unwrap_err().kind(), ErrorKind::InvalidArgument);
}

mod kernels {
    use super::*;

    #[test]
    #[ignore = "needs a GPU"]
    fn tensors_of_different_sizes_go_on_a_stream_together() {
        let setup = Setup::new(None);
        let stream = setup.stream().unwrap();
        let jpeg = Kind::named("420").jpeg((70, 45), 1);
        let image = setup.codec.run(Decode::new(&jpeg).on_device()).unwrap();
        let options = |side| TensorOptions::new(side, 14).filter(Filter::Bicubic);
        let cases = [
            (28, vec![Decode::new(&jpeg), Decode::new(&jpeg[..9])]),
            (0, vec![Decode::new(&jpeg), Decode::new(&jpeg)]),
            (56, vec![Decode::from_pixels(&image)]),
        ];
        let jobs = cases
            .iter()
            .map(|(side, pictures)| ToTensor::on_device::<f32>(pictures.clone(), &options(*side)));
        let (tensors, outcomes) = setup.codec.tensors_on(&stream, jobs).unwrap();
        for index in [0, 2] {
            let (side, pictures) = &cases[index];
            let ours = stream.download_vec(tensors[index].as_ref().unwrap().data()).unwrap();
            assert!(ours == elements::<f32>(&setup, pictures, &options(*side)));
        }
        let outcomes = Vec::from_iter(outcomes.wait().unwrap().iter().map(Result::is_ok));
        assert_eq!(outcomes, [true, false, false, false, true]);
    }
}

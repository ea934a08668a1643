//! Batch tensors.

use half::{bf16, f16};
use nvjpeg::{
    Decode, Element, ErrorKind, PixelFormat, Region, Resize, TensorLayout, TensorOptions, ToTensor,
};
use nvjpeg_tests::pictures::{Kind, oriented};

use crate::geometry::Grid;
use crate::{Setup, assert_close};

on_every_engine!(
    each_way_of_resizing,
    floats_are_normalised,
    a_short_batch_with_failures_fills_the_callers_buffer
);

/// The tensor's elements, which must be the same on the host and on the device.
pub fn elements<T: Element + PartialEq + std::fmt::Debug>(
    setup: &Setup,
    pictures: &[Decode<'_>],
    options: &TensorOptions,
) -> Vec<T> {
    let on_host =
        setup.codec.run(ToTensor::on_host::<T>(pictures.to_vec(), options)).unwrap().into_data();
    if let Some(stream) = setup.stream() {
        let on_device =
            setup.codec.run(ToTensor::on_device::<T>(pictures.to_vec(), options)).unwrap();
        assert_eq!(stream.download_vec(on_device.data()).unwrap(), on_host);
    }
    on_host
}

fn each_way_of_resizing(setup: &Setup) {
    let (jpeg, region) =
        (oriented(&Kind::named("420").jpeg((90, 170), 1), 6), Region::new(10, 5, 150, 75));
    let window = Grid::of(&setup.codec.decode(&jpeg).unwrap()).cropped(region).mirrored();
    let bar = vec![vec![[1, 2, 3]; 40]; 10];
    // With each, a corner of the picture's region, and where in the tensor it lands.
    let cases = [
        (Resize::Stretch, window.resized(40, 40), (40.0, 0.0)),
        (
            Resize::ShorterSide(50),
            window.resized(100, 50).cropped(Region::new(30, 5, 40, 40)),
            (70.0, -5.0),
        ),
        (
            Resize::ShorterSide(1),
            window.resized(80, 40).cropped(Region::new(20, 0, 40, 40)),
            (60.0, 0.0),
        ),
        (
            Resize::Letterbox([1, 2, 3]),
            Grid([bar.clone(), window.resized(40, 20).0, bar].concat()),
            (40.0, 10.0),
        ),
    ];
    for (resize, expected, (x, y)) in cases {
        let (options, picture) = (
            TensorOptions::new(40, 40).layout(TensorLayout::Nhwc).resize(resize),
            Decode::new(&jpeg).crop(region).mirror(true),
        );
        assert_close(
            &elements::<u8>(setup, std::slice::from_ref(&picture), &options),
            &expected.bytes(),
            0,
            resize,
        );
        let tensor = setup.codec.run(ToTensor::on_host::<u8>([picture], &options)).unwrap();
        let corner = tensor.members()[0].as_ref().unwrap().to_picture(x, y);
        assert!((corner.0 - 10.0).abs() + (corner.1 - 5.0).abs() < 1e-9, "{resize:?}: {corner:?}");
    }
}

fn floats_are_normalised(setup: &Setup) {
    let files = [("420", (64, 50)), ("gray", (9, 70)), ("444", (33, 17))]
        .map(|(kind, size)| Kind::named(kind).jpeg(size, 2));
    let (pictures, options) = (files.each_ref().map(Decode::new), TensorOptions::new(33, 17));
    let (mean, deviation) = ([0.485, 0.456, 0.406], [0.229, 0.224, 0.225]);
    let bytes = elements::<u8>(setup, &pictures, &options.clone().layout(TensorLayout::Nhwc));
    let expected = Vec::from_iter((0..bytes.len()).map(|index| {
        let (image, channel, pixel) =
            (index / (3 * 33 * 17), 2 - index / (33 * 17) % 3, index % (33 * 17));
        (f32::from(bytes[(image * 33 * 17 + pixel) * 3 + channel]) / 255.0 - mean[channel])
            / deviation[channel]
    }));
    let options = options.format(PixelFormat::Bgr).normalize(mean, deviation);
    let worst = |floats: Vec<f32>| {
        floats.iter().zip(&expected).map(|(a, b)| (a - b).abs()).fold(0.0, f32::max)
    };
    assert!(worst(elements::<f32>(setup, &pictures, &options)) < 1e-5);
    assert!(
        worst(elements::<f16>(setup, &pictures, &options).into_iter().map(f32::from).collect())
            < 1e-3
    );
    assert!(
        worst(elements::<bf16>(setup, &pictures, &options).into_iter().map(f32::from).collect())
            < 8e-3
    );
    assert_eq!(
        setup.codec.run(ToTensor::on_host::<u8>(pictures, &options)).unwrap_err().kind(),
        ErrorKind::InvalidArgument
    );
}

fn a_short_batch_with_failures_fills_the_callers_buffer(setup: &Setup) {
    let (jpeg, options, slot) =
        (Kind::named("420").jpeg((60, 60), 3), TensorOptions::new(8, 8), 3 * 8 * 8);
    let pictures = || {
        [
            Ok(Decode::new(b"no")),
            Ok(Decode::new(&jpeg)),
            Ok(Decode::new(&jpeg[..jpeg.len() - 200])),
            Err(std::io::Error::other("gone")),
        ]
    };
    let good = elements::<f32>(setup, &[Decode::new(&jpeg)], &options);
    let expected = [vec![0.0; slot], good, vec![0.0; 2 * slot], vec![7.0; slot]].concat();

    let mut memory = vec![7.0f32; 5 * slot];
    let tensor =
        setup.codec.run(ToTensor::in_memory(pictures(), &options, &mut memory[..])).unwrap();
    assert_eq!(
        (tensor.shape(), Vec::from_iter(tensor.members().iter().map(Result::is_ok))),
        ([4, 3, 8, 8], vec![false, true, false, false])
    );
    assert_eq!(memory, expected);
    if let Some(stream) = setup.stream() {
        let mut memory = stream.upload_slice(&vec![7.0f32; 5 * slot]).unwrap();
        setup.codec.run(ToTensor::in_memory(pictures(), &options, memory.as_mut_slice())).unwrap();
        assert_eq!(stream.download_vec(&memory).unwrap(), expected);
    }
    assert_eq!(
        setup
            .codec
            .run(ToTensor::in_memory(pictures(), &options, vec![0u8; 3 * slot]))
            .unwrap_err()
            .kind(),
        ErrorKind::InvalidArgument
    );
    assert_eq!(
        setup
            .codec
            .run(ToTensor::on_host::<u8>(Vec::<Decode<'_>>::new(), &options))
            .unwrap()
            .shape(),
        [0, 3, 8, 8]
    );
}

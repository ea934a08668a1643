//! Other crates' types.

use image::{DynamicImage, RgbImage};
use nvjpeg::{
    Decode, Encode, EncodeInput, EncodeOptions, Engine, HostImage, ImageView, PixelFormat,
    TensorOptions, ToTensor,
};
use nvjpeg_tests::pictures::Kind;

use crate::Setup;

#[test]
fn bytes_images_and_arrays() {
    let (codec, jpeg) = (
        Setup::new(Some(Engine::Cpu)).codec,
        bytes::Bytes::from(Kind::named("420").jpeg((30, 20), 0)),
    );
    let ours = codec.decode(jpeg.clone()).unwrap().into_image();
    let (copy, address) = (ours.clone(), ours.as_bytes().as_ptr());
    let theirs: RgbImage = DynamicImage::try_from(ours).unwrap().into_rgb8();
    assert_eq!(
        (theirs.as_ptr(), &theirs.get_pixel(3, 2).0[..]),
        (address, &copy.as_bytes()[189..192])
    );

    let encode = |view| codec.encode(view, &EncodeOptions::new()).unwrap().into_vec();
    assert_eq!(encode(ImageView::try_from(&theirs).unwrap()), encode(copy.view()));
    assert_eq!(HostImage::try_from(theirs.clone()).unwrap().as_bytes(), copy.as_bytes());
    assert!(
        DynamicImage::try_from(
            codec.run(Decode::new(jpeg.clone()).format(PixelFormat::Nv12)).unwrap().into_image()
        )
        .is_err()
    );

    let array = ndarray::Array4::from(
        codec
            .run(ToTensor::on_host::<u8>([Decode::new(jpeg)], &TensorOptions::new(30, 20)))
            .unwrap(),
    );
    assert_eq!(array[[0, 1, 2, 3]], theirs.get_pixel(3, 2)[1]);
}

#[test]
fn shared_bytes_are_pixels_that_a_submitted_job_can_own() {
    let codec = Setup::new(Some(Engine::Cpu)).codec;
    let image = codec.decode(Kind::named("420").jpeg((30, 20), 0)).unwrap();
    let bytes = bytes::Bytes::copy_from_slice(image.as_bytes());
    assert!(EncodeInput::from_bytes(bytes.slice(1..), image.layout().clone()).is_err());

    let pixels = EncodeInput::from_bytes(bytes, image.layout().clone()).unwrap();
    let submitted = codec.submit(Encode::new(pixels, &EncodeOptions::new())).wait().unwrap();
    assert_eq!(
        submitted.as_bytes(),
        codec.encode(&image, &EncodeOptions::new()).unwrap().as_bytes()
    );
}

//! What cameras and tiled files need: restart markers, shared tables, and the encoder for frames.

use nvjpeg::Subsampling::{S410, S420, S422, S440, S444};
use nvjpeg::{
    Decode, Encode, EncodeOptions, Engine, ErrorKind, HostImage, Layout, PixelFormat, Region,
    YuvSpace,
};
use nvjpeg_tests::pictures::{Kind, reference, scene};

use crate::Setup;

fn noise(size: (u32, u32), format: PixelFormat, seed: u64) -> HostImage {
    let layout = Layout::new(size.0, size.1, format).unwrap();
    let space = if seed % 2 == 1 { YuvSpace::Bt709Limited } else { YuvSpace::Bt601Full };
    let pitch = layout.planes()[0].row_bytes + 5;
    let mut image =
        HostImage::zeros(layout.with_pitch(pitch).unwrap().with_yuv_space(space)).unwrap();
    fastrand::Rng::with_seed(seed).fill(image.as_bytes_mut());
    image
}

/// The last bytes of the restart markers, in their order.
pub fn restart_markers(jpeg: &[u8]) -> Vec<u8> {
    let scan = jpeg.windows(2).rposition(|pair| pair == [0xFF, 0xDA]).unwrap();
    let markers = jpeg[scan..].windows(2).filter(|pair| matches!(pair, [0xFF, 0xD0..=0xD7]));
    markers.map(|pair| pair[1]).collect()
}

fn restart_markers_leave_the_pixels_as_they_are(setup: &Setup) {
    let cpu = Setup::new(Some(Engine::Cpu)).codec;
    for (format, subsampling, mcu_height) in [
        (PixelFormat::Rgb, S420, 16),
        (PixelFormat::BgrPlanar, S422, 8),
        (PixelFormat::Gray, S420, 8),
        (PixelFormat::Nv21, S420, 16),
        (PixelFormat::Uyvy, S440, 16),
    ] {
        let image = noise((530, 155), format, 1);
        let plain = EncodeOptions::new().subsampling(subsampling);
        let expected = reference(cpu.encode(&image, &plain).unwrap().as_bytes());
        for rows in [1, 3, 60_000] {
            let options = plain.clone().restart_rows(rows);
            let file = setup.codec.encode(&image, &options).unwrap();
            assert_eq!(file.engine(), setup.engine.unwrap_or(Engine::Native));
            assert!(file.as_bytes() == cpu.encode(&image, &options).unwrap().as_bytes());
            let intervals = 155u32.div_ceil(mcu_height * u32::from(rows));
            let markers = Vec::from_iter((0..intervals - 1).map(|number| 0xD0 + number as u8 % 8));
            let fitted = cpu.encode(&image, &options.optimize(true)).unwrap();
            for file in [file.as_bytes(), fitted.as_bytes()] {
                assert_eq!(restart_markers(file), markers, "{format:?} {rows}");
                assert!(reference(file) == expected, "{format:?} {rows}");
            }
        }
    }
}

#[test]
fn coefficients_get_restart_markers_and_other_codings_refuse_them() {
    let codec = Setup::new(Some(Engine::Cpu)).codec;
    let jpeg = Kind::named("420").jpeg((70, 50), 0);
    let options = EncodeOptions::new().restart_rows(1);
    let coefficients = codec.run(Decode::new(&jpeg).coefficients()).unwrap().into_image();
    let file = codec.run(Encode::from_coefficients(coefficients, &options)).unwrap().into_vec();
    assert_eq!(restart_markers(&file), [0xD0, 0xD1, 0xD2]);
    assert!(reference(&file) == reference(&jpeg));

    let wide = noise((8200, 520), PixelFormat::Gray, 0);
    for options in [
        options.clone().progressive(true),
        options.clone().lossless(true),
        options.clone().max_bytes(9),
        options.restart_rows(64),
    ] {
        let error = codec.encode(&wide, &options).unwrap_err();
        assert!(
            error.kind() == ErrorKind::InvalidArgument
                && error.to_string().contains("restart_rows")
        );
    }
}

fn padded_tiles_with_shared_tables_make_their_picture(setup: &Setup) {
    let padded = Layout::new(96, 64, PixelFormat::Rgb).unwrap();
    let padded = HostImage::from_vec(scene((96, 64), 3, 20, 1), padded).unwrap();
    let options = EncodeOptions::new().subsampling(S444);
    let encode = |index: u32, options: &EncodeOptions| {
        let tile = padded.view().crop(Region::new(index % 3 * 32, index / 3 * 32, 32, 32)).unwrap();
        setup.codec.encode(tile, options).unwrap()
    };
    let mut tiles = Vec::from_iter((0..6).map(|index| encode(index, &options)));
    let tables = tiles[0].tables();
    for tile in &mut tiles {
        let before = tile.as_bytes().len();
        tile.omit_tables(&tables).unwrap();
        assert_eq!(before - tile.as_bytes().len(), tables.len() - 4);
        assert!(setup.codec.decode(&*tile).is_err());
    }
    let mut fitted = encode(0, &options.clone().optimize(true));
    assert_eq!(fitted.omit_tables(&tables).unwrap_err().kind(), ErrorKind::InvalidArgument);
    assert!(setup.codec.decode(&fitted).is_ok());

    let mut picture = HostImage::zeros(Layout::new(77, 45, PixelFormat::Rgb).unwrap()).unwrap();
    let places = picture.view_mut().tiles(32, 32).unwrap();
    let jobs = tiles
        .iter()
        .zip(places)
        .map(|(tile, place)| Decode::new(tile).tables(&tables).write_to(place).clip());
    for tile in setup.codec.batch(jobs) {
        setup.assert_own_work(&tile.unwrap(), true, "a tile");
    }
    let whole = reference(setup.codec.encode(&padded, &options).unwrap().as_bytes());
    let expected = whole.chunks(96 * 3).take(45).flat_map(|row| &row[..77 * 3]);
    assert!(picture.as_bytes().iter().eq(expected));
}

fn an_inverted_window_runs_from_white_to_black(setup: &Setup) {
    let layout = Layout::new(256, 1, PixelFormat::Gray).unwrap();
    let ramp = HostImage::from_vec(Vec::from_iter(0..=255), layout).unwrap();
    let jpeg = setup.codec.encode(&ramp, &EncodeOptions::new().lossless(true)).unwrap();
    for (center, width) in [(100.0, 52.0), (100.5, 1.0), (100.0, 1.0), (128.0, 256.0)] {
        let job = Decode::new(&jpeg).format(PixelFormat::Gray).window(center, width);
        let plain = setup.codec.run(job.clone()).unwrap().into_vec();
        let inverted = setup.codec.run(job.invert_window(true)).unwrap().into_vec();
        assert!(plain.iter().map(|level| 255 - level).eq(inverted), "{center} {width}");
    }
    let error = setup.codec.run(Decode::new(&jpeg).invert_window(true)).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::InvalidArgument);
}

on_own_engines!(
    restart_markers_leave_the_pixels_as_they_are,
    padded_tiles_with_shared_tables_make_their_picture,
    an_inverted_window_runs_from_white_to_black
);

mod kernels {
    use nvjpeg::cuda_stream::Device;
    use nvjpeg::{FrameEncoder, ImageView};

    use super::*;
    use crate::allocations::allocations_of;

    #[test]
    #[ignore = "needs a GPU"]
    fn frames_of_every_format_get_the_bytes_of_a_codec() {
        use PixelFormat::*;
        let device = Device::new(0).unwrap();
        let stream = device.stream().unwrap();
        let cpu = Setup::new(Some(Engine::Cpu)).codec;
        let mut random = fastrand::Rng::with_seed(3);
        for format in [Rgb, Bgrx, RgbPlanar, Gray, Nv12, Nv21, Yuyv, Uyvy, Yuv(S410), Yuv(S444)] {
            for (seed, subsampling) in (0..).zip([S420, S422, S444, S410]) {
                let odd = u32::from(!matches!(format, Yuyv | Uyvy));
                let size = (2 * random.u32(1..140) + odd, random.u32(1..90));
                let options = EncodeOptions::new()
                    .subsampling(subsampling)
                    .quality([100, 60][seed as usize / 2])
                    .restart_rows(random.u16(0..3));
                // The second frame is shorter, so that anything left of the first would show.
                let loud = noise(size, format, seed);
                let quiet = HostImage::zeros(loud.layout().clone()).unwrap();
                let mut encoder = FrameEncoder::new(&device, loud.layout(), &options).unwrap();
                for frame in [&loud, &quiet] {
                    encoder.encode(&stream, &frame.to_device(&stream).unwrap()).unwrap();
                    let expected = cpu.encode(frame, &options).unwrap();
                    assert!(
                        encoder.wait().unwrap() == expected.as_bytes(),
                        "{:?} {options:?}",
                        frame.layout()
                    );
                }
            }
        }
    }

    #[test]
    #[ignore = "needs a GPU"]
    fn a_warm_frame_encoder_allocates_nothing_on_a_stream_or_in_a_graph() {
        let device = Device::new(0).unwrap();
        let stream = device.stream().unwrap();
        let cpu = Setup::new(Some(Engine::Cpu)).codec;
        let options = EncodeOptions::new().restart_rows(1);
        let frames = [2, 4, 6].map(|seed| noise((64, 48), PixelFormat::Uyvy, seed));
        let files = frames.each_ref().map(|frame| cpu.encode(frame, &options).unwrap().into_vec());
        let layout = frames[0].layout();
        let mut encoder = FrameEncoder::new(&device, layout, &options).unwrap();
        assert_eq!(encoder.wait().unwrap_err().kind(), ErrorKind::InvalidArgument);

        let video = layout.clone().with_yuv_space(nvjpeg::YuvSpace::Bt709Limited);
        let refused = encoder.encode(&stream, &nvjpeg::DeviceImage::zeros(&stream, video).unwrap());
        let message = refused.unwrap_err().to_string();
        assert_eq!(message, "the frame has Bt709Limited, and the encoder is for Bt601Full");

        let on_device = frames.each_ref().map(|frame| frame.to_device(&stream).unwrap());
        let mut round = || {
            for (frame, file) in on_device.iter().zip(&files) {
                encoder.encode(&stream, frame).unwrap();
                assert!(encoder.wait().unwrap() == file);
            }
        };
        assert!(allocations_of(&mut round) > 0, "the first round makes events");
        round();
        assert_eq!(allocations_of(&mut round), 0);

        let bytes = layout.byte_len();
        let buffers = (
            device.pinned_zeros::<u8>(bytes).unwrap(),
            stream.zeros::<u8>(bytes).unwrap(),
            encoder,
        );
        let captured = device.capture(buffers, |capture, (camera, mut frame, mut encoder)| {
            assert!(encoder.encode(capture, &on_device[0]).is_err(), "it is not the graph's");
            capture.upload(&camera, &mut frame)?;
            Ok(encoder.encode(capture, ImageView::from_device(&frame, layout.clone())?)?)
        });
        let mut graph = captured.unwrap();
        let mut round = || {
            for (frame, file) in frames.iter().zip(&files) {
                graph.wait().unwrap().0.copy_from_slice(frame.as_bytes());
                stream.replay(&mut graph).unwrap();
                assert!(graph.wait().unwrap().2.unwrap() == file);
            }
        };
        round();
        round();
        assert_eq!(allocations_of(&mut round), 0);
    }

    #[test]
    #[ignore = "needs a GPU"]
    fn a_frame_encoder_refuses_what_it_was_not_made_for_and_can_be_dropped_in_flight() {
        let device = Device::new(0).unwrap();
        let stream = device.stream().unwrap();
        let options = EncodeOptions::new();
        let frame = noise((64, 48), PixelFormat::Rgb, 0);
        let with_alpha = Layout::new(64, 48, PixelFormat::Rgba).unwrap();
        assert!(FrameEncoder::new(&device, &with_alpha, &options).is_err());
        assert!(
            FrameEncoder::new(&device, frame.layout(), &options.clone().optimize(true)).is_err()
        );

        let mut encoder = FrameEncoder::new(&device, frame.layout(), &options).unwrap();
        let other = noise((64, 47), PixelFormat::Rgb, 0).to_device(&stream).unwrap();
        for wrong in [frame.view(), other.view()] {
            assert_eq!(
                encoder.encode(&stream, wrong).unwrap_err().kind(),
                ErrorKind::InvalidArgument
            );
        }
        encoder.encode(&stream, &frame.to_device(&stream).unwrap()).unwrap();
        drop(encoder);
        // It would get the memory of the file, had that been freed too soon.
        let mut next = FrameEncoder::new(&device, frame.layout(), &options).unwrap();
        stream.synchronize().unwrap();
        assert!(next.wait().is_err());
    }

    #[test]
    #[ignore = "needs a GPU"]
    fn a_frame_encoder_that_is_dropped_in_a_host_function_gives_its_file_back() {
        let device = Device::new(0).unwrap();
        let stream = device.stream().unwrap();
        let frame = noise((64, 48), PixelFormat::Rgb, 0).to_device(&stream).unwrap();
        let mut encoder =
            FrameEncoder::new(&device, frame.layout(), &EncodeOptions::new()).unwrap();
        encoder.encode(&stream, &frame).unwrap();
        assert!(device.pinned_pool().usage().in_use > 0);
        stream.call_on_host(move || drop(encoder)).unwrap().wait().unwrap().unwrap();
        let is_back = |_| {
            std::thread::sleep(std::time::Duration::from_millis(10));
            device.pinned_pool().usage().in_use == 0
        };
        assert!((0..1000).any(is_back));
    }
}

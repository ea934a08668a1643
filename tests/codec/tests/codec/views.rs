//! Several views of one decode, and fused steps against the same steps one by one.

use nvjpeg::{
    Convert, Decode, EncodeOptions, Filter, Framing, HostImage, PixelFormat, Region, Resize,
    Rotation, TensorLayout, TensorOptions,
};
use nvjpeg_tests::metadata::{press_profile, with_profile};
use nvjpeg_tests::pictures::{Kind, deep_lossless, oriented};

use crate::filters::FILTERS;
use crate::tensor::elements;
use crate::{Setup, samples};

on_own_engines!(disjoint_crops_come_from_one_decode, fused_steps_give_what_single_ones_give);

/// Blocks that no view needs are not decoded, and their memory holds what was there before.
fn disjoint_crops_come_from_one_decode(setup: &Setup) {
    const SIZE: (u32, u32) = (200, 160);
    let exact = EncodeOptions::new().lossless(true);
    let framings = [
        Framing::new().crop_resized(Region::new(3, 5, 20, 10)),
        Framing::new().crop_resized(Region::new(70, 61, 9, 18)),
        Framing::new().resize(50, 50).crop_resized(Region::new(40, 1, 7, 7)),
        Framing::new().rotate(Rotation::Clockwise90).crop_resized(Region::new(2, 2, 5, 5)),
    ];
    let cpu = Setup::new(Some(nvjpeg::Engine::Cpu)).codec;
    // A demanded GPU encoder would refuse the lossless files.
    let codec = if setup.engine == Some(nvjpeg::Engine::Cpu) {
        cpu.clone()
    } else {
        Setup::new(None).codec
    };
    for (kind, reduce) in [("420", 1), ("444", 2), ("progressive", 1), ("arithmetic", 2)] {
        let kind = Kind::named(kind);
        let poison = kind.encode(&vec![255; (3 * SIZE.0 * SIZE.1) as usize], SIZE);
        let jpeg = kind.jpeg(SIZE, 1);
        let convert = |jpeg| Convert::new(Decode::new(jpeg).reduce(reduce), &exact);
        for pair in [[0, 1], [1, 0], [1, 2], [3, 2]].map(|pair| pair.map(|index| framings[index])) {
            codec.run(convert(&poison)).unwrap();
            let files = codec.run(convert(&jpeg).frame_each(pair)).unwrap();
            for (file, framing) in files.iter().zip(pair) {
                assert_eq!(file.decoding_engine(), setup.engine.unwrap_or(nvjpeg::Engine::Native));
                let alone = cpu.run(convert(&jpeg).frame_each([framing])).unwrap();
                assert!(file.as_bytes() == alone[0].as_bytes(), "{}: {framing:?}", kind.name);
            }
        }
    }
}

/// Each job has one step, and the next starts from its pixels.
fn one_by_one(
    setup: &Setup,
    first: Decode<'_>,
    steps: &[&dyn Fn(Decode<'_>) -> Decode<'_>],
) -> HostImage {
    let stored = setup.codec.run(first).unwrap().into_image();
    let take = |image: HostImage, step: &&dyn Fn(Decode<'_>) -> Decode<'_>| {
        setup.codec.run(step(Decode::from_pixels(&image))).unwrap().into_image()
    };
    steps.iter().fold(stored, take)
}

fn fused_steps_give_what_single_ones_give(setup: &Setup) {
    const SIZE: (u32, u32) = (150, 101);
    let crop = Region::new(3, 2, 40, 60);
    let ramp = Vec::from_iter((0..SIZE.0 * SIZE.1).map(|index| (index * 37 % 4096) as u16));
    let mut files =
        Vec::from(["420", "411", "gray", "cmyk"].map(|kind| Kind::named(kind).jpeg(SIZE, 2)));
    files.push(deep_lossless(&ramp, (SIZE.0 as usize, SIZE.1 as usize)));
    for (jpeg, filter) in files.iter().zip(FILTERS.into_iter().cycle()) {
        for reduce in [1, 2] {
            let job = Decode::new(jpeg).reduce(reduce).rotate(Rotation::Clockwise90);
            let fused = job.crop(Region::new(2, 3, 60, 40)).resize(23, 71).filter(filter);
            let fused = setup.codec.run(fused).unwrap();
            setup.assert_own_work(&fused, true, filter);
            let single = one_by_one(
                setup,
                Decode::new(jpeg),
                &[
                    &|job| job.reduce(reduce),
                    &|job| job.crop(Region::new(2, 3, 60, 40)),
                    &|job| job.rotate(Rotation::Clockwise90),
                    &|job| job.resize(23, 71).filter(filter),
                ],
            );
            assert!(samples(&fused) == samples(&single), "{filter:?}, 1/{reduce}");
        }
    }

    // Colours, and a layout that resizing cannot write.
    let inks = oriented(&with_profile(&files[3], &press_profile()), 6);
    let fused = Decode::new(&inks).crop(crop).cover(30, 30).filter(Filter::Lanczos);
    let fused = setup.codec.run(fused.format(PixelFormat::Nv12)).unwrap();
    let single = one_by_one(
        setup,
        Decode::new(&inks),
        &[&|job| job.crop(crop), &|job| job.cover(30, 30).filter(Filter::Lanczos), &|job| {
            job.format(PixelFormat::Nv12)
        }],
    );
    assert!(fused.as_bytes() == single.as_bytes());

    // The second needs no resizing, so its padding runs by itself.
    for side in [30, 60] {
        let options = TensorOptions::new(side, side)
            .layout(TensorLayout::Nhwc)
            .resize(Resize::Letterbox([9, 8, 7]));
        let job = Decode::new(&files[4]).crop(crop).window(2000.0, 3000.0);
        let fused = elements::<u8>(setup, std::slice::from_ref(&job), &options);
        let inner = one_by_one(setup, job, &[&|job| job.resize(side * 2 / 3, side)]);
        let bar = [9, 8, 7].repeat(side as usize / 6);
        let rows = inner.as_bytes().chunks(2 * side as usize).map(|row| [&bar, row, &bar].concat());
        assert!(fused == Vec::from_iter(rows.flatten()), "{side}");
    }
}

//! Turns, flips, covering, crops of the resized picture, and random crops.

use nvjpeg::{
    Convert, Decode, EncodeOptions, ErrorKind, Filter, Framing, RandomCrop, Region, Rotation,
    TensorOptions, ToTensor,
};
use nvjpeg_tests::pictures::{Kind, oriented};

use crate::filters::FILTERS;
use crate::geometry::Grid;
use crate::{Setup, assert_close};

on_every_engine!(turns_and_flips, sizes_and_cuts, each_size_has_its_own_framing);

const ROTATIONS: [Rotation; 4] =
    [Rotation::None, Rotation::Clockwise90, Rotation::Clockwise180, Rotation::Clockwise270];

fn turns_and_flips(setup: &Setup) {
    let region = Region::new(3, 5, 21, 17);
    for orientation in [1, 2, 6, 7] {
        let jpeg = oriented(&Kind::named("420").jpeg((50, 37), 1), orientation);
        let mut turned = Grid::of(&setup.codec.decode(&jpeg).unwrap()).cropped(region);
        // Where the region's top left corner goes, in a tensor of 10 x 10.
        for (rotation, corner) in ROTATIONS.into_iter().zip([(0, 0), (10, 0), (10, 10), (0, 10)]) {
            for (mirror, flip) in [(false, false), (true, false), (false, true), (true, true)] {
                let job =
                    Decode::new(&jpeg).flip(flip).mirror(mirror).rotate(rotation).crop(region);
                let mut expected = if mirror { turned.clone().mirrored() } else { turned.clone() };
                if flip {
                    expected.0.reverse();
                }
                let context = (orientation, rotation, mirror, flip);
                assert_close(
                    setup.codec.run(job.clone()).unwrap().as_bytes(),
                    &expected.bytes(),
                    0,
                    context,
                );

                let tensor =
                    setup.codec.run(ToTensor::on_host::<u8>([job], &TensorOptions::new(10, 10)));
                let moved = |at: i32, is_moved| f64::from(if is_moved { 10 - at } else { at });
                let member = tensor.unwrap().members()[0].clone().unwrap();
                let (x, y) = member.to_picture(moved(corner.0, mirror), moved(corner.1, flip));
                assert!((x - 3.0).abs() + (y - 5.0).abs() < 1e-9, "{context:?}: {x}, {y}");
            }
            turned = turned.turned_clockwise();
        }
    }
}

fn sizes_and_cuts(setup: &Setup) {
    let jpeg = Kind::named("420").jpeg((120, 60), 2);
    let whole = Grid::of(&setup.codec.decode(&jpeg).unwrap());
    let cut = Region::new(7, 3, 11, 9);
    for filter in FILTERS {
        let job = || Decode::new(&jpeg).filter(filter);
        let resized = |size| whole.resized_with(size, filter);
        let cases = [
            (job().cover(30, 30), resized((60, 30)).cropped(Region::new(15, 0, 30, 30))),
            (job().cover(240, 20), resized((240, 120)).cropped(Region::new(0, 50, 240, 20))),
            (job().fit_width(30), resized((30, 15))),
            (job().fit_height(30), resized((60, 30))),
            (job().fit_height(61), whole.clone()),
            (job().crop_resized(cut).resize(50, 21), resized((50, 21)).cropped(cut)),
            (job().crop_resized(cut), whole.cropped(cut)),
            (
                job().fit_width(30).rotate(Rotation::Clockwise90),
                whole.turned_clockwise().resized_with((30, 60), filter),
            ),
        ];
        for (index, (job, expected)) in cases.into_iter().enumerate() {
            let image = setup.codec.run(job).unwrap();
            assert_eq!(image.width() as usize, expected.0[0].len());
            assert_close(image.as_bytes(), &expected.bytes(), 0, (filter, index));
        }
    }
    let job = || Decode::new(&jpeg);
    for bad in [job().cover(0, 5), job().fit_width(0), job().fit(12, 12).crop_resized(cut)] {
        assert_eq!(setup.codec.run(bad).unwrap_err().kind(), ErrorKind::InvalidArgument);
    }
}

fn each_size_has_its_own_framing(setup: &Setup) {
    let jpeg = Kind::named("420").jpeg((120, 60), 2);
    let job = || Decode::new(&jpeg).crop(Region::new(10, 2, 100, 50));
    let convert = |job| Convert::new(job, &EncodeOptions::new());
    let framings = [
        Framing::new().cover(16, 16).filter(Filter::Lanczos),
        Framing::new().rotate(Rotation::Clockwise270).flip(true).fit_width(20),
    ];
    let alone = [
        job().cover(16, 16).filter(Filter::Lanczos),
        job().rotate(Rotation::Clockwise270).flip(true).fit_width(20),
    ];
    let files = setup.codec.run(convert(job()).frame_each(framings)).unwrap();
    assert_eq!(Vec::from_iter(files.iter().map(|file| file.height())), [16, 40]);
    for (file, job) in files.iter().zip(alone) {
        assert!(file.as_bytes() == setup.codec.run(convert(job)).unwrap().as_bytes());
    }
    let doubly_framed = convert(job().mirror(true)).frame_each(framings);
    assert_eq!(setup.codec.run(doubly_framed).unwrap_err().kind(), ErrorKind::InvalidArgument);
}

#[test]
fn random_crops_have_torchvisions_distribution() {
    // With at most half of a square, every try fits: so the area is uniform, as is the shape's logarithm.
    let crop = RandomCrop::new().area(0.1..=0.5);
    let regions = Vec::from_iter((0..20_000).map(|seed| crop.region(1000, 1000, seed).unwrap()));
    let share = |is_counted: &dyn Fn(f64, f64, f64) -> bool| {
        let counts = |r: &&Region| is_counted(r.width.into(), r.height.into(), r.x.into());
        regions.iter().filter(counts).count() as f64 / regions.len() as f64
    };
    for quarter in [0.25, 0.5, 0.75] {
        let shares = [
            share(&|w, h, _| w * h < 1e5 + 4e5 * quarter),
            share(&|w, h, _| w / h < 0.75 * (16.0f64 / 9.0).powf(quarter)),
            share(&|w, _, x| x < (1001.0 - w) * quarter),
        ];
        assert!(shares.iter().all(|share| (share - quarter).abs() < 0.015), "{shares:?}");
    }

    let usual = RandomCrop::new();
    assert_eq!(usual.region(10_000, 30, 1).unwrap(), Region::new(4980, 0, 40, 30));
    assert_eq!(usual.region(1, 65_500, 1).unwrap(), Region::new(0, 32_749, 1, 1));
    for bad in [usual.area(0.0..=1.0), usual.aspect(2.0..=1.0), usual.area(f64::NAN..=1.0)] {
        assert_eq!(bad.region(9, 9, 0).unwrap_err().kind(), ErrorKind::InvalidArgument);
    }

    let codec = Setup::new(Some(nvjpeg::Engine::Cpu)).codec;
    let jpeg = oriented(&Kind::named("420").jpeg((90, 40), 0), 6);
    let random = codec.run(Decode::new(&jpeg).random_crop(usual, 7)).unwrap();
    let fixed = codec.run(Decode::new(&jpeg).crop(usual.region(40, 90, 7).unwrap())).unwrap();
    assert!(random.as_bytes() == fixed.as_bytes());
}

#[test]
fn settings_that_can_go_together_all_apply() {
    let codec = Setup::new(Some(nvjpeg::Engine::Cpu)).codec;
    let jpeg = Kind::named("444").jpeg((80, 60), 0);
    let small = codec.run(Decode::new(&jpeg).fit_width(8).fit_height(40)).unwrap();
    assert_eq!((small.width(), small.height()), (8, 6));

    let random = nvjpeg::RandomCrop::new();
    let inner = random.region(30, 20, 7).unwrap();
    let both = Decode::new(&jpeg).crop(Region::new(40, 10, 30, 20)).random_crop(random, 7);
    let expected = Decode::new(&jpeg).crop(Region { x: 40 + inner.x, y: 10 + inner.y, ..inner });
    assert!(codec.run(both).unwrap().as_bytes() == codec.run(expected).unwrap().as_bytes());
}

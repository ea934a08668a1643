//! Training recipes. `tests/python` holds the CPU's steps and draws to torchvision's and Pillow's.

use std::collections::HashSet;

use fastrand::Rng;
use nvjpeg::{
    Affine, AutoAugment, Border, Decode, Element, Engine, Erasing, ErrorKind, Filter, HostImage,
    Layout, PixelFormat, Policy, RandomCrop, Recipe, Tensor, TensorLayout, TensorOptions, ToTensor,
    ToTensors,
};
use nvjpeg_tests::pictures::{Kind, deep_lossless, oriented};

use crate::tensor::elements;
use crate::{Setup, setting};

on_own_engines!(
    joined_steps_give_what_single_ones_give,
    masks_and_points_follow_the_picture,
    draws_depend_on_the_seed_and_the_view_alone,
    erasing_comes_after_normalising
);

const BORDERS: [Border; 4] =
    [Border::Color([9, 80, 200]), Border::Edge, Border::Reflect, Border::Symmetric];
/// The first so many kinds of steps move pixels.
const MOVING_KINDS: u32 = 8;
const KINDS: u32 = 20;

/// Adds a step of that `kind`, with parameters from `random` and nothing left to draw.
fn with_step(recipe: Recipe, kind: u32, random: &mut Rng) -> Recipe {
    let only = |value: f64| value..=value;
    let [first, second, third] = [(); 3].map(|()| random.f64());
    let [width, height] = [(); 2].map(|()| random.u32(1..70));
    let filter = [Filter::Nearest, Filter::Bilinear, Filter::Bicubic][random.usize(..3)];
    let affine = Affine::new().filter([Filter::Nearest, Filter::Bilinear][random.usize(..2)]);
    match kind {
        0 => recipe.resize(width, height, filter),
        1 => recipe.crop(random.i32(-20..20), random.i32(-20..20), width, height),
        2 => recipe.center_crop(width, height),
        3 => recipe.pad([(); 4].map(|()| random.u32(..12)), BORDERS[random.usize(..4)]),
        4 => recipe.mirror(),
        5 => recipe.flip(),
        6 => recipe.affine(
            affine.rotate(only(360.0 * first)).scale(only(0.5 + second)).fill([1, 99, 255]),
        ),
        7 => recipe.affine(
            affine
                .shear(only(40.0 * first), only(-30.0 * second))
                .translate(only(third / 4.0), only(-0.1)),
        ),
        8 => recipe.brightness(only(2.0 * first)),
        9 => recipe.contrast(only(2.0 * first)),
        10 => recipe.saturation(only(2.0 * first)),
        11 => recipe.hue(only(first - 0.5)),
        12 => recipe.gray(),
        13 => recipe.invert(),
        14 => recipe.solarize(255.0 * first),
        15 => recipe.posterize(random.u8(..=8)),
        16 => recipe.equalize(),
        17 => recipe.autocontrast(),
        18 => recipe.sharpness(only(3.0 * first)),
        _ => recipe.blur(width / 4 * 2 + 1, height / 8 * 2 + 1, only(0.1 + 3.0 * first)),
    }
}

fn tensor<T: Element>(
    setup: &Setup,
    pictures: Vec<Decode<'_>>,
    options: &TensorOptions,
) -> Tensor<Vec<T>> {
    setup.codec.run(ToTensor::on_host::<T>(pictures, options)).unwrap().require_all().unwrap()
}

/// Each picture as `recipe` leaves it.
fn unsized_bytes(recipe: Recipe) -> TensorOptions {
    TensorOptions::padded(1).layout(TensorLayout::Nhwc).recipe(recipe)
}

fn image_of(tensor: Tensor<Vec<u8>>) -> HostImage {
    let [_, height, width, _] = tensor.shape().map(|side| side as u32);
    HostImage::from_vec(tensor.into_data(), Layout::new(width, height, PixelFormat::Rgb).unwrap())
        .unwrap()
}

fn joined_steps_give_what_single_ones_give(setup: &Setup) {
    let jpeg = oriented(&Kind::named("420").jpeg((47, 59), 3), 7);
    let cpu = Setup::new(Some(Engine::Cpu));
    for seed in 0..u64::from(setting("SEEDED_PICTURES", 600)) {
        let mut random = Rng::with_seed(seed);
        let mut whole = Recipe::new();
        let mut expected = cpu.codec.decode(&jpeg).unwrap().into_image();
        for _ in 0..random.u32(2..7) {
            let kinds = if random.bool() { MOVING_KINDS } else { KINDS };
            let kind = random.u32(..kinds);
            let single = with_step(Recipe::new(), kind, &mut random.clone());
            whole = with_step(whole, kind, &mut random);
            expected = image_of(tensor(
                &cpu,
                vec![Decode::from_pixels(&expected)],
                &unsized_bytes(single),
            ));
        }
        let joined = tensor(setup, vec![Decode::new(&jpeg)], &unsized_bytes(whole.clone()));
        assert_eq!(
            joined.members()[0].as_ref().unwrap().engine(),
            setup.engine.unwrap_or(Engine::Native)
        );
        let joined = image_of(joined);
        assert!(
            joined.layout() == expected.layout() && joined.as_bytes() == expected.as_bytes(),
            "{whole:?}"
        );
    }
}

fn masks_and_points_follow_the_picture(setup: &Setup) {
    const FILL: u8 = 255;
    // Each pixel says where it is.
    let places = Vec::from_iter((0..80).flat_map(|y| (0..120).flat_map(move |x| [x, y, 0])));
    let mask =
        HostImage::from_vec(places, Layout::new(120, 80, PixelFormat::Rgb).unwrap()).unwrap();
    let jpeg = oriented(&Kind::named("420").jpeg((80, 120), 1), 6);
    let recipe = Recipe::new()
        .color_jitter(0.5..=1.5, 0.5..=1.5, 0.5..=1.5, -0.2..=0.2)
        .random_resized_crop(RandomCrop::new().area(0.3..=1.0), 150, 130, Filter::Bicubic)
        .sometimes(0.5, Recipe::new().mirror())
        .erase(Erasing::new(1.0), [7; 3])
        .policy(Policy::rand_augment(2, 12).filter(Filter::Bilinear))
        .random_crop(96, 140, Some(Border::Color([3; 3])));
    let options = TensorOptions::new(96, 140).layout(TensorLayout::Nhwc).recipe(recipe);
    let seeded =
        |decode: Decode<'static>| Vec::from_iter((0..12).map(|seed| decode.clone().seed(seed)));
    let pictures = tensor::<u8>(setup, seeded(Decode::new(jpeg)), &options);
    let masks = tensor::<u8>(setup, seeded(Decode::from_pixels(mask).mask(FILL.into())), &options);

    let mut seen = 0;
    for (member, pixels) in pictures.members().iter().zip(masks.data().chunks(3 * 96 * 140)) {
        let member = member.as_ref().unwrap();
        assert_eq!(member.picture_size(), (120, 80));
        for (index, pixel) in
            (0u32..).zip(pixels.chunks(3)).filter(|(_, pixel)| **pixel != [FILL; 3])
        {
            let (x, y) = (f64::from(index % 96) + 0.5, f64::from(index / 96) + 0.5);
            let (from_x, from_y) = member.to_picture(x, y);
            let [left, top] = [pixel[0], pixel[1]].map(f64::from);
            // Each nearest pixel on the way is up to half a pixel off.
            assert!(
                pixel[2] == 0 && (from_x - left - 0.5).abs().max((from_y - top - 0.5).abs()) < 1.6
            );
            let around = member.box_to_tensor([left - 1.2, top - 1.2, left + 2.2, top + 2.2]);
            assert!((around[0]..around[2]).contains(&x) && (around[1]..around[3]).contains(&y));
            seen += 1;
        }
    }
    assert!((12 * 96 * 60..12 * 96 * 135).contains(&seen), "{seen}");
}

fn draws_depend_on_the_seed_and_the_view_alone(setup: &Setup) {
    let jpeg = Kind::named("444").jpeg((70, 50), 2);
    let view = |side, policy| {
        let crop =
            Recipe::new().random_resized_crop(RandomCrop::new(), side, side, Filter::Bilinear);
        TensorOptions::new(side, side).recipe(crop.policy(policy))
    };
    let auto = Policy::auto_augment(AutoAugment::Svhn);
    let views = [view(24, auto), view(24, auto), view(9, Policy::trivial_augment_wide())];
    let pictures =
        |seeds: &[u64]| Vec::from_iter(seeds.iter().map(|&seed| Decode::new(&jpeg).seed(seed)));
    let decoded_before = setup.codec.stats().unwrap().decoded.values().sum::<u64>();
    let together =
        setup.codec.run(ToTensors::on_host::<u8>(pictures(&[0, 1, 2, 3]), &views)).unwrap();
    assert_eq!(setup.codec.stats().unwrap().decoded.values().sum::<u64>() - decoded_before, 4);

    let alone = Setup::new(Some(Engine::Cpu))
        .codec
        .run(ToTensors::on_host::<u8>(pictures(&[2]), &views))
        .unwrap();
    let mut distinct = HashSet::new();
    for (together, alone) in together.iter().zip(&alone) {
        let slots = Vec::from_iter(together.data().chunks(alone.data().len()));
        assert_eq!(slots[2], alone.data());
        distinct.extend(slots);
    }
    assert_eq!(distinct.len(), 12);

    let unseeded =
        setup.codec.run(ToTensor::on_host::<u8>([Decode::new(&jpeg)], &views[0])).unwrap();
    assert!(unseeded.require_all().unwrap_err().to_string().contains("needs a `seed`"));
}

fn erasing_comes_after_normalising(setup: &Setup) {
    let jpeg = Kind::named("420").jpeg((70, 50), 2);
    let plain = TensorOptions::new(100, 100).normalize([0.5; 3], [0.25; 3]);
    let pictures = [Decode::new(&jpeg).seed(5)];
    let whole = elements::<f32>(setup, &pictures, &plain);
    let changed = |mean, deviation| {
        let erased = plain.clone().erase(
            Erasing::new(1.0).area(0.25..=0.25).aspect(1.0..=1.0),
            mean,
            deviation,
        );
        let pairs = elements::<f32>(setup, &pictures, &erased).into_iter().zip(&whole);
        Vec::from_iter(pairs.filter(|(new, old)| new != *old).map(|(new, _)| new))
    };
    assert_eq!(
        changed([7.0, 8.0, 9.0], [0.0; 3]),
        [[7.0; 2500], [8.0; 2500], [9.0; 2500]].concat()
    );
    let noise = changed([0.0; 3], [1.0; 3]);
    let moment =
        |power| noise.iter().map(|value| value.powi(power)).sum::<f32>() / noise.len() as f32;
    let moments = [moment(1), moment(2), moment(4)];
    assert!(
        moments[0].abs() < 0.05
            && (moments[1] - 1.0).abs() < 0.05
            && (moments[2] - 3.0).abs() < 0.4,
        "{moments:?}"
    );
}

#[test]
fn parameters_out_of_range_fail_the_job() {
    let codec = Setup::new(Some(Engine::Cpu)).codec;
    let new = Recipe::new;
    for (recipe, cause) in [
        (new().resize(0, 4, Filter::Bilinear), "a side"),
        (new().crop(i32::MIN, 0, 4, 4), "corner"),
        (new().pad([u32::MAX; 4], Border::Edge), "margin"),
        (new().sometimes(0.0, new().hue(0.0..=0.6)), "hue"),
        (new().shuffled([new().brightness(f64::NAN..=1.0)]), "brightness"),
        (new().one_of([]), "choices"),
        (new().blur(4, 3, 1.0..=1.0), "odd"),
        (new().policy(Policy::rand_augment(2, 31)), "magnitude"),
        (new().affine(Affine::new().filter(Filter::Bicubic)), "filter"),
    ] {
        let job =
            ToTensor::on_host::<u8>(Vec::<Decode>::new(), &TensorOptions::new(4, 4).recipe(recipe));
        let error = codec.run(job).unwrap_err();
        assert!(
            error.kind() == ErrorKind::InvalidArgument && error.to_string().contains(cause),
            "{error}"
        );
    }
}

mod kernels {
    use super::*;

    /// Of each kind of step, one that ends a view and one that other steps follow. All go in one batch.
    #[test]
    #[ignore = "needs a GPU"]
    fn every_step_equals_the_cpus() {
        const SIZE: (u32, u32) = (75, 41);
        let ramp =
            Vec::from_iter((0..SIZE.0 * SIZE.1).map(|index| (300 + index * 37 % 3000) as u16));
        let files = [
            Kind::named("420").jpeg(SIZE, 1),
            Kind::named("gray").jpeg(SIZE, 2),
            deep_lossless(&ramp, (75, 41)),
        ];
        let mut random = Rng::with_seed(1);
        let mut views = Vec::new();
        for kind in 0..KINDS {
            for format in [PixelFormat::Bgr, PixelFormat::Gray] {
                let last = with_step(Recipe::new(), kind, &mut random);
                let followed = with_step(
                    last.clone().erase(Erasing::new(0.5), [1, 2, 3]),
                    random.u32(..KINDS),
                    &mut random,
                );
                let layout = [TensorLayout::Nchw, TensorLayout::Nhwc][random.usize(..2)];
                let options = TensorOptions::padded(1).format(format).layout(layout);
                views.push(options.clone().recipe(last));
                views.push(options.recipe(followed).erase(Erasing::new(0.5), [50.0; 3], [40.0; 3]));
            }
        }
        fn compare<T: Element + PartialEq>(files: &[Vec<u8>], views: &[TensorOptions]) {
            let [ours, expected] = [Engine::Native, Engine::Cpu].map(|engine| {
                let pictures = (0..).zip(files).map(|(seed, file)| Decode::new(file).seed(seed));
                Setup::new(Some(engine))
                    .codec
                    .run(ToTensors::on_host::<T>(pictures, views))
                    .unwrap()
            });
            for ((ours, expected), options) in ours.into_iter().zip(expected).zip(views) {
                assert!(ours.require_all().unwrap().data() == expected.data(), "{options:?}");
            }
        }
        compare::<u8>(&files[..2], &views);
        compare::<f32>(&files, &views);
    }
}

//! Decoding as far as the coefficients, and encoding from there.

use std::sync::Arc;

use nvjpeg::{
    Coefficients, Decode, Encode, EncodeOptions, Engine, ErrorKind, Info, Metadata, Orientation,
    PixelFormat,
};
use nvjpeg_tests::metadata::{press_profile, with_profile};
use nvjpeg_tests::pictures::{KINDS, Kind, lossless, oriented, reference, turbo};
use nvjpeg_tests::seeded::MAKERS;

use crate::{Setup, setting};

on_own_engines!(
    they_are_libjpeg_turbos,
    every_file_is_written_again_without_loss,
    values_without_a_code_are_refused
);

fn codings() -> [EncodeOptions; 3] {
    let options = EncodeOptions::new();
    [options.clone(), options.clone().optimize(true), options.progressive(true)]
}

fn on_host(setup: &Setup, jpeg: &[u8]) -> Coefficients {
    setup.codec.run(Decode::new(jpeg).coefficients()).unwrap().into_image()
}

fn they_are_libjpeg_turbos(setup: &Setup) {
    let files = Vec::from_iter(KINDS.iter().map(|kind| kind.jpeg((67, 35), 1)));
    let all = setup.codec.batch(files.iter().map(|jpeg| Decode::new(jpeg).coefficients()));
    for ((kind, jpeg), ours) in KINDS.iter().zip(&files).zip(all) {
        let ours = ours.unwrap();
        setup.assert_own_kind(&ours, kind, ());
        let theirs = turbo::read_coefficients(jpeg).unwrap();
        assert_eq!(
            (ours.width(), ours.height(), ours.components().len()),
            (67, 35, theirs.components.len())
        );
        for (own, other) in ours.components().zip(&theirs.components) {
            assert!(ours.as_blocks().unwrap()[own.blocks] == other.blocks[..], "{}", kind.name);
            assert_eq!(
                (own.blocks_across, own.sampling),
                (other.blocks_x, (other.h_sampling, other.v_sampling))
            );
        }
        if let Some(stream) = setup.stream() {
            let on_device = setup.codec.run(Decode::new(jpeg).coefficients().on_device()).unwrap();
            let blocks = stream.download_vec(on_device.buffer().unwrap()).unwrap();
            assert!(Some(&blocks[..]) == ours.as_blocks(), "{}", kind.name);
        }
    }
}

/// The GPU's encoder writes the CPU's bytes, or leaves the file to it.
fn every_file_is_written_again_without_loss(setup: &Setup) {
    let cpu = Setup::new(Some(Engine::Cpu));
    let mut by_the_gpu = 0;
    for seed in 0..u64::from(setting("SEEDED_PICTURES", 200)) {
        let mut random = fastrand::Rng::with_seed(seed);
        let size = (random.u32(1..90), random.u32(1..50));
        let jpeg = match KINDS.get(seed as usize) {
            Some(kind) => kind.jpeg(size, seed),
            None => random.choice(&MAKERS[..5]).unwrap().1(size, &mut random),
        };
        let usual = Arc::new(on_host(&cpu, &jpeg));
        assert!(on_host(setup, &jpeg).as_blocks() == usual.as_blocks(), "seed {seed}");
        let on_device = || setup.codec.run(Decode::new(&jpeg).coefficients().on_device()).unwrap();
        let own = match setup.stream() {
            Some(_) if seed % 2 == 0 => Arc::new(on_device().into_image()),
            _ => usual.clone(),
        };
        let info = Info::read(&jpeg).unwrap();
        let is_for_any_engine = (info.components(), info.precision()) == (1, 8) || seed < 6;
        for options in codings() {
            let expected =
                cpu.codec.run(Encode::from_coefficients(usual.clone(), &options)).unwrap();
            let again = on_host(&cpu, expected.as_bytes());
            assert_eq!(
                (again.color_space(), again.precision()),
                (info.color_space(), info.precision())
            );
            assert!(again.components().eq(usual.components()), "seed {seed}");
            if (seed as usize) < KINDS.len() {
                assert!(reference(expected.as_bytes()) == reference(&jpeg), "seed {seed}");
            }
            assert!(real_blocks(&again).eq(real_blocks(&usual)), "seed {seed}");

            match setup.codec.run(Encode::from_coefficients(own.clone(), &options)) {
                Ok(ours) => {
                    assert!(ours.as_bytes() == expected.as_bytes(), "seed {seed}: {options:?}");
                    assert!(
                        !is_for_any_engine
                            || ours.engine() == setup.engine.unwrap_or(Engine::Native)
                    );
                    by_the_gpu += usize::from(ours.engine() == Engine::Native);
                }
                Err(error) => assert!(
                    !is_for_any_engine
                        && setup.engine == Some(Engine::Native)
                        && error.kind() == ErrorKind::Unsupported,
                    "seed {seed}: {error}"
                ),
            }
        }
    }
    assert_eq!(by_the_gpu > 40, setup.engine != Some(Engine::Cpu));
}

/// Those that are not there only to fill MCUs.
fn real_blocks(coefficients: &Coefficients) -> impl Iterator<Item = &[i16; 64]> {
    let most = |factor: fn((u8, u8)) -> u8| {
        coefficients.components().map(|own| factor(own.sampling)).max().unwrap()
    };
    let (most_across, most_down) = (most(|(h, _)| h), most(|(_, v)| v));
    let count = |side: u32, own: u8, most: u8| {
        (side * u32::from(own)).div_ceil(8 * u32::from(most)) as usize
    };
    coefficients.components().flat_map(move |own| {
        let across = count(coefficients.width(), own.sampling.0, most_across);
        let down = count(coefficients.height(), own.sampling.1, most_down);
        let rows = coefficients.as_blocks().unwrap()[own.blocks].chunks(own.blocks_across);
        rows.take(down).flat_map(move |row| &row[..across])
    })
}

fn values_without_a_code_are_refused(setup: &Setup) {
    let jpeg = Kind::named("420").jpeg((40, 40), 1);
    let cases = [
        (0, -1024, true),
        (0, 1024, false),
        (9, 1023, true),
        (63, -1024, false),
        (1, i16::MIN, false),
    ];
    for options in codings() {
        let jobs = cases.map(|(position, value, _)| {
            let mut coefficients = on_host(setup, &jpeg);
            coefficients.as_blocks_mut().unwrap()[7][position] = value;
            Encode::from_coefficients(coefficients, &options)
        });
        for (file, (position, value, fits)) in setup.codec.batch(jobs).into_iter().zip(cases) {
            let written =
                file.map(|file| on_host(setup, file.as_bytes()).as_blocks().unwrap()[7][position]);
            assert_eq!(
                written.map_err(|error| error.kind()),
                fits.then_some(value).ok_or(ErrorKind::InvalidArgument)
            );
        }
    }
}

#[test]
fn they_keep_the_pictures_look() {
    let setup = Setup::new(Some(Engine::Cpu));
    let jpeg = oriented(&with_profile(&Kind::named("cmyk").jpeg((20, 9), 1), &press_profile()), 6);
    let job = Encode::from_coefficients(on_host(&setup, &jpeg), &EncodeOptions::new());
    let file = setup.codec.run(job).unwrap().into_vec();
    assert_eq!(Info::read(&file).unwrap().orientation(), Orientation::Rotate90);
    assert!(Metadata::read(&file).icc_profile == Some(press_profile()));
    assert!(
        setup.codec.decode(&file).unwrap().as_bytes()
            == setup.codec.decode(&jpeg).unwrap().as_bytes()
    );
}

#[test]
fn no_option_is_dropped() {
    let setup = Setup::new(Some(Engine::Cpu));
    let jpeg = Kind::named("rgb").jpeg((20, 9), 1);
    let kind_of = |job: Decode<'_>| setup.codec.run(job.coefficients()).unwrap_err().kind();
    let job = || Decode::new(&jpeg);
    for job in
        [job().fit(5, 5), job().reduce(2), job().mirror(true), job().format(PixelFormat::Gray)]
    {
        assert_eq!(kind_of(job), ErrorKind::InvalidArgument);
    }
    assert_eq!(kind_of(Decode::new(lossless(&[0; 4], (2, 2), 1))), ErrorKind::Unsupported);
    let options = EncodeOptions::new();
    for options in [options.clone().lossless(true), options.density(nvjpeg::Density::PerInch(9, 9))]
    {
        let refused = setup.codec.run(Encode::from_coefficients(on_host(&setup, &jpeg), &options));
        assert_eq!(refused.unwrap_err().kind(), ErrorKind::InvalidArgument);
    }
}

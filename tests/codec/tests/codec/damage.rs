//! Cut-off and damaged files: a clear error or repeatable pixels, and no harm to others.

use std::collections::BTreeMap;

use nvjpeg::{Decode, Engine, ErrorKind};
use nvjpeg_tests::damage::damaged;
use nvjpeg_tests::pictures::{KINDS, Kind, find_marker, lossless, scene};

use crate::{Setup, assert_close, setting};

on_every_engine!(cut_off_files, damage_is_tolerated_unless_strict, damaged_copies_among_good_ones);

fn cut_off_files(setup: &Setup) {
    for kind in ["420", "restarts", "progressive"] {
        let jpeg = Kind::named(kind).jpeg((96, 96), 1);
        let (unended, cut) = (&jpeg[..jpeg.len() - 2], &jpeg[..jpeg.len() * 2 / 3]);
        if setup.uses_nvjpeg() {
            assert!([unended, cut].iter().all(
                |file| setup.codec.decode(*file).unwrap_err().kind() == ErrorKind::Unsupported
            ));
            continue;
        }
        let (whole, image) = (
            setup.codec.decode(&jpeg).unwrap(),
            setup.codec.run(Decode::new(unended).strict(true)).unwrap(),
        );
        assert!(!image.is_truncated());
        assert_close(image.as_bytes(), whole.as_bytes(), 4, kind);
        for length in [40, find_marker(&jpeg, 0xDA) + 14, cut.len(), jpeg.len() - 4] {
            assert_eq!(
                setup.codec.decode(&jpeg[..length]).unwrap_err().kind(),
                ErrorKind::Truncated,
                "{kind} at {length}"
            );
        }
        let part = setup.codec.run(Decode::new(cut).allow_truncated(true)).unwrap();
        assert!(part.is_truncated());
        if kind != "progressive" {
            assert_close(
                &part.as_bytes()[..96 * 3 * 30],
                &whole.as_bytes()[..96 * 3 * 30],
                4,
                kind,
            );
            assert!(part.as_bytes()[96 * 3 * 88..].iter().all(|&sample| sample == 128));
        }
    }
}

fn damage_is_tolerated_unless_strict(setup: &Setup) {
    let jpeg = Kind::named("420").jpeg((96, 96), 2);
    let (middle, end) = (jpeg.len() * 2 / 3, jpeg.len() - 2);
    let short = [&jpeg[..middle], &jpeg[end..]].concat();
    let invalid = [&jpeg[..middle], &[0xFF, 0].repeat(6), &jpeg[middle..]].concat();
    let surplus = [&jpeg[..end], b"more", &jpeg[end..]].concat();
    let strictly = |jpeg| {
        setup.codec.run(Decode::new(jpeg).strict(true)).map(drop).map_err(|error| error.kind())
    };
    for file in [&short, &invalid, &surplus] {
        assert_eq!(
            strictly(file),
            Err(if setup.uses_nvjpeg() { ErrorKind::Unsupported } else { ErrorKind::Malformed })
        );
        if !setup.uses_nvjpeg() {
            let (whole, image) =
                (setup.codec.decode(&jpeg).unwrap(), setup.codec.decode(file).unwrap());
            assert_close(
                &image.as_bytes()[..96 * 3 * 30],
                &whole.as_bytes()[..96 * 3 * 30],
                4,
                file.len(),
            );
            assert!(!image.is_truncated() && strictly(&jpeg).is_ok());
        }
    }
}

/// Each damaged copy is decoded twice: among one set of good pictures, then among another.
fn damaged_copies_among_good_ones(setup: &Setup) {
    let copies = setting("DAMAGED_COPIES", 10_000) as usize;
    let (mut random, size) = (fastrand::Rng::with_seed(3), (112, 80));
    let mut originals = Vec::from_iter(
        KINDS
            .iter()
            .chain(&KINDS[..9])
            .chain(&KINDS[..9])
            .zip(0..)
            .map(|(kind, seed)| kind.jpeg(size, seed)),
    );
    originals.push(lossless(&scene(size, 1, 9, 0), size, 4));
    let neighbours =
        [100, 200].map(|seed| Vec::from_iter(KINDS[..5].iter().map(|kind| kind.jpeg(size, seed))));
    let outcome = |result: nvjpeg::Result<nvjpeg::Decoded<nvjpeg::HostImage>>| {
        result
            .map(|image| (image.engine(), image.into_image().into_vec()))
            .map_err(|error| error.kind())
    };
    let alone = neighbours
        .each_ref()
        .map(|files| Vec::from_iter(files.iter().map(|jpeg| outcome(setup.codec.decode(jpeg)))));
    assert!(alone.iter().flatten().all(Result::is_ok));

    let (mut tally, mut unrepeatable) = (BTreeMap::<_, usize>::new(), Vec::new());
    for first in (0..copies).step_by(50) {
        let bad = Vec::from_iter(
            (0..50).map(|_| damaged(&originals[random.usize(..originals.len())], &mut random)),
        );
        let runs = [0, 1].map(|set| {
            let jobs =
                bad.iter().zip(neighbours[set].iter().cycle()).flat_map(|(bad, good)| [good, bad]);
            let results = Vec::from_iter(
                setup
                    .codec
                    .batch(jobs.map(|jpeg| Decode::new(jpeg).allow_truncated(true)))
                    .into_iter()
                    .map(outcome),
            );
            assert!(
                results
                    .iter()
                    .step_by(2)
                    .zip(alone[set].iter().cycle())
                    .all(|(good, alone)| good == alone),
                "a good picture changed near {first}"
            );
            Vec::from_iter(results.into_iter().skip(1).step_by(2))
        });
        for (number, (once, again)) in (first..).zip(runs[0].iter().zip(&runs[1])) {
            assert!(
                once.as_ref().err().is_none_or(|kind| kind.is_bad_input() || setup.uses_nvjpeg()),
                "copy {number}: {once:?}"
            );
            *tally.entry(format!("{:?}", once.as_ref().map(|(engine, _)| engine))).or_default() +=
                1;
            if once != again {
                unrepeatable.push(number);
                if let Some(folder) = std::env::var_os("SAVE_FAILURES") {
                    std::fs::write(
                        std::path::Path::new(&folder)
                            .join(format!("{:?}-{number}.jpg", setup.engine)),
                        &bad[number - first],
                    )
                    .unwrap();
                }
            }
        }
    }
    println!("{:?}: {tally:?}", setup.engine);
    assert_eq!(unrepeatable, [0; 0], "these copies depend on what was decoded before");
    let takes_only_sound_scans = setup.engine == Some(Engine::Gpu) && setup.has_outdated_nvjpeg();
    let least = copies / if takes_only_sound_scans { 100 } else { 10 };
    assert!(tally.iter().any(|(outcome, &count)| outcome.starts_with("Ok") && count > least));
}

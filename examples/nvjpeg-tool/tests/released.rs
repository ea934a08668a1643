//! What scripts rely on: the released flags, exit statuses and JSON fields. These lists only grow.

mod common;

use std::fs;

use common::{folder_with, tool};
use serde_json::{Value, json};

const DECODING: &str = "--chroma smooth,--chroma nearest,--orientation upright,\
    --orientation stored,--fit 20x20,--reduce 2,--reduce 4,--reduce 8,--strict,--allow-truncated,\
    --max-pixels 9999,--max-input-bytes 9999,--max-scans 9,--max-metadata-bytes 999,\
    --max-work 9999,--rotate 90,--rotate 180,--rotate 270,--mirror,--flip,--fit 20x,--fit x20,\
    --cover 9x9,--resize 9x9,--filter bilinear,--filter bicubic,--filter lanczos,--filter nearest,\
    --color stored,--color srgb,--color-space ycbcr,--color-space rgb";
const ENCODING: &str = "--quality 1,--quality 100,--subsampling 444,--subsampling 422,\
    --subsampling 420,--subsampling 440,--subsampling 411,--subsampling 410,--subsampling 4:2:0,\
    --progressive,--optimize,--lossless";
const CODEC: &str = "--engine auto,--engine cpu,--reproducible,--threads 2,--device-memory 64,--host-memory 64,--trace trace.json";
const FILES: &str =
    "--shard 0/1,--skip-existing,--shard 0/1 --shard-by position,--shard 0/1 --shard-by name";
const NEED_A_GPU: &str =
    "--engine native,--engine hardware,--engine gpu,--engine hybrid,--device 0,--require-gpu";

fn flags<'a>(lists: &[&'a str]) -> Vec<&'a str> {
    lists.iter().flat_map(|list| list.split(',')).collect()
}

#[test]
fn every_flag_still_works() {
    let folder = folder_with(&["in/a.jpg"]);
    assert_eq!(tool(&folder, "decode in --out png").0, 0);
    let formats = "--format png,--format pnm";
    let metadata = "--metadata color,--metadata all,--metadata none";
    let commands = [
        ("decode in --out out", flags(&[DECODING, CODEC, FILES, formats])),
        ("encode png --out out", flags(&[ENCODING, CODEC, FILES, "--precision 8,--precision 12"])),
        ("convert in --out out", flags(&[DECODING, ENCODING, CODEC, FILES, metadata])),
    ];
    for (command, working) in commands {
        for flag in working {
            let _ = fs::remove_dir_all(folder.path().join("out"));
            let (status, _, errors) = tool(&folder, &format!("{command} {flag}"));
            assert_eq!(status, 0, "{command} {flag}: {errors}");
        }
        for flag in flags(&[NEED_A_GPU]) {
            assert_eq!(tool(&folder, &format!("{command} {flag}")).0, 1, "{command} {flag}");
        }
    }
    for line in [
        "decode in --out cropped --crop 1,2,3,4",
        "convert in --out cropped --crop 1,2,3,4",
        "decode in --out cut --resize 9x9 --crop-resized 1,2,3,4",
        "decode in --out windowed --window 40,400",
        "decode in --out components --color-space unknown --signed",
        "samples --out samples",
        "doctor",
        "info in",
        "--version",
    ] {
        assert_eq!(tool(&folder, line).0, 0, "{line}");
    }
}

/// A measurement takes a second, so the folder is empty: status 1 shows that the flag was accepted.
#[test]
fn bench_still_takes_every_flag() {
    let folder = folder_with(&[]);
    let own = "--seconds 0.5,--images 3,--batch 2,--json,\
        --api pipeline,--api batch,--api submit,--api single,--api stream,--source memory,--source files";
    for flag in flags(&[DECODING, ENCODING, CODEC, NEED_A_GPU, own]) {
        assert_eq!(tool(&folder, &format!("bench decode . {flag}")).0, 1, "{flag}");
    }
    for job in ["encode", "tensor", "convert"] {
        assert_eq!(tool(&folder, &format!("bench {job} . --crop 0,0,1,1")).0, 1, "{job}");
    }
    assert_eq!(tool(&folder, "bench decode . --unknown").0, 2);
}

#[test]
fn exit_statuses_keep_their_meanings() {
    let folder = folder_with(&["good/a.jpg", "mixed/a.jpg", "twins/a.jpg", "twins/a.jpeg"]);
    fs::write(folder.path().join("mixed/bad.jpg"), "text").unwrap();
    fs::create_dir(folder.path().join("empty")).unwrap();
    for (line, status) in [
        ("decode good --out out", 0),
        ("decode mixed --out out", 1),
        ("decode empty --out out", 1),
        ("decode missing --out out", 1),
        ("decode good --out out --max-pixels 5", 1),
        ("info mixed", 1),
        ("decode good", 2),
        ("decode twins --out out", 2),
        ("convert good --out good", 2),
    ] {
        assert_eq!(tool(&folder, line).0, status, "{line}");
    }
}

#[track_caller]
fn assert_has_fields(object: &Value, expected: &Value) {
    for (name, value) in expected.as_object().unwrap() {
        assert_eq!(object.get(name), Some(value), "{name} in {object}");
    }
}

#[test]
fn info_keeps_its_fields() {
    let folder = folder_with(&["a.jpg"]);
    let info: Value = serde_json::from_str(&tool(&folder, "info --json a.jpg").1).unwrap();
    let expected = json!({
        "path": "a.jpg", "width": 40, "height": 30, "components": 3, "color_space": "ycbcr",
        "subsampling": "4:2:0", "sampling_factors": [[2, 2], [1, 1], [1, 1]], "precision": 8,
        "process": "baseline", "arithmetic": false, "orientation": 1, "icc_profile_bytes": null,
        "color_space_guessed": false,
    });
    assert_has_fields(&info, &expected);

    let failure: Value = serde_json::from_str(&tool(&folder, "info --json b.jpg").1).unwrap();
    assert!(failure["path"] == "b.jpg" && failure["error"].is_string(), "{failure}");
}

#[test]
fn bench_keeps_its_fields() {
    let folder = folder_with(&["a.jpg"]);
    let line = "bench convert . --api single --images 5 --threads 3 --json";
    let report: Value = serde_json::from_str(&tool(&folder, line).1).unwrap();
    let expected = json!({
        "job": "convert", "api": "single", "threads": 3, "gpu": null, "images": 5,
        "engines": { "cpu": 5 }, "device_pool_bytes": null, "source": "memory", "entropy_on_gpu": 0,
    });
    assert_has_fields(&report, &expected);
    for name in ["images_per_second", "seconds", "cpu_cores"] {
        assert!(report[name].is_f64(), "{name} in {report}");
    }
    assert_eq!(report["peak_host_bytes"].is_u64(), cfg!(target_os = "linux"));
}

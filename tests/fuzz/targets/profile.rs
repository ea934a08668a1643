//! An ICC profile, on a picture of the colour space that it names.

#![no_main]

use std::sync::LazyLock;

use nvjpeg::{Codec, Decode, Engine, Metadata};
use nvjpeg_tests::metadata::with_profile;
use nvjpeg_tests::pictures::Kind;

static CODEC: LazyLock<Codec> =
    LazyLock::new(|| Codec::builder().engine(Engine::Cpu).threads(1).build().unwrap());
static PICTURES: LazyLock<[Vec<u8>; 3]> =
    LazyLock::new(|| ["gray", "420", "cmyk"].map(|kind| Kind::named(kind).jpeg((8, 8), 0)));

libfuzzer_sys::fuzz_target!(|profile: &[u8]| {
    let [gray, color, cmyk] = &*PICTURES;
    let plain = match profile.get(16..20) {
        Some(b"GRAY") => gray,
        Some(b"CMYK") => cmyk,
        _ => color,
    };
    let jpeg = with_profile(plain, profile);
    let outcome = CODEC.run(Decode::new(&jpeg).to_srgb(true));
    if Metadata::read(&jpeg).is_srgb() {
        assert!(outcome.unwrap().as_bytes() == CODEC.decode(plain).unwrap().as_bytes());
    } else if let Err(error) = outcome {
        assert!(error.kind().is_bad_input(), "{error}");
        assert!(error.to_string().contains("ICC profile"), "{error}");
    }
});

//! The parser, the CPU engine and the rewriting of metadata, with options that the input's last byte chooses.

#![no_main]

use std::sync::LazyLock;

use nvjpeg::{Chroma, Codec, Convert, Decode, EncodeOptions, Engine, KeepMetadata, Limits, Metadata, PixelFormat, Region};

static CODEC: LazyLock<Codec> = LazyLock::new(|| {
    let limits = Limits::new().max_pixels(1 << 16).max_scans(50);
    Codec::builder().engine(Engine::Cpu).threads(1).limits(limits).build().unwrap()
});

/// The new file must decode.
fn convert(request: Decode<'_>) -> nvjpeg::Result<()> {
    let file = CODEC.run(Convert::new(request, &EncodeOptions::new()).keep_metadata(KeepMetadata::All))?;
    let again = CODEC.run(Decode::new(file.as_bytes()).strict(true).apply_orientation(false)).unwrap();
    assert_eq!((again.width(), again.height()), (file.width(), file.height()));
    Ok(())
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((&choice, jpeg)) = input.split_last() else { return };
    let is_set = |bit: u8| choice >> bit & 1 == 1;
    Metadata::read(jpeg).orientation();
    let mut request = Decode::new(jpeg).strict(is_set(0)).allow_damaged(!is_set(0)).allow_truncated(is_set(1));
    request = request.chroma(if is_set(2) { Chroma::Nearest } else { Chroma::Smooth });
    let outcome = match choice >> 3 & 7 {
        1 => CODEC.run(request.format(PixelFormat::Gray)).map(drop),
        2 => CODEC.run(request.format(PixelFormat::Nv12).reduce(2)).map(drop),
        3 => CODEC.run(request.format(PixelFormat::RgbaPlanar).resize(7, 5)).map(drop),
        4 => convert(request.fit(9, 9)),
        5 => convert(request.crop(Region::new(0, 0, 1, 1))),
        6 => {
            let count = request.info().map_or(1, |info| info.components() as u8);
            CODEC.run(request.format(PixelFormat::Components(count)).signed(is_set(6)).fit(9, 9)).map(drop)
        }
        7 => {
            let factor = 1 << (choice >> 6);
            let (width, height) = request.info().map_or((1, 1), |info| info.upright_size());
            let [width, height] = [width, height].map(|side| side.div_ceil(factor));
            let middle = Region::new(width / 3, height / 3, width.div_ceil(2), height.div_ceil(2));
            CODEC.run(request.reduce(factor).crop(middle)).map(drop)
        }
        _ => CODEC.run(request).map(drop),
    };
    if let Err(error) = outcome {
        assert!(error.kind().is_bad_input(), "{error}");
    }
});

//! What a conversion keeps is whole and true of its output, and the rest is named.

use nvjpeg::{Convert, Decode, EncodeOptions, Engine, KeepMetadata, Metadata, Region};
use nvjpeg_tests::metadata::*;
use nvjpeg_tests::pictures::{Kind, oriented, with_segment};

use crate::Setup;

const CORNER: Region = Region { x: 0, y: 0, width: 20, height: 30 };

fn photo() -> Vec<u8> {
    Kind::named("420").jpeg((64, 48), 0)
}

struct Kept {
    file: Vec<u8>,
    lost: Vec<String>,
}

impl Kept {
    fn by(setup: &Setup, decode: Decode<'_>) -> Self {
        let job = Convert::new(decode, &EncodeOptions::new()).keep_metadata(KeepMetadata::All);
        let file = setup.codec.run(job).unwrap();
        Self { lost: file.lost_metadata().map(Into::into).collect(), file: file.into_vec() }
    }

    fn of(decode: Decode<'_>) -> Self {
        Self::by(&Setup::new(Some(Engine::Cpu)), decode)
    }

    fn count(&self, text: &str) -> usize {
        self.file.windows(text.len()).filter(|bytes| *bytes == text.as_bytes()).count()
    }

    fn has(&self, text: &str) -> bool {
        self.count(text) > 0
    }

    fn xmp(&self) -> String {
        String::from_utf8(Metadata::read(&self.file).xmp.unwrap()).unwrap()
    }

    /// The values of these EXIF tags, each a number or a fraction.
    fn tags<const N: usize>(&self, tags: [u16; N]) -> [Option<u32>; N] {
        let tiff = Metadata::read(&self.file).exif.unwrap();
        let word = |at: u32| u32::from_le_bytes(*tiff[at as usize..].first_chunk().unwrap());
        let find = |directory: u32, tag: u16| {
            let mut entries = (0..word(directory) & 0xFFFF).map(|index| directory + 2 + 12 * index);
            entries.find(|&entry| word(entry) as u16 == tag)
        };
        tags.map(|tag| {
            let entry =
                find(word(4), tag).or_else(|| find(word(find(word(4), 0x8769)? + 8), tag))?;
            let value = word(entry + 8);
            Some(if word(entry) >> 16 == 5 { word(value) / word(value + 4) } else { value })
        })
    }
}

#[test]
fn exif_describes_the_output_and_shows_nothing_that_was_cut_away() {
    const SIZES_AND_DENSITY: [u16; 6] = [0x100, 0x101, 0xA002, 0xA003, 0x11A, 0x11B];
    let jpeg = with_exif(&photo(), &camera_exif(1, 9));
    let same = Kept::of(Decode::new(&jpeg));
    assert!(same.lost.is_empty() && Metadata::read(&same.file).exif == Some(camera_exif(1, 9)));

    let half = Kept::of(Decode::new(&jpeg).fit(32, 32));
    assert_eq!(half.tags(SIZES_AND_DENSITY), [32, 24, 32, 24, 150, 75].map(Some));
    assert!(half.has("THUMBNAIL") && half.has("PREVIEW") && half.tags([0x9214]) == [None]);

    let cropped = Kept::of(Decode::new(&jpeg).crop(CORNER));
    assert_eq!(cropped.tags(SIZES_AND_DENSITY), [20, 30, 20, 30, 300, 150].map(Some));
    assert!(!cropped.has("THUMBNAIL") && !cropped.has("PREVIEW") && cropped.has("ddddddddd"));
    assert!(cropped.lost.len() == 3 && cropped.lost.contains(&"the EXIF thumbnail".into()));

    let turned = Kept::of(Decode::new(with_exif(&photo(), &camera_exif(6, 9))));
    assert_eq!(turned.tags(SIZES_AND_DENSITY), [48, 64, 48, 64, 150, 300].map(Some));
    assert!(!turned.has("THUMBNAIL") && turned.has("PREVIEW") && turned.tags([0x112]) == [Some(1)]);

    let broken = Kept::of(Decode::new(with_exif(&photo(), b"II*\0THUMBNAIL")).crop(CORNER));
    assert!(!broken.has("THUMBNAIL") && broken.lost == ["EXIF, which is broken"]);
}

#[test]
fn exif_of_several_segments_is_kept_whole() {
    let tiff = camera_exif(1, 150_000);
    let kept = Kept::of(Decode::new(with_exif(&photo(), &tiff)));
    assert!(kept.lost.is_empty() && Metadata::read(&kept.file).exif == Some(tiff));
    let twice = Kept::of(Decode::new(oriented(&oriented(&photo(), 1), 1)));
    assert!(twice.count("Exif") == 1 && twice.lost == ["a second set of EXIF"]);
}

#[test]
fn an_orientation_is_reset_only_if_it_was_applied() {
    let jpeg = with_xmp(&photo(), "tiff:Orientation=\"6\"", "<t:ImageWidth>64</t:ImageWidth>");
    let applied = Kept::of(Decode::new(&jpeg)).xmp();
    assert!(applied.contains("tiff:Orientation=\"1\"") && applied.contains(">48</t:ImageWidth>"));
    let overruled = Kept::of(Decode::new(oriented(&jpeg, 1)));
    assert_eq!(Metadata::read(&overruled.file).xmp, Metadata::read(&jpeg).xmp);
}

#[test]
fn xmp_and_what_it_points_at_are_kept_together_or_not_at_all() {
    let history = "<photoshop:History>long</photoshop:History>";
    let original = "<GImage:Data>/9j/4AAQ</GImage:Data>";
    for (elements, parts, is_cropped, is_kept) in [
        (history, 2, true, true),
        (original, 2, false, true),
        (original, 2, true, false),
        (history, 1, false, false),
    ] {
        let request = Decode::new(with_extended_xmp(&photo(), elements, parts));
        let kept = Kept::of(if is_cropped { request.crop(CORNER) } else { request });
        let segments = if is_kept { 2 } else { 0 };
        assert_eq!(
            (kept.has("HasExtendedXMP"), kept.count("/xmp/extension/")),
            (is_kept, segments)
        );
        assert_eq!(kept.lost == ["the extended XMP"], !is_kept);
        assert!(kept.xmp().contains("kept"));
    }

    let directory = "<Container:Directory><rdf:Seq><rdf:li/></rdf:Seq></Container:Directory><dc:rights>A &amp; B</dc:rights>";
    let mut jpeg = with_xmp(&photo(), "hdrgm:Version='1' GCamera:MotionPhoto='1'", directory);
    jpeg.extend(photo());
    let kept = Kept::of(Decode::new(&jpeg));
    assert_eq!(
        kept.xmp().replace('"', "'"),
        xmp_packet("", "<dc:rights>A &amp; B</dc:rights>").replace(" >", ">")
    );
    assert_eq!(kept.lost.len(), 2, "{:?}", kept.lost);

    for elements in
        ["<xmp:Thumbnails>SMALL</xmp:Thumbnails>", "<own:Preview>/9j/SMALL</own:Preview>"]
    {
        let jpeg = with_xmp(&photo(), "", elements);
        assert!(Kept::of(Decode::new(&jpeg)).has("SMALL"));
        let cropped = Kept::of(Decode::new(&jpeg).crop(CORNER));
        assert!(!cropped.has("SMALL") && cropped.lost.len() == 1);
    }
}

on_every_engine!(the_copyright_comments_and_density_are_kept);

fn the_copyright_comments_and_density_are_kept(setup: &Setup) {
    let jfif = |unit: u8, across: u8, down: u8| {
        [b"JFIF\0\x01\x01".as_slice(), &[unit, 0, across, 0, down, 0, 0]].concat()
    };
    let jpeg = with_segment(&with_iptc(&with_segment(&photo(), 0xFE, b"COMMENT")), 0xEB, b"signed");
    let jpeg = with_segment(&jpeg, 0xE0, &jfif(1, 204, 98));
    let same = Kept::by(setup, Decode::new(&jpeg));
    assert!(
        same.has("COPYRIGHT")
            && same.has("COMMENT")
            && same.has("SMALL")
            && same.count("JFIF") == 1
    );
    assert!(same.file[6..20] == jfif(1, 204, 98) && same.lost == ["an APP11 segment"]);
    assert_eq!(setup.codec.decode(&same.file).unwrap().width(), 64);

    let half = Kept::by(setup, Decode::new(oriented(&jpeg, 6)).fit(32, 32));
    assert!(half.has("COPYRIGHT") && !half.has("SMALL") && half.lost.len() == 2);
    assert_eq!(half.file[6..20], jfif(1, 49, 102));
    assert_eq!(Kept::by(setup, Decode::new(photo()).fit(21, 21)).file[6..20], jfif(0, 1, 1));
}

#[test]
fn untidy_metadata_is_carried_over_too() {
    let latin =
        [XMP, b"<a xmlns:tiff='other' tiff:Orientation=\"6\">\xA9 A & B</a>\0\xFF"].concat();
    let turned = Kept::of(Decode::new(with_segment(&photo(), 0xE1, &latin)));
    let expected = b"<a xmlns:tiff=\"other\" tiff:Orientation=\"1\">\xA9 A & B</a>\0\xFF";
    assert_eq!(Metadata::read(&turned.file).xmp.unwrap(), expected);

    let jpeg = photo();
    let late = [&jpeg[..jpeg.len() - 2], b"\xFF\xFE\0\x06LATE\xFF\xD9"].concat();
    assert!(Kept::of(Decode::new(late)).has("LATE"));

    let inks = with_xmp(&Kind::named("cmyk").jpeg((8, 8), 0), "photoshop:ColorMode='4'", "");
    assert_eq!(Kept::of(Decode::new(inks)).lost, ["the colour mode in XMP"]);
}

#[test]
fn a_crop_keeps_no_preview_wherever_it_is() {
    let iptc =
        b"Photoshop 3.0\08BIM\x04\x04\0\0\0\0\0\x12\x1C\x02\x74\0\x03OWN\x1C\x02\xCA\0\x05SMALL";
    let mut tiff = camera_exif(1, 200);
    tiff[50..58].copy_from_slice(b"\xFF\xD8\xFFSMALL");
    for jpeg in [with_segment(&photo(), 0xED, iptc), with_exif(&photo(), &tiff)] {
        assert!(Kept::of(Decode::new(&jpeg)).has("SMALL"));
        let cropped = Kept::of(Decode::new(&jpeg).crop(CORNER));
        assert!(
            !cropped.has("SMALL") && (cropped.has("OWN") || cropped.tags([0x100]) == [Some(20)])
        );
    }
}

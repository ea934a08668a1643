//! Metadata of every kind that a conversion has to mind.

use crate::pictures::with_segment;

/// What begins the payloads of XMP's segments.
pub const XMP: &[u8] = b"http://ns.adobe.com/xap/1.0/\0";
const EXTENSION: &[u8] = b"http://ns.adobe.com/xmp/extension/\0";
const DIGEST: &str = "0123456789ABCDEF0123456789ABCDEF";

/// Each entry is a tag, a type, a count and a value.
fn directory(entries: &[(u16, u16, u32, u32)], next: u32) -> Vec<u8> {
    let mut bytes = (entries.len() as u16).to_le_bytes().to_vec();
    for (tag, kind, count, value) in entries {
        bytes.extend([tag.to_le_bytes(), kind.to_le_bytes()].as_flattened());
        bytes.extend([count.to_le_bytes(), value.to_le_bytes()].as_flattened());
    }
    [bytes, next.to_le_bytes().to_vec()].concat()
}

/// EXIF that marks Adobe RGB as cameras do: "uncalibrated", with a gamma and the index R03.
pub fn adobe_rgb_exif() -> Vec<u8> {
    [
        b"II*\0\x08\0\0\0".to_vec(),
        directory(&[(0x8769, 4, 1, 26)], 0),
        directory(&[(0xA001, 3, 1, 0xFFFF), (0xA005, 4, 1, 68), (0xA500, 5, 1, 86)], 0),
        directory(&[(1, 2, 4, u32::from_le_bytes(*b"R03\0"))], 0),
        [22u32, 10].map(u32::to_le_bytes).concat(),
    ]
    .concat()
}

/// EXIF as a camera writes it for 64×48 pixels at 300×150 dots an inch, with a description of this length.
///
/// Its maker's note is `NOTE+PREVIEW`, and its thumbnail `THUMBNAIL`.
pub fn camera_exif(orientation: u16, description: usize) -> Vec<u8> {
    // The values come first, so that a long description puts the directories in a second segment.
    let mut values = [300u32, 1, 150, 1].map(u32::to_le_bytes).as_flattened().to_vec();
    values.extend(b"NOTE+PREVIEW");
    values.extend(std::iter::repeat_n(b'd', description));
    let first = 8 + values.len() as u32;
    let (photo, last) = (first + 90, first + 90 + 54);
    let main = [
        (0x0100, 3, 1, 64),
        (0x0101, 3, 1, 48),
        (0x010E, 2, description as u32, 36),
        (0x0112, 3, 1, orientation.into()),
        (0x011A, 5, 1, 8),
        (0x011B, 5, 1, 16),
        (0x8769, 4, 1, photo),
    ];
    [
        [b"II*\0".as_slice(), &first.to_le_bytes(), &values].concat(),
        directory(&main, last),
        directory(
            &[(0x9214, 3, 2, 9), (0x927C, 7, 12, 24), (0xA002, 4, 1, 64), (0xA003, 4, 1, 48)],
            0,
        ),
        directory(&[(0x0201, 4, 1, last + 30), (0x0202, 4, 1, 9)], 0),
        b"THUMBNAIL".to_vec(),
    ]
    .concat()
}

/// `jpeg` with this EXIF, in as many segments as it takes.
pub fn with_exif(jpeg: &[u8], tiff: &[u8]) -> Vec<u8> {
    let add = |jpeg: Vec<u8>, part: &[u8]| with_segment(&jpeg, 0xE1, &[b"Exif\0\0", part].concat());
    tiff.chunks(60_000).rev().fold(jpeg.to_vec(), add)
}

/// A packet whose description has these attributes and elements. The prefix `t` stands for `tiff`.
pub fn xmp_packet(attributes: &str, elements: &str) -> String {
    format!(
        "<?xpacket begin='\u{feff}'?><x:xmpmeta xmlns:x='adobe:ns:meta/'><rdf:RDF xmlns:rdf='r'>\
         <rdf:Description xmlns:t='http://ns.adobe.com/tiff/1.0/' {attributes}>{elements}\
         </rdf:Description></rdf:RDF></x:xmpmeta><?xpacket end='w'?>"
    )
}

/// `jpeg` with an [`xmp_packet`].
pub fn with_xmp(jpeg: &[u8], attributes: &str, elements: &str) -> Vec<u8> {
    with_segment(jpeg, 0xE1, &[XMP, xmp_packet(attributes, elements).as_bytes()].concat())
}

/// `jpeg` with XMP that points at an extended packet of these `elements`, and with its first `parts` of two.
pub fn with_extended_xmp(jpeg: &[u8], elements: &str, parts: usize) -> Vec<u8> {
    let packet = xmp_packet("", elements).into_bytes();
    let half = packet.len().div_ceil(2);
    let add = |jpeg: Vec<u8>, (index, part): (usize, &[u8])| {
        let numbers = [packet.len(), index * half].map(|number| (number as u32).to_be_bytes());
        with_segment(
            &jpeg,
            0xE1,
            &[EXTENSION, DIGEST.as_bytes(), numbers.as_flattened(), part].concat(),
        )
    };
    let jpeg = packet.chunks(half).enumerate().take(parts).fold(jpeg.to_vec(), add);
    with_xmp(&jpeg, &format!("xmpNote:HasExtendedXMP='{DIGEST}' dc:title='kept'"), "")
}

/// `jpeg` with Photoshop's resources: IPTC that holds `COPYRIGHT`, and a thumbnail that is `SMALL`.
pub fn with_iptc(jpeg: &[u8]) -> Vec<u8> {
    let resources =
        b"Photoshop 3.0\08BIM\x04\x0c\0\0\0\0\0\x05SMALL\08BIM\x04\x04\0\0\0\0\0\x09COPYRIGHT\0";
    with_segment(jpeg, 0xED, resources)
}

/// `jpeg` with an ICC profile that fits in one segment.
pub fn with_profile(jpeg: &[u8], profile: &[u8]) -> Vec<u8> {
    with_segment(jpeg, 0xE2, &[b"ICC_PROFILE\0\x01\x01", profile].concat())
}

/// A CMYK profile whose one table has two nodes a side: each ink darkens, and moves the hue its own way.
pub fn press_profile() -> Vec<u8> {
    let ramp = Vec::from_iter(0..=255);
    let node = |index: i32| {
        let [cyan, magenta, yellow, black] = [3, 2, 1, 0].map(|bit| index >> bit & 1);
        let light = 255 - 50 * cyan - 60 * magenta - 15 * yellow - 110 * black;
        [light, 128 - 25 * cyan + 40 * magenta, 128 - 25 * cyan + 45 * yellow]
            .map(|value| value as u8)
    };
    let identity = [1, 0, 0, 0, 1, 0, 0, 0, 1].map(|one: u32| (one << 16).to_be_bytes()).concat();
    let nodes = Vec::from_iter((0..16).flat_map(node));
    let table =
        [b"mft1\0\0\0\0\x04\x03\x02\0", &identity[..], &ramp.repeat(4), &nodes, &ramp.repeat(3)]
            .concat();
    let mut header =
        [&(144 + table.len() as u32).to_be_bytes(), &b"\0\0\0\0\x02\x10\0\0prtrCMYKLab "[..]]
            .concat();
    header.resize(36, 0);
    header.extend(b"acsp");
    header.resize(128, 0);
    [&header[..], b"\0\0\0\x01A2B0\0\0\0\x90", &(table.len() as u32).to_be_bytes(), &table].concat()
}

//! A PNG's chunks of metadata. The decoder sees only those before the pixels, and many programs write
//! some after them.

use std::io::{self, Read, Seek, SeekFrom};

use super::MOST_METADATA_BYTES;

const SIGNATURE_BYTES: u64 = 8;
const CHECKSUM_BYTES: u32 = 4;
const WANTED: [&[u8; 4]; 9] =
    [b"eXIf", b"tEXt", b"zTXt", b"iTXt", b"pHYs", b"cICP", b"sRGB", b"gAMA", b"cHRM"];

/// Each one's name and data.
#[derive(Default)]
pub struct Chunks(Vec<([u8; 4], Vec<u8>)>);

impl Chunks {
    /// Passes over the pixels. Where the file is broken, it is for the decoder to say so.
    pub fn read(png: &mut (impl Read + Seek)) -> io::Result<Self> {
        png.seek(SeekFrom::Start(SIGNATURE_BYTES))?;
        let mut chunks = Vec::new();
        let mut room = MOST_METADATA_BYTES;
        let mut header = [[0; 4]; 2];
        while png.read_exact(header.as_flattened_mut()).is_ok() && header[1] != *b"IEND" {
            let [length, name] = header;
            let mut unread = i64::from(u32::from_be_bytes(length));
            // Even an empty chunk takes room in the list.
            let bytes = unread as usize + size_of::<([u8; 4], Vec<u8>)>();
            if WANTED.contains(&&name) && bytes <= room {
                room -= bytes;
                let mut data = Vec::new();
                png.by_ref().take(unread as u64).read_to_end(&mut data)?;
                chunks.push((name, data));
                unread = 0;
            }
            png.seek_relative(unread + i64::from(CHECKSUM_BYTES))?;
        }
        png.rewind()?;
        Ok(Self(chunks))
    }

    pub fn iter(&self) -> impl Iterator<Item = (&[u8; 4], &[u8])> {
        self.0.iter().map(|(name, data)| (name, &data[..]))
    }

    /// The data of the first of this name.
    pub fn find(&self, name: &[u8; 4]) -> Option<&[u8]> {
        self.iter().find_map(|(own, data)| (own == name).then_some(data))
    }

    /// The numbers of four bytes with which that begins.
    pub fn numbers<const N: usize>(&self, name: &[u8; 4]) -> Option<[u32; N]> {
        Some(self.find(name)?.as_chunks().0.first_chunk()?.map(u32::from_be_bytes))
    }
}

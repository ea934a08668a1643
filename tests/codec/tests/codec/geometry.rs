//! Orientation, regions, reduction and resizing, against plain computations on the whole picture.

use nvjpeg::{Decode, ErrorKind, Filter, HostImage, Region};
use nvjpeg_tests::pictures::{Kind, oriented};

use crate::{Setup, assert_close};

on_every_engine!(orientations_and_regions, reduction, resizing, resizing_in_every_orientation);

/// Rows of RGB pixels.
#[derive(Clone)]
pub struct Grid(pub Vec<Vec<[u8; 3]>>);

impl Grid {
    pub fn of(image: &HostImage) -> Self {
        Self(
            image
                .as_bytes()
                .as_chunks()
                .0
                .chunks(image.width() as usize)
                .map(<[_]>::to_vec)
                .collect(),
        )
    }

    pub fn bytes(&self) -> Vec<u8> {
        self.0.concat().concat()
    }

    pub fn mirrored(mut self) -> Self {
        self.0.iter_mut().for_each(|row| row.reverse());
        self
    }

    pub fn turned_clockwise(&self) -> Self {
        Self(
            (0..self.0[0].len()).map(|x| self.0.iter().rev().map(|row| row[x]).collect()).collect(),
        )
    }

    /// By the words of the EXIF standard.
    fn upright(self, orientation: u8) -> Self {
        let (mirror, turns) = [
            (false, 0),
            (true, 0),
            (false, 2),
            (true, 2),
            (true, 3),
            (false, 1),
            (true, 1),
            (false, 3),
        ][orientation as usize - 1];
        (0..turns)
            .fold(if mirror { self.mirrored() } else { self }, |grid, _| grid.turned_clockwise())
    }

    pub fn cropped(&self, Region { x, y, width, height }: Region) -> Self {
        Self(
            self.0[y as usize..][..height as usize]
                .iter()
                .map(|row| row[x as usize..][..width as usize].to_vec())
                .collect(),
        )
    }

    /// Each pixel is the mean of all the others, under `weight(axis, output index, input index)`.
    fn filtered(
        &self,
        (width, height): (usize, usize),
        weight: impl Fn(usize, usize, usize) -> f64,
    ) -> Self {
        let taps = |axis, at, count: usize| {
            Vec::from_iter(
                (0..count).map(|from| (from, weight(axis, at, from))).filter(|tap| tap.1 > 0.0),
            )
        };
        let pixel = |x, y| {
            let (columns, rows) = (taps(0, x, self.0[0].len()), taps(1, y, self.0.len()));
            let cells = || {
                rows.iter()
                    .flat_map(|&(y, v)| columns.iter().map(move |&(x, h)| (self.0[y][x], h * v)))
            };
            [0, 1, 2].map(|c| {
                (cells().map(|(pixel, w)| f64::from(pixel[c]) * w).sum::<f64>()
                    / cells().map(|cell| cell.1).sum::<f64>())
                .round() as u8
            })
        };
        Self((0..height).map(|y| (0..width).map(|x| pixel(x, y)).collect()).collect())
    }

    pub fn resized(&self, width: u32, height: u32) -> Self {
        self.resized_with((width, height), Filter::Bilinear)
    }
}

fn orientations_and_regions(setup: &Setup) {
    for kind in ["420", "422", "gray"] {
        let jpeg = Kind::named(kind).jpeg((77, 45), 1);
        let stored = Grid::of(&setup.codec.decode(&jpeg).unwrap());
        for orientation in 1..=8 {
            let (file, upright) =
                (oriented(&jpeg, orientation), stored.clone().upright(orientation));
            let (width, height) = Decode::new(&file).info().unwrap().upright_size();
            let regions = [
                Region::new(0, 0, width, height),
                Region::new(3, 5, 21, 17),
                Region::new(width - 1, height - 1, 1, 1),
            ];
            let jobs = regions.map(|region| {
                [false, true].map(|mirror| Decode::new(&file).crop(region).mirror(mirror))
            });
            for (region, images) in
                regions.into_iter().zip(setup.codec.batch(jobs.concat()).chunks(2))
            {
                let expected = upright.cropped(region);
                assert_close(
                    images[0].as_ref().unwrap().as_bytes(),
                    &expected.bytes(),
                    0,
                    (kind, orientation, region),
                );
                assert_close(
                    images[1].as_ref().unwrap().as_bytes(),
                    &expected.mirrored().bytes(),
                    0,
                    (kind, orientation, region, "mirrored"),
                );
            }
            assert_close(
                setup.codec.run(Decode::new(&file).apply_orientation(false)).unwrap().as_bytes(),
                &stored.bytes(),
                0,
                "stored",
            );
            for outside in [
                Region::new(1, 0, width, 1),
                Region::new(0, height, 1, 1),
                Region::new(0, 0, 0, 1),
                Region::new(u32::MAX, 0, 2, 1),
            ] {
                assert_eq!(
                    setup.codec.run(Decode::new(&file).crop(outside)).unwrap_err().kind(),
                    ErrorKind::InvalidArgument
                );
            }
        }
    }
}

fn reduction(setup: &Setup) {
    for (kind, size) in [
        ("420", (256, 192)),
        ("444", (203, 131)),
        ("420", (203, 131)),
        ("422", (203, 131)),
        ("gray", (203, 131)),
    ] {
        let jpeg = Kind::named(kind).jpeg(size, 2);
        let whole = Grid::of(&setup.codec.decode(&jpeg).unwrap());
        for factor in [2, 4, 8] {
            let reduced = (size.0.div_ceil(factor) as usize, size.1.div_ceil(factor) as usize);
            let expected = whole
                .filtered(reduced, |_, at, from| f64::from(from / factor as usize == at))
                .upright(6)
                .bytes();
            let image = setup.codec.run(Decode::new(oriented(&jpeg, 6)).reduce(factor)).unwrap();
            assert_close(image.as_bytes(), &expected, 0, (kind, factor));
        }
    }
    assert_eq!(
        setup
            .codec
            .run(Decode::new(Kind::named("420").jpeg((9, 9), 0)).reduce(3))
            .unwrap_err()
            .kind(),
        ErrorKind::InvalidArgument
    );
}

fn resizing(setup: &Setup) {
    let jpeg = oriented(&Kind::named("420").jpeg((150, 301), 3), 8);
    let whole = Grid::of(&setup.codec.decode(&jpeg).unwrap());
    let region = Region::new(7, 9, 40, 30);
    let cases = [
        (Decode::new(&jpeg).fit(100, 100), whole.resized(100, 50)),
        (Decode::new(&jpeg).fit(999, 999), whole.clone()),
        (Decode::new(&jpeg).fit(1, 1), whole.resized(1, 1)),
        (Decode::new(&jpeg).resize(33, 17), whole.resized(33, 17)),
        (Decode::new(&jpeg).resize(301, 7), whole.resized(301, 7)),
        (
            Decode::new(&jpeg).crop(region).mirror(true).resize(97, 71),
            whole.cropped(region).mirrored().resized(97, 71),
        ),
    ];
    for (image, (_, expected)) in
        setup.codec.batch(cases.iter().map(|case| case.0.clone())).into_iter().zip(&cases)
    {
        let image = image.unwrap();
        assert_eq!(image.width() as usize, expected.0[0].len());
        assert_close(image.as_bytes(), &expected.bytes(), 0, image.layout());
    }
}

/// The picture is wider than the GPU's kernel holds at once, and the region starts at an odd column.
fn resizing_in_every_orientation(setup: &Setup) {
    for (orientation, kind) in (1..=8).zip(["420", "422", "444", "gray"].into_iter().cycle()) {
        let jpeg = oriented(&Kind::named(kind).jpeg((601, 39), 4), orientation);
        let whole = Grid::of(&setup.codec.decode(&jpeg).unwrap());
        let upright =
            |(long, short): (u32, u32)| if orientation > 4 { (short, long) } else { (long, short) };
        let (width, height) = upright((598, 36));
        let region = Region::new(1, 1, width, height);
        for (width, height) in [(2, 11), (131, 9), (290, 50)].map(upright) {
            let image = setup.codec.run(Decode::new(&jpeg).crop(region).resize(width, height));
            let expected = whole.cropped(region).resized(width, height);
            assert_close(
                image.unwrap().as_bytes(),
                &expected.bytes(),
                0,
                (orientation, width, height),
            );
        }
    }
}

//! Files whose Huffman codes do not fall into step by themselves.

mod kernels {
    use nvjpeg::{Decode, Engine};
    use nvjpeg_tests::pictures::{KINDS, Kind, reference, scene};

    use crate::{Setup, assert_close, setting};

    /// Bands of one colour or of stripes, with a patch of a scene here and there.
    fn page(kind: &Kind, (width, height): (u32, u32), random: &mut fastrand::Rng) -> Vec<u8> {
        let channels = kind.channels() as usize;
        let row_bytes = width as usize * channels;
        let mut samples = Vec::new();
        while samples.len() < row_bytes * height as usize {
            let band_bytes = row_bytes * random.usize(8..height as usize);
            let shades = [random.u8(..), random.u8(..)];
            let stripe = [8, 16, usize::MAX, usize::MAX][random.usize(..4)];
            let row = (0..row_bytes).map(|at| shades[at / channels / stripe % 2]);
            samples.extend(row.cycle().take(band_bytes));

            let patch = scene((40, 8), kind.channels(), 20, random.u64(..));
            let left = random.usize(..width as usize - 40) * channels;
            let rows = samples.rchunks_mut(row_bytes).take(random.usize(..2) * 8);
            for (row, patch) in rows.zip(patch.chunks(40 * channels)) {
                row[left..][..patch.len()].copy_from_slice(patch);
            }
        }
        kind.encode(&samples[..row_bytes * height as usize], (width, height))
    }

    /// `FLAT_PAGES` says how many, and `FLAT_SIDE` how large.
    #[test]
    #[ignore = "needs a GPU"]
    fn flat_areas_are_unpacked_on_the_gpu() {
        let side = setting("FLAT_SIDE", 1000);
        let setup = Setup::new(Some(Engine::Native));
        let kinds = KINDS.iter().filter(|kind| kind.is_unpacked_on_gpu());
        for (seed, kind) in (0..setting("FLAT_PAGES", 10)).zip(kinds.cycle()) {
            let mut random = fastrand::Rng::with_seed(seed.into());
            let size = (random.u32(side / 2..=side), side);
            let jpeg = page(kind, size, &mut random);
            let image = setup.codec.decode(&jpeg).unwrap();
            setup.assert_own_work(&image, true, (kind.name, seed));
            assert_close(image.as_bytes(), &reference(&jpeg), 0, (kind.name, seed));
        }
    }

    /// A gray file whose tables have one code each, the bit 0. Every second bit is 0 and the others
    /// are random, so a decoder that begins at a wrong coefficient never finds out.
    fn never_in_step(side: u16) -> Vec<u8> {
        let [high, low] = side.to_be_bytes();
        let table = |class: u8, symbol: u8| [&[class << 4, 1][..], &[0; 15], &[symbol]].concat();
        let segments = [
            (0xDB, [&[0][..], &[2; 64]].concat()),
            (0xC0, vec![8, high, low, high, low, 1, 1, 0x11, 0]),
            (0xC4, [table(0, 3), table(1, 1)].concat()),
            (0xDA, vec![1, 1, 0, 0, 63, 0]),
        ];
        let mut jpeg = vec![0xFF, 0xD8];
        for (code, payload) in segments {
            jpeg.extend([0xFF, code, 0, payload.len() as u8 + 2]);
            jpeg.extend(payload);
        }

        // The second bits of the DC differences 5, 5, 4, -7 and -7, which come to nothing.
        let differences = [[1, 1], [1, 1], [1, 0], [0, 0], [0, 0]];
        let mut random = fastrand::Rng::with_seed(1);
        let mut pairs = Vec::new();
        for difference in differences.iter().cycle().take(usize::from(side / 8).pow(2)) {
            pairs.extend(difference);
            pairs.extend((1..64).map(|_| random.u8(..2)));
        }
        jpeg.extend(pairs.chunks(4).map(|four| four.iter().fold(0, |byte, pair| byte << 2 | pair)));
        jpeg.extend([0xFF, 0xD9]);
        jpeg
    }

    #[test]
    #[ignore = "needs a GPU"]
    fn a_file_that_is_never_in_step_goes_to_the_cpu_unless_it_is_on_a_stream() {
        let setup = Setup::new(Some(Engine::Native));
        let jpeg = never_in_step(640);
        let expected = reference(&jpeg);
        let image = setup.codec.decode(&jpeg).unwrap();
        setup.assert_own_work(&image, false, "by itself");
        assert_close(image.as_bytes(), &expected, 0, "by itself");

        let stream = setup.stream().unwrap();
        let job = Decode::new(&jpeg).on_device();
        let (mut images, outcomes) = setup.codec.decode_on(&stream, [job]).unwrap();
        let image = images.remove(0).unwrap();
        outcomes.wait().unwrap().remove(0).unwrap();
        setup.assert_own_work(&image, true, "on a stream");
        assert_close(image.to_host(&stream).unwrap().as_bytes(), &expected, 0, "on a stream");
    }
}

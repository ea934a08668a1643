//! Tensors whose shapes depend on their pictures.

use nvjpeg::{
    Decode, ErrorKind, Filter, Member, Patches, Recipe, Region, Tensor, TensorLayout,
    TensorOptions, Tiles, ToTensor,
};
use nvjpeg_tests::pictures::{Kind, claiming};

use crate::Setup;

on_own_engines!(
    pictures_are_padded_to_the_largest,
    patches_are_in_qwens_order,
    tiles_are_parts_of_one_resizing
);

/// The tensor of named `files`. It must be the same in every kind of memory and on a stream.
fn tensor_of(setup: &Setup, files: &[Vec<u8>], options: &TensorOptions) -> Tensor<Vec<u8>> {
    let folder = tempfile::tempdir().unwrap();
    let paths =
        Vec::from_iter((0..files.len()).map(|number| folder.path().join(number.to_string())));
    paths.iter().zip(files).for_each(|(path, file)| std::fs::write(path, file).unwrap());
    let pictures = || paths.iter().map(Decode::from_file);
    let tensor = setup.codec.submit(ToTensor::on_host::<u8>(pictures(), options)).wait().unwrap();
    let used = vec![99; tensor.data().len()];
    let given = ToTensor::in_memory(files.iter().map(Decode::new), options, used.clone());
    assert!(setup.codec.run(given).unwrap().data() == tensor.data());
    if let Some(stream) = setup.stream() {
        let job = || ToTensor::in_memory(pictures(), options, stream.upload_slice(&used).unwrap());
        let (queued, outcomes) = setup.codec.tensor_on(&stream, job()).unwrap();
        for on_device in [queued, setup.codec.run(job()).unwrap()] {
            assert!(stream.download_vec(on_device.data()).unwrap() == *tensor.data());
        }
        assert!(
            outcomes
                .wait()
                .unwrap()
                .iter()
                .map(Result::is_ok)
                .eq(tensor.members().iter().map(Result::is_ok))
        );
    }
    tensor
}

fn member(tensor: &Tensor<Vec<u8>>, index: usize) -> &Member {
    tensor.members()[index].as_ref().unwrap()
}

fn jpeg(size: (u32, u32)) -> Vec<u8> {
    Kind::named("420").jpeg(size, size.0.into())
}

fn pictures_are_padded_to_the_largest(setup: &Setup) {
    let files = [jpeg((60, 30)), claiming("420", 60_000), jpeg((20, 70)), b"<html>".to_vec()];
    let recipe = Recipe::new().resize_shorter(15, Some(42), Filter::Bilinear);
    let tensor = tensor_of(
        setup,
        &files,
        &TensorOptions::padded(8).layout(TensorLayout::Nhwc).recipe(recipe),
    );
    assert_eq!(tensor.shape(), [4, 48, 32, 3]);
    let kinds = [1, 3].map(|index| tensor.members()[index].as_ref().unwrap_err().kind());
    assert_eq!(kinds, [ErrorKind::Limit, ErrorKind::NotJpeg]);

    let mut expected = vec![0; tensor.data().len()];
    for (index, (width, height)) in [(0, (30, 15)), (2, (12, 42))] {
        assert_eq!(member(&tensor, index).size(), (width, height));
        let image = setup.codec.run(Decode::new(&files[index]).resize(width, height)).unwrap();
        let rows = expected[index * 48 * 32 * 3..].chunks_mut(32 * 3);
        for (row, own) in rows.zip(image.as_bytes().chunks(3 * width as usize)) {
            row[..own.len()].copy_from_slice(own);
        }
    }
    assert!(*tensor.data() == expected);
}

fn patches_are_in_qwens_order(setup: &Setup) {
    let files = [jpeg((27, 13)), jpeg((402, 2)), jpeg((100, 150)), jpeg((3, 3))];
    let tensor =
        tensor_of(setup, &files, &TensorOptions::patches(Patches::new(3, 2, 2, 100..=1000)));
    assert_eq!(tensor.members()[1].as_ref().unwrap_err().kind(), ErrorKind::Unsupported);
    let mut expected = Vec::new();
    for (index, (across, down)) in [(0, (8, 4)), (2, (8, 12)), (3, (4, 4))] {
        assert_eq!(member(&tensor, index).grid(), (across, down));
        assert_eq!(member(&tensor, index).entries().start, expected.len() / 54);
        let resized =
            Decode::new(&files[index]).resize(3 * across, 3 * down).filter(Filter::Bicubic);
        let image = setup.codec.run(resized).unwrap();
        for patch in 0..across * down {
            let left = 3 * (patch / 4 % (across / 2) * 2 + patch % 2);
            let top = 3 * (patch / 4 / (across / 2) * 2 + patch / 2 % 2);
            let at = |element: u32| {
                3 * ((top + element / 3 % 3) * 3 * across + left + element % 3) + element / 18
            };
            expected.extend((0..54).map(|element| image.as_bytes()[at(element) as usize]));
        }
    }
    assert_eq!(tensor.shape(), [32 + 96 + 16, 6, 3, 3]);
    assert!(*tensor.data() == expected);
}

fn tiles_are_parts_of_one_resizing(setup: &Setup) {
    let files = [jpeg((100, 31)), jpeg((15, 14))];
    let resized = |index: usize, (width, height), part| {
        let decode = Decode::new(&files[index]).resize(width, height).filter(Filter::Bicubic);
        setup.codec.run(decode.crop_resized(part)).unwrap().into_image().into_vec()
    };
    let whole = |index| resized(index, (16, 16), Region::new(0, 0, 16, 16));
    let tiled =
        |tiles| tensor_of(setup, &files, &TensorOptions::tiles(tiles).layout(TensorLayout::Nhwc));

    let tensor = tiled(Tiles::intern_vl(16, 1..=4));
    assert_eq!([0, 1].map(|index| member(&tensor, index).grid()), [(3, 1), (1, 1)]);
    let thirds = [0, 16, 32].map(|x| resized(0, (48, 16), Region::new(x, 0, 16, 16)));
    assert!(*tensor.data() == [thirds.concat(), whole(0), whole(1)].concat());

    let tensor = tiled(Tiles::llava_next(16, [(1, 2), (2, 1), (2, 2)]));
    assert_eq!((member(&tensor, 0).grid(), member(&tensor, 1).entries()), ((2, 1), 3..6));
    let bar = vec![0; 3 * 16 * 3];
    let halves = [0, 16].map(|x| {
        [bar.clone(), resized(0, (32, 10), Region::new(x, 0, 16, 10)), bar.clone()].concat()
    });
    assert!(tensor.data()[..3 * 768] == [whole(0), halves.concat()].concat());
}

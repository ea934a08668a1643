import itertools

import numpy as np
import nvjpeg_rs
import pytest
from pictures import distance, jpeg, pillow, pixels
from PIL import Image

FILES = [jpeg(40 + seed, 30, seed) for seed in range(7)]


def test_a_tensor_is_normalised_as_asked(codec):
    mean, deviation = (0.4, 0.5, 0.6), (0.2, 0.25, 0.5)
    batch = codec.to_tensor(FILES, (16, 12), normalize=(mean, deviation), filter="bicubic")
    resized = np.stack([pillow(file).resize((16, 12), Image.BICUBIC) for file in FILES])
    assert (batch.tensor.shape, batch.tensor.dtype) == ((7, 3, 12, 16), "float32")
    assert distance(batch, ((resized / 255 - mean) / deviation).transpose(0, 3, 1, 2)) <= 2 / 255 / 0.2


@pytest.mark.parametrize(("dtype", "white"), [("uint8", 255), ("uint16", 255), ("float16", 1), ("float32", 1)])
def test_a_letterbox_has_its_colour_in_every_type(codec, dtype, white):
    batch = codec.to_tensor(FILES[:1], (8, 30), dtype=dtype, layout="nhwc", resize=("letterbox", (255, 0, 255)))
    tensor = np.from_dlpack(batch.tensor)
    assert (tensor.dtype, list(tensor[0, 0, 0])) == (dtype, [white, 0, white])


def test_a_bad_picture_raises_or_leaves_zeros(codec):
    items = [(FILES[0], "a"), [b"nothing", "b"]]
    with pytest.raises(nvjpeg_rs.NotJpegError, match="picture 1"):
        codec.to_tensor(items, (8, 8))
    batch = codec.to_tensor(items, (8, 8), return_exceptions=True)
    assert [type(error) for error in batch.errors] == [type(None), nvjpeg_rs.NotJpegError]
    assert [picture.any() for picture in np.from_dlpack(batch)] == [True, False] and batch.labels == ["a", "b"]
    for lone in ("photo.jpg", np.zeros((9, 9, 3), np.uint8)):
        with pytest.raises(TypeError, match="in a list"):
            codec.to_tensor(lone, (8, 8))
    with pytest.raises(TypeError, match="colour"):
        codec.loader(FILES, (8, 8), batch_size=1, colour=1)


def test_a_random_crop_depends_on_its_seed_alone(codec):
    crops = [nvjpeg_rs.Decode(FILES[0], random_crop=seed, area=(0.1, 0.5)) for seed in (1, 2, 1)]
    first, second, third = np.from_dlpack(codec.to_tensor(crops, (8, 8)))
    assert np.array_equal(first, third) and not np.array_equal(first, second)


def test_a_calls_seed_gives_each_picture_another_crop(codec):
    tensor = np.asarray(codec.to_tensor(FILES[:1] * 6, (8, 8), random_crop=5))
    assert len(np.unique(tensor, axis=0)) == 6
    batches = codec.loader(FILES[:1] * 6, (8, 8), batch_size=2, random_crop=5)
    assert np.array_equal(np.concatenate([np.asarray(batch) for batch in batches]), tensor)


def test_a_calls_crop_and_area_go_with_a_pictures_own_seed(codec):
    crops = [nvjpeg_rs.Decode(FILES[0], random_crop=seed) for seed in range(9)]
    for image in codec.decode(crops, crop=(0, 0, 20, 20), area=(0.25, 0.25), aspect=(1, 1)):
        assert image.shape == (10, 10, 3)


def test_a_generator_may_reuse_its_frame(codec):
    def frames():
        frame = np.empty((8, 8, 3), np.uint8)
        for level in range(64):
            frame[:] = level
            yield frame

    options = {"dtype": "uint8", "layout": "nhwc"}
    for batches in (
        codec.loader(frames(), (8, 8), batch_size=4, **options),
        [codec.to_tensor(frames(), (8, 8), **options)],
    ):
        assert [picture.mean() for batch in batches for picture in np.asarray(batch)] == list(range(64))


@pytest.mark.parametrize("dtype", ["float32", "float16"])
def test_twelve_bits_are_as_bright_as_eight(codec, dtype):
    samples = pixels() * np.uint16(16)
    decoded = codec.decode(codec.encode(samples, lossless=True, precision=12))
    sources = [decoded, np.from_dlpack(decoded), nvjpeg_rs.Decode(samples, precision=12), pixels() * np.uint16(257)]
    batch = codec.to_tensor(sources, (61, 45), dtype=dtype, layout="nhwc")
    assert distance(batch, np.stack([pixels() / 255] * 4)) < 0.005
    with pytest.raises(nvjpeg_rs.InvalidArgumentError, match="precision=12"):
        codec.to_tensor([samples], (61, 45), dtype=dtype)


@pytest.mark.parametrize("prefetch", [None, 0, 1])
def test_a_loader_gives_the_batches_in_order(codec, prefetch):
    batches = list(codec.loader(zip(FILES, range(7)), (8, 8), batch_size=3, prefetch=prefetch))
    assert [batch.labels for batch in batches] == [[0, 1, 2], [3, 4, 5], [6]]
    whole = np.concatenate([np.from_dlpack(batch) for batch in batches])
    assert distance(codec.to_tensor(FILES, (8, 8)), whole) <= 2 / 255
    assert len(list(codec.loader(FILES, (8, 8), batch_size=3, prefetch=prefetch, drop_last=True))) == 2


def test_a_loader_runs_ahead_of_an_endless_source_by_its_prefetch(codec):
    counter = itertools.count()
    loader = codec.loader(((FILES[0], number) for number in counter), (8, 8), batch_size=2, prefetch=3)
    assert [next(loader).labels, next(loader).labels] == [[0, 1], [2, 3]]
    assert next(counter) == 10


def test_a_loader_takes_files_in_memory_ahead_only_within_the_budget():
    codec, counter = nvjpeg_rs.Codec(engine="cpu", host_memory=16 << 20), itertools.count()
    megabyte = FILES[0].ljust(1 << 20, b"\0")
    next(codec.loader(((megabyte, number) for number in counter), (8, 8), batch_size=2))
    assert next(counter) == 6


def test_a_call_does_not_wait_behind_a_loaders_prefetch():
    codec = nvjpeg_rs.Codec(engine="cpu", threads=1)
    loader = codec.loader(itertools.repeat(jpeg(500, 500)), (8, 8), batch_size=100)
    next(loader)
    codec.decode(FILES[0])
    stats = codec.stats()
    assert stats.waiting_pictures > 1000 and stats.waiting_input_bytes > 0 and stats.detours == {}


def test_the_sources_exception_comes_after_the_batches_before_it(codec):
    def failing():
        yield from FILES[:4]
        raise KeyError("the index is broken")

    loader = codec.loader(failing(), (8, 8), batch_size=2)
    assert [next(loader).tensor.shape[0] for _ in range(2)] == [2, 2]
    with pytest.raises(KeyError, match="broken"):
        next(loader)


def test_a_second_pass_starts_again_or_says_why_not(codec):
    loader = codec.loader(FILES, (8, 8), batch_size=3, random_crop=1)
    first, second = (np.concatenate([np.asarray(batch) for batch in loader]) for _ in range(2))
    assert first.shape == second.shape == (7, 3, 8, 8) and not np.array_equal(first, second)
    loader = codec.loader(iter(FILES), (8, 8), batch_size=3)
    assert len(list(loader)) == 3 and next(loader, None) is None
    with pytest.raises(nvjpeg_rs.InvalidArgumentError, match="earlier pass"):
        list(loader)


def test_the_order_that_saved_states_count_on_stays():
    assert nvjpeg_rs._native.permutation(10, 1) == [4, 2, 8, 1, 9, 3, 0, 6, 7, 5]

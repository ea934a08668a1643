"""Device memory on the stand-in driver, where the CPU engine makes the pixels."""

import os
import textwrap
from pathlib import Path

import pytest
from pictures import run_python

pytestmark = pytest.mark.skipif("NVJPEG_STAND_IN" not in os.environ, reason="needs the stand-in driver")

START = """
import os, threading, numpy as np, nvjpeg_rs
from pictures import jpeg, pillow
from stand_in_consumer import SlowReader, address_of, driver, free_bytes
codec = nvjpeg_rs.Codec(engine="cpu")
"""


def check(script):
    environment = {**os.environ, "LD_LIBRARY_PATH": os.environ["NVJPEG_STAND_IN"]}
    outcome = run_python(START + textwrap.dedent(script), env=environment, cwd=Path(__file__).parent)
    assert outcome.returncode == 0, outcome.stderr


@pytest.mark.parametrize(
    "make",
    [
        "codec.decode(file, device='cuda')",
        "codec.to_tensor([file], (61, 45), device='cuda', dtype='uint8', layout='nhwc').tensor",
    ],
)
def test_memory_is_reused_only_after_a_slow_consumer(make):
    check(f"""
        make = lambda file: {make}
        reader = SlowReader(make(jpeg()))
        assert reader.address not in [address_of(make(jpeg(seed=1)).__dlpack__()) for _ in range(9)]
        assert np.array_equal(reader.finish().squeeze(), pillow(jpeg()))
        kept = [make(jpeg()).__dlpack__() for _ in range(60)]
        assert reader.address in map(address_of, kept)
    """)


def test_a_capped_codec_waits_for_a_slow_consumer_instead_of_failing():
    check("""
        codec = nvjpeg_rs.Codec(engine="cpu", device_memory=1 << 20)
        file = jpeg(200, 200)
        reader = SlowReader(codec.decode(file, device="cuda"))
        threading.Timer(1, driver.stand_in_open, [reader.gate]).start()
        for _ in range(30):
            codec.decode(file, device="cuda").__dlpack__()
        assert np.array_equal(reader.finish(), pillow(file))
    """)


def test_device_arrays_come_in_and_name_their_gpu():
    check("""
        image = codec.decode(jpeg(), device="cuda:0")
        assert (image.device, image.__dlpack_device__(), codec.device) == ("cuda:0", (2, 0), "cpu")
        assert codec.encode(image) == codec.encode(codec.decode(jpeg()))
        other = nvjpeg_rs.Codec(engine="cpu", device=1)
        assert other.device == "cuda:1"
        for call in (lambda: other.encode(image), lambda: other.decode(jpeg(), device="cuda:0")):
            try:
                call()
                raise AssertionError("it took another GPU's array")
            except nvjpeg_rs.InvalidArgumentError as error:
                assert "Codec(device=0)" in str(error)
    """)


def test_device_arrays_are_copied_only_on_request():
    check("""
        batch = codec.to_tensor([jpeg()], (61, 45), device="cuda", dtype="uint8", layout="nhwc")
        assert address_of(batch.__dlpack__(copy=False)) == address_of(batch.__dlpack__())
        assert address_of(batch.__dlpack__(copy=True)) != address_of(batch.__dlpack__())
        try:
            np.asarray(batch)
            raise AssertionError("NumPy took a batch on the GPU")
        except TypeError as error:
            assert "GPU" in str(error)
    """)


def test_only_a_call_that_gives_device_arrays_waits_for_the_whole_gpu():
    check("""
        import ctypes
        driver.stand_in_calls.restype = ctypes.c_uint64
        whole_gpu_calls = lambda: driver.stand_in_calls(b"cuCtxRecordEvent")
        codec.decode(jpeg(), device="cuda").__dlpack__()
        codec.encode(codec.decode(codec.convert(jpeg())))
        codec.to_tensor([jpeg()], (8, 8))
        assert whole_gpu_calls() == 0
        codec.decode(jpeg(), device="cuda")
        assert whole_gpu_calls() == 1
    """)


def test_an_array_that_outlives_its_codec_keeps_only_its_own_memory():
    check("""
        kept = codec.decode(jpeg(), device="cuda")
        SlowReader(kept).finish()
        before = free_bytes()
        for image in codec.decode([jpeg()] * 8, resize=(1000, 1000), device="cuda"):
            image.__dlpack__()
        del image
        assert free_bytes() < before - 8 * 3_000_000
        del codec
        assert free_bytes() >= before
    """)


def test_one_exported_array_does_not_keep_those_that_were_dropped_after_their_codec():
    check("""
        codec.decode(jpeg(), device="cuda")
        before = free_bytes()
        images = codec.decode([jpeg()] * 20, resize=(1000, 1000), device="cuda")
        images[0].__dlpack__()
        assert free_bytes() < before - 60_000_000
        del codec, images
        assert free_bytes() > before - 15_000_000
    """)


def test_a_codec_without_its_gpu_says_so():
    check("""
        codec = nvjpeg_rs.Codec()
        driver.stand_in_fail_device(0)
        codec.decode(jpeg())
        stats = codec.stats()
        assert (stats.decoded, stats.detours) == ({"cpu": 1}, {"gpu_failed": 1})
        assert isinstance(stats.gpu_error, nvjpeg_rs.DeviceError)
    """)


def test_a_fork_of_a_process_with_a_gpu_is_told_to_spawn():
    check("""
        image = codec.decode(jpeg(), device="cuda")
        if os.fork() == 0:
            del image
            try:
                nvjpeg_rs.Codec()
            except nvjpeg_rs.UnavailableError as error:
                os._exit("spawn" not in str(error))
            os._exit(2)
        assert os.wait()[1] == 0
    """)


def test_a_codec_is_dropped_without_waiting_for_a_slow_consumer():
    check("""
        reader = SlowReader(codec.decode(jpeg(), device="cuda"))
        del codec
        assert np.array_equal(reader.finish(), pillow(jpeg()))
    """)


def test_a_loader_fits_under_a_cap_and_its_memory_can_be_given_back():
    check("""
        import time
        codec = nvjpeg_rs.Codec(engine="cpu", device=0, device_memory=1 << 20)
        for batch in codec.loader([jpeg(16, 16)] * 60, (64, 64), batch_size=1, device="cuda"):
            batch.__dlpack__()
            time.sleep(0.01)
        del batch
        before = free_bytes()
        codec.release_memory()
        assert free_bytes() >= before + 64 * 64 * 12
    """)


def test_tensors_go_into_another_librarys_memory():
    check("""
        native, plan = codec._codec, nvjpeg_rs._native.Plan([{"size": (61, 45), "layout": "nhwc"}], {"dtype": "uint8"})
        given, other = (codec.to_tensor([jpeg(seed=5)] * 2, (61, 45), device="cuda", dtype="uint8").tensor for _ in "ab")
        on_host = lambda array: np.from_dlpack(array, device="cpu").reshape(2, 45, 61, 3)
        native.spare_captures()
        start = lambda into: native.to_tensors(plan, iter([jpeg(), b""]), iter([0, 1]), "cuda", must_copy=True, into=into)[0]
        [[(nothing, members)]] = start([given]).wait()
        [[(own, _)]] = start([]).wait()
        native.copy(own, other)
        expected = [pillow(jpeg()), np.zeros((45, 61, 3))]
        assert nothing is None and members[1] is None
        assert np.array_equal(on_host(given), expected) and np.array_equal(on_host(other), expected)
    """)

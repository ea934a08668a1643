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
from stand_in_consumer import SlowReader, address_of, driver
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
        import ctypes, time
        def free_bytes():
            free, total = ctypes.c_size_t(), ctypes.c_size_t()
            assert driver.cuMemGetInfo_v2(ctypes.byref(free), ctypes.byref(total)) == 0
            return free.value
        codec = nvjpeg_rs.Codec(engine="cpu", device=0, device_memory=1 << 20)
        for batch in codec.loader([jpeg(16, 16)] * 60, (64, 64), batch_size=1, device="cuda"):
            batch.__dlpack__()
            time.sleep(0.01)
        del batch
        before = free_bytes()
        codec.release_memory()
        assert free_bytes() >= before + 64 * 64 * 12
    """)

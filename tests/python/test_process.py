"""The package in its process: threads, signals, forks and the exit."""

import pickle

import nvjpeg_rs
import pytest
from pictures import jpeg, run_python


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    path = tmp_path_factory.mktemp("files") / "large.jpg"
    path.write_bytes(jpeg(2000, 2000))
    return path


def test_it_imports_nothing_large():
    outcome = run_python("import sys, nvjpeg_rs; print({'torch', 'numpy', 'typing_extensions'} & set(sys.modules))")
    assert outcome.stdout == "set()\n", outcome.stderr


def test_another_thread_runs_during_a_call_and_its_ctrl_c_ends_the_call(large):
    # Uninterrupted, the call takes longer than the script is given.
    script = """
        import os, signal, sys, threading, nvjpeg_rs
        codec, file = nvjpeg_rs.Codec(engine="cpu", threads=1), open(sys.argv[1], "rb").read()
        threading.Timer(1, os.kill, (os.getpid(), signal.SIGINT)).start()
        signal.signal(signal.SIGINT, signal.default_int_handler)
        try:
            codec.decode([file] * 50_000, fit=(8, 8))
        except KeyboardInterrupt:
            print("interrupted", codec.decode(file, crop=(0, 0, 8, 8)).shape)
    """
    outcome = run_python(script, large)
    assert outcome.stdout == "interrupted (8, 8, 3)\n", outcome.stderr


def test_a_forked_worker_is_told_the_remedy(large):
    script = """
        import multiprocessing, sys, nvjpeg_rs
        codec = nvjpeg_rs.Codec(engine="cpu")
        def work():
            try:
                codec.decode(sys.argv[1])
            except nvjpeg_rs.UnavailableError as error:
                print(error)
            print(nvjpeg_rs.Codec(engine="cpu").decode(sys.argv[1], crop=(0, 0, 1, 1)).shape)
        worker = multiprocessing.get_context("fork").Process(target=work)
        worker.start()
        worker.join()
    """
    outcome = run_python(script, large)
    assert "make it after the fork, or spawn" in outcome.stdout and "(1, 1, 3)" in outcome.stdout, outcome.stderr


def test_a_pickled_codec_has_the_same_settings():
    with pytest.raises(nvjpeg_rs.LimitError):
        pickle.loads(pickle.dumps(nvjpeg_rs.Codec(max_pixels=9))).decode(jpeg())


@pytest.mark.parametrize("ending", ["", "sys.exit(0)"])
def test_the_interpreter_exits_cleanly_with_work_in_flight(large, ending):
    script = f"""
        import itertools, sys, threading, numpy, nvjpeg_rs
        codec, file = nvjpeg_rs.Codec(), open(sys.argv[1], "rb").read()
        small = codec.convert(file, crop=(0, 0, 64, 64))
        def forever(call):
            while True:
                call()
        for call in (lambda: codec.decode([small] * 9), lambda: codec.encode(numpy.zeros((64, 64), "uint8"))):
            threading.Thread(target=forever, args=(call,), daemon=True).start()
        loader = codec.loader(itertools.chain([small], itertools.repeat(file)), (8, 8), batch_size=1, prefetch=50)
        tensor = numpy.from_dlpack(next(loader))
        {ending}
    """
    outcome = run_python(script, large)
    assert (outcome.returncode, outcome.stderr) == (0, "")


def test_stalled_files_hold_up_no_other(tmp_path):
    # Opening a leased file blocks until the lease is given up, or for 45 s.
    script = """
        import fcntl, os, signal, sys, threading, nvjpeg_rs
        signal.signal(signal.SIGIO, signal.SIG_IGN)
        codec, (free, *stalled) = nvjpeg_rs.Codec(engine="cpu", threads=1), sys.argv[1:]
        leases = [os.open(path, os.O_WRONLY) for path in stalled]
        for lease in leases:
            fcntl.fcntl(lease, fcntl.F_SETLEASE, fcntl.F_WRLCK)
        waiter = threading.Thread(target=codec.decode, args=[stalled])
        waiter.start()
        while codec.stats().waiting_pictures < len(stalled):
            pass
        assert codec.decode(free).shape == (45, 61, 3) and codec.stats().decoded == {"cpu": 1}
        for lease in leases:
            os.close(lease)
        waiter.join()
        assert codec.stats().decoded == {"cpu": 1 + len(stalled)}
    """
    paths = [tmp_path / f"{number}.jpg" for number in range(10)]
    for path in paths:
        path.write_bytes(jpeg())
    outcome = run_python(script, *paths)
    assert outcome.returncode == 0, outcome.stderr

#!/usr/bin/env python3
"""Compile the codec's kernels for the common GPUs, so that a new process need not wait for the driver to.

It fails if one of those GPUs would hold too few warps of a kernel.
"""

import argparse
import ctypes
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from occupancy import kernels_in, shortfalls
from ptx import CODEC_KERNELS, CODEC_SOURCES, compile_file, install_wheel, load_nvrtc

# The last release of CUDA 12 knows Blackwell, and its machine code loads on every driver of 12 or 13.
ASSEMBLER_WHEEL = "nvidia-cuda-nvcc-cu12==12.9.86"
PACKER_WHEEL = "nvidia-nvfatbin-cu12==12.9.82"
# Each also serves the later minor versions: 80 runs on an L4 and on RTX 30 and 40 cards.
ARCHITECTURES = ["75", "80", "90", "100", "120"]
# Their machine code may use all that the oldest of them has, which the shipped PTX may not.
VIRTUAL_ARCHITECTURE = f"compute_{ARCHITECTURES[0]}"
# Older drivers read only this mode.
PACKER_OPTIONS = [b"-64", b"-compress-all", b"-compress-mode=speed"]


def assemble(assembler: Path, ptx: str, architecture: str) -> tuple[bytes, list[str]]:
    """Return the cubin of `ptx` for one architecture, and its shortfalls of resident warps."""
    with tempfile.TemporaryDirectory() as scratch:
        cubin = Path(scratch) / "cubin"
        source = Path(scratch) / "ptx"
        source.write_text(ptx)
        command = [assembler, "--verbose", f"--gpu-name=sm_{architecture}", source, "--output-file", cubin]
        done = subprocess.run([str(word) for word in command], capture_output=True, text=True, check=False)
        if done.returncode:
            raise RuntimeError(done.stderr)
        return cubin.read_bytes(), shortfalls(kernels_in(ptx, done.stderr), architecture)


def pack(packer: ctypes.CDLL, name: str, cubins: dict[str, bytes]) -> bytes:
    """Return the fatbin of `cubins`, which are keyed by their architectures."""

    def call(function: str, *arguments: object) -> None:
        if status := packer[function](*arguments):
            raise RuntimeError(f"{function} returned {status}")

    handle = ctypes.c_void_p()
    options = (ctypes.c_char_p * len(PACKER_OPTIONS))(*PACKER_OPTIONS)
    call("nvFatbinCreate", ctypes.byref(handle), options, ctypes.c_size_t(len(options)))
    for architecture, cubin in cubins.items():
        call("nvFatbinAddCubin", handle, cubin, ctypes.c_size_t(len(cubin)), architecture.encode(), name.encode())
    size = ctypes.c_size_t()
    call("nvFatbinSize", handle, ctypes.byref(size))
    fatbin = ctypes.create_string_buffer(size.value)
    call("nvFatbinGet", handle, fatbin)
    call("nvFatbinDestroy", ctypes.byref(handle))
    return fatbin.raw


def main() -> int:
    """Write or check each file's fatbin. Return the exit status."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="write nothing; fail if a fatbin is stale")
    parser.add_argument("files", nargs="*", type=Path, help="the .cu files (default: all of the codec's)")
    arguments = parser.parse_args()

    assembler = install_wheel(ASSEMBLER_WHEEL) / "nvidia" / "cuda_nvcc" / "bin" / "ptxas"
    packer = ctypes.CDLL(str(install_wheel(PACKER_WHEEL) / "nvidia" / "nvfatbin" / "lib" / "libnvfatbin.so.12"))
    failed = False
    nvrtc = load_nvrtc()
    for source in arguments.files or sorted(CODEC_SOURCES.rglob("*.cu")):
        ptx = compile_file(nvrtc, source, VIRTUAL_ARCHITECTURE)
        with ThreadPoolExecutor() as pool:
            jobs = {architecture: pool.submit(assemble, assembler, ptx, architecture) for architecture in ARCHITECTURES}
        cubins = {}
        for architecture, job in jobs.items():
            cubins[architecture], lines = job.result()
            sys.stderr.writelines(f"{line}\n" for line in lines)
            failed |= bool(lines)
        fatbin = pack(packer, source.stem, cubins)
        target = CODEC_KERNELS / f"{source.stem}.fatbin"
        if target.exists() and target.read_bytes() == fatbin:
            continue
        if arguments.check:
            print(f"{target} is stale: run .ci/fatbin.py", file=sys.stderr)
            failed = True
        else:
            target.write_bytes(fatbin)
            print(f"wrote {target}")
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())

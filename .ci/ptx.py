#!/usr/bin/env python3
"""Compile CUDA C files to the PTX that is checked in, so that users need no nvcc."""

import argparse
import ctypes
import faulthandler
import re
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# The oldest NVRTC of CUDA 12: a driver refuses PTX that is newer than itself.
WHEEL = "nvidia-cuda-nvrtc-cu12==12.0.140"
ARCHITECTURE = "compute_60"
CODEC_SOURCES = ROOT / "nvjpeg" / "src"
CODEC_KERNELS = ROOT / "nvjpeg" / "kernels"


class CompileError(Exception):
    """NVRTC refused a file. The message is its log."""


def install_wheel(wheel: str) -> Path:
    """Return the folder of a pinned wheel, installing it under target/ on first use."""
    home = ROOT / "target" / wheel.replace("==", "-")
    if not home.exists():
        home.parent.mkdir(exist_ok=True)
        # An interrupted install must not look like a finished one.
        with tempfile.TemporaryDirectory(dir=home.parent) as scratch:
            staged = Path(scratch) / "wheel"
            pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps"]
            subprocess.run([*pip, "--target", str(staged), wheel], check=True)
            staged.rename(home)
    return home


def load_nvrtc() -> ctypes.CDLL:
    """Load the pinned NVRTC."""
    libraries = install_wheel(WHEEL) / "nvidia" / "cuda_nvrtc" / "lib"
    # NVRTC opens its builtins by name, which finds them only if they are already loaded.
    ctypes.CDLL(str(libraries / "libnvrtc-builtins.so.12.0"))
    return ctypes.CDLL(str(libraries / "libnvrtc.so.12"))


def read_text(nvrtc: ctypes.CDLL, getter: str, program: ctypes.c_void_p) -> str:
    """Call one of NVRTC's pairs of a size function and a text function."""
    size = ctypes.c_size_t()
    nvrtc[f"{getter}Size"](program, ctypes.byref(size))
    text = ctypes.create_string_buffer(size.value + 1)
    nvrtc[getter](program, text)
    return text.value.decode()


def architecture_of(source: Path) -> str:
    """Return the oldest architecture, unless a comment in `source` names another."""
    named = re.search(r"(?m)^// architecture: (compute_\d+)$", source.read_text())
    return named[1] if named else ARCHITECTURE


def compile_file(nvrtc: ctypes.CDLL, source: Path, architecture: str) -> str:
    """Return the PTX of `source`, without the comment that names the compiler's build."""
    program = ctypes.c_void_p()
    status = nvrtc.nvrtcCreateProgram(ctypes.byref(program), source.read_bytes(), source.name.encode(), 0, None, None)
    if status != 0:
        raise CompileError(f"nvrtcCreateProgram returned {status}")
    try:
        options = [f"--gpu-architecture={architecture}", f"--include-path={source.parent}", "--std=c++17"]
        # For a kernel whose floats must be the CPU's, bit for bit.
        if "\n// fused multiply-add: no\n" in source.read_text():
            options.append("--fmad=false")
        array = (ctypes.c_char_p * len(options))(*(option.encode() for option in options))
        # This NVRTC loops for ever on some sound code. It has helped to index a pointer rather than move
        # it, to copy a struct, and to keep a large function out of line.
        faulthandler.dump_traceback_later(60, exit=True)
        status = nvrtc.nvrtcCompileProgram(program, len(options), array)
        faulthandler.cancel_dump_traceback_later()
        log = read_text(nvrtc, "nvrtcGetProgramLog", program)
        if status != 0:
            raise CompileError(log)
        sys.stderr.write(log)
        ptx = read_text(nvrtc, "nvrtcGetPTX", program)
    finally:
        nvrtc.nvrtcDestroyProgram(ctypes.byref(program))
    # This NVRTC adds unused constants of its own `nv::target` namespace to every file.
    ptx = re.sub(r"(?m)^\.global .*_INTERNAL_\w*2nv6target.*;\n", "", ptx)
    # It numbers calls across all the files that a process compiles, so one file's PTX would depend on the others.
    ptx = re.sub(r" // callseq .*", "", ptx)
    return re.sub(r"\A(//.*\n|\n)+", "", ptx).rstrip() + "\n"


def ptx_of(source: Path) -> Path:
    """Return where the PTX of `source` belongs: beside it, unless it is the codec's."""
    folder = CODEC_KERNELS if source.is_relative_to(CODEC_SOURCES) else source.parent
    return folder / f"{source.stem}.ptx"


def all_sources() -> list[Path]:
    """Every CUDA C file in the checkout that git does not ignore."""
    command = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", "*.cu"]
    names = subprocess.run(command, cwd=ROOT, check=True, capture_output=True, text=True).stdout
    return sorted({ROOT / name for name in names.split("\0") if (ROOT / name).is_file()})


def main() -> int:
    """Write or check each file's PTX. Return the exit status."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="write nothing; fail if PTX is stale")
    parser.add_argument("files", nargs="*", type=Path, help="the .cu files (default: all)")
    arguments = parser.parse_args()
    for file in arguments.files:
        if file.suffix != ".cu" or not file.is_file():
            parser.error(f"{file} is not a .cu file")

    nvrtc = load_nvrtc()
    failed = False
    for source in [file.resolve() for file in arguments.files] or all_sources():
        target = ptx_of(source)
        try:
            ptx = compile_file(nvrtc, source, architecture_of(source)).encode()
        except CompileError as error:
            print(f"{source} does not compile:\n{error}", file=sys.stderr)
            failed = True
            continue
        if target.exists() and target.read_bytes() == ptx:
            continue
        if arguments.check:
            print(f"{target} is stale: run .ci/ptx.py", file=sys.stderr)
            failed = True
        else:
            target.write_bytes(ptx)
            print(f"wrote {target}")
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())

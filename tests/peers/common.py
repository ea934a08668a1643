import io
import math
import os
import subprocess
import warnings
from pathlib import Path

import numpy as np
from PIL import Image, ImageCms, ImageOps

TOOL = os.environ.get("NVJPEG_TOOL", Path(__file__).parents[2] / "target/release/nvjpeg-tool")
TAKES_EVERYTHING = ("auto", "cpu")


def tool(*arguments):
    done = subprocess.run([TOOL, *map(str, arguments)], capture_output=True, text=True, timeout=300, check=False)
    assert done.returncode in (0, 1), done.stderr[-2000:]
    assert "panicked" not in done.stderr, done.stderr[-2000:]
    print(done.stdout, end="")
    return done


def errors(done):
    """Each failed file's message, by its path."""
    lines = (line.split(": ", 2) for line in done.stderr.splitlines() if line.startswith("error: "))
    return {Path(parts[1]): parts[2] for parts in lines if len(parts) == 3}


def files(folder):
    return sorted(path for path in folder.rglob("*") if path.is_file())


def output_of(path, folder, out, suffix):
    return (out / path.relative_to(folder)).with_suffix(suffix)


def upright(path):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        image = Image.open(path)
        image.load()
        return ImageOps.exif_transpose(image).convert("L" if image.mode == "L" else "RGB")


def shown(path):
    """The sRGB pixels that a viewer with colour management shows."""
    image = ImageOps.exif_transpose(Image.open(path))
    if profile := image.info.get("icc_profile"):
        try:
            image = ImageCms.profileToProfile(
                image, io.BytesIO(profile), ImageCms.createProfile("sRGB"), outputMode="RGB"
            )
        except ImageCms.PyCMSError:
            print(f"{path} is shown without its profile")
    return np.asarray(image.convert("RGB"), float)


def psnr(a, b):
    a, b = np.asarray(a), np.asarray(b)
    assert a.shape == b.shape
    error = np.mean(np.square(a.astype(np.int16) - b, dtype=np.int32))
    return 10 * math.log10(255**2 / error) if error else math.inf


def read_deep_pnm(path):
    kind, size, maximum, samples = path.read_bytes().split(b"\n", 3)
    assert maximum in (b"255", b"65535")
    width, height = map(int, size.split())
    sample_type = "u1" if maximum == b"255" else ">u2"
    return np.frombuffer(samples, sample_type).reshape(height, width, 3 if kind == b"P6" else 1).squeeze()

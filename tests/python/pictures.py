import io
import subprocess
import sys
import textwrap

import numpy as np
from PIL import Image, ImageCms


def pixels(width=61, height=45, seed=0):
    coarse = np.random.default_rng(seed).integers(0, 256, (height // 4 + 1, width // 4 + 1, 3), dtype=np.uint8)
    return np.array(Image.fromarray(coarse).resize((width, height), Image.BICUBIC))


def jpeg(width=61, height=45, seed=0, mode="RGB", **options):
    file = io.BytesIO()
    Image.fromarray(pixels(width, height, seed)).convert(mode).save(file, "JPEG", **options)
    return file.getvalue()


def swapping_profile():
    """sRGB with red and blue exchanged, so that dropping it cannot go unseen."""
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    return srgb.replace(b"rXYZ", b"____").replace(b"bXYZ", b"rXYZ").replace(b"____", b"bXYZ")


def damaged_jpeg():
    """A part of its scan is zeroed, as by a failing disk."""
    file = bytearray(jpeg(200, 200, quality=95))
    file[5000:9096] = bytes(4096)
    return bytes(file)


def pillow(file, mode="RGB"):
    return Image.open(io.BytesIO(file)).convert(mode)


def distance(ours, theirs):
    ours, theirs = np.from_dlpack(ours), np.asarray(theirs)
    assert ours.shape == theirs.shape
    return np.abs(ours.astype(float) - theirs).max()


def run_python(script, *arguments, **options):
    command = [sys.executable, "-c", textwrap.dedent(script), *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=300, check=False, **options)

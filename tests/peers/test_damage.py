import io
import os
import random

import pytest
from common import TAKES_EVERYTHING, errors, tool
from PIL import Image

COPIES = int(os.environ.get("DAMAGED_COPIES", "3000"))


def originals():
    picture = Image.merge("RGB", [Image.effect_mandelbrot((97, 61), (-2, -1, 1, 1), depth) for depth in (9, 20, 60)])
    for mode in ("RGB", "L", "CMYK"):
        for settings in (
            {},
            {"optimize": True, "subsampling": 0},
            {"restart_marker_blocks": 3},
            {"progressive": True},
            {"progressive": True, "restart_marker_rows": 1},
        ):
            file = io.BytesIO()
            picture.convert(mode).save(file, "JPEG", quality=85, **settings)
            yield file.getvalue()


def damage(original, chance):
    """Changes, drops or adds bytes, and keeps the end marker."""
    data = bytearray(original[:-2])
    for _ in range(chance.randint(1, 3)):
        at = chance.randrange(2, len(data))
        data[at : at + chance.choice([0, 1, 1, 1, 20, 5000])] = chance.choice(
            [b"", chance.randbytes(1), chance.randbytes(1), b"\xff" + chance.randbytes(1)]
        )
        data += b"\0" * (3 - len(data))
    return bytes(data) + original[-2:]


def decodes(data):
    try:
        image = Image.open(io.BytesIO(data))
        return image.width * image.height <= 1 << 20 and image.load() is not None
    except (OSError, SyntaxError, Image.DecompressionBombError):
        return False


@pytest.mark.filterwarnings("ignore")
def test_what_libjpeg_turbo_tolerates_is_decoded_if_damage_is_allowed(engine, tmp_path):
    if engine not in TAKES_EVERYTHING:
        pytest.skip("a demanded engine may refuse")
    chance, pictures, tolerated = random.Random(7), list(originals()), set()
    (tmp_path / "in").mkdir()
    for number in range(COPIES):
        path, data = tmp_path / "in" / f"{number}.jpg", damage(chance.choice(pictures), chance)
        path.write_bytes(data)
        if decodes(data):
            tolerated.add(path)
    failed = errors(
        tool(
            "decode",
            tmp_path / "in",
            "--out",
            tmp_path / "out",
            "--format",
            "pnm",
            "--engine",
            engine,
            "--allow-damaged",
            "--max-pixels",
            1 << 20,
        )
    )
    print(f"libjpeg-turbo decodes {len(tolerated)} of {COPIES}")
    assert len(tolerated) > COPIES / 3
    assert {path.name: message for path, message in failed.items() if path in tolerated} == {}

"""A picture looks the same after `decode`, `encode` and `convert`."""

import io
import pickle

import numpy as np
import pytest
from pictures import distance, jpeg, pillow, swapping_profile
from PIL import Image, ImageOps

EXACT = {"quality": 100, "subsampling": "444"}
PROFILE = swapping_profile()
TAGGED = jpeg(icc_profile=PROFILE)


def opened(file):
    return Image.open(io.BytesIO(file))


def test_an_image_keeps_its_profile_through_another_library(codec):
    image = codec.decode(TAGGED)
    assert image.icc_profile == PROFILE and distance(image, pillow(TAGGED)) == 0
    for pixels in (image, np.from_dlpack(image), np.asarray(image)[5:20, ::-1]):
        assert opened(codec.encode(pixels)).info["icc_profile"] == PROFILE


def test_an_output_without_a_profile_is_srgb(codec):
    stored = np.asarray(pillow(TAGGED))
    bare = codec.convert(TAGGED, keep_metadata="none", **EXACT)
    assert "icc_profile" not in opened(bare).info and distance(codec.decode(bare), stored[..., ::-1]) <= 5
    assert distance(codec.decode(codec.convert(TAGGED, keep_metadata="none", to_srgb=False, **EXACT)), stored) <= 5
    assert distance(codec.to_tensor([TAGGED], (61, 45), dtype="uint8", layout="nhwc"), stored[None]) == 0


def test_a_profile_that_cannot_be_used_is_marked(codec):
    file = jpeg(icc_profile=PROFILE[:200])
    image = codec.decode(file, to_srgb=True)
    assert image.is_profile_ignored and distance(image, pillow(file)) == 0
    assert not codec.decode(TAGGED, to_srgb=True).is_profile_ignored


@pytest.mark.parametrize("apply_orientation", [True, False])
def test_the_orientation_is_applied_once(codec, apply_orientation):
    exif = Image.Exif()
    exif[0x0112] = 6
    file = jpeg(exif=exif)
    image = codec.decode(file, apply_orientation=apply_orientation)
    outputs = [codec.encode(image, exif=opened(file).info["exif"], **EXACT), codec.encode(image, **EXACT)]
    for output in [*outputs, codec.convert(file, apply_orientation=apply_orientation, **EXACT)]:
        assert distance(np.array(ImageOps.exif_transpose(opened(output))), ImageOps.exif_transpose(opened(file))) <= 5


def test_convert_gives_bytes_that_say_what_was_lost(codec):
    xmp = b"""<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
    <rdf:Description xmlns:hdrgm="http://ns.adobe.com/hdr-gain-map/1.0/" hdrgm:Version="1.0"/></rdf:RDF></x:xmpmeta>"""
    small = codec.convert(jpeg(xmp=xmp) + jpeg(mode="L"), fit=(9, 9))
    assert isinstance(small, bytes) and "gain map" in " ".join(small.lost_metadata)
    assert pickle.loads(pickle.dumps(small)).lost_metadata == small.lost_metadata
    assert codec.convert(TAGGED).lost_metadata == []

"""The names that released programs use. Add to them at each release; take one out only with a line in the changelog."""

import typing

import nvjpeg_rs
import pytest

PICTURE = """name tables color_space signed chroma strict allow_truncated reduce apply_orientation crop random_crop
area aspect rotate mirror flip filter window to_srgb """
DECODE = PICTURE + "format fit fit_width fit_height cover resize crop_resized "
FILE = "quality subsampling optimize progressive lossless icc_profile exif xmp "
KEYWORDS = {
    "CodecSettings": """device engine require_gpu reproducible threads device_memory host_memory max_pixels
        max_input_bytes max_scans max_work max_metadata_bytes""",
    "PictureOptions": PICTURE,
    "DecodeOptions": DECODE,
    "TensorOptions": PICTURE + "dtype layout format resize normalize",
    "FileOptions": FILE,
    "EncodeOptions": FILE + "format precision",
    "ConvertOptions": DECODE + FILE + "keep_metadata",
    "Batch": "tensor errors labels",
    "Info": """width height upright_size components color_space is_color_space_guessed subsampling precision process
        is_arithmetic orientation has_icc_profile""",
}
NAMES = """Array Codec Decode Source Error BadInputError DeviceError DeviceLostError InvalidArgumentError IoError LimitError
MalformedError NotJpegError OutOfMemoryError TruncatedError UnavailableError UnsupportedError"""


@pytest.mark.parametrize("group", KEYWORDS)
def test_every_keyword_and_field_is_still_there(group):
    """Another test shows that the calls take each keyword of their group."""
    assert set(KEYWORDS[group].split()) <= set(typing.get_type_hints(getattr(nvjpeg_rs, group)))


def test_every_name_is_still_there():
    assert set(NAMES.split()) <= set(nvjpeg_rs.__all__)

"""Compares nvjpeg-tool with Pillow and libjpeg-turbo 3.

NVJPEG_TOOL     the program (default: target/release/nvjpeg-tool)
NVJPEG_CORPUS   a folder with `formats` and `photos`; without it, the tests on it are skipped
NVJPEG_CASES    a folder of files, each with a NAME.expected.png that shows how it must look
NVJPEG_ENGINES  the engines to test, separated by commas (default: cpu)
"""

import os
from pathlib import Path

import pytest


@pytest.fixture
def corpus():
    if "NVJPEG_CORPUS" not in os.environ:
        pytest.skip("NVJPEG_CORPUS is not set")
    return Path(os.environ["NVJPEG_CORPUS"])


@pytest.fixture(params=os.environ.get("NVJPEG_ENGINES", "cpu").split(","))
def engine(request):
    return request.param

import os
import subprocess
import sys
from pathlib import Path

import pytest
from pictures import jpeg
from PIL import Image

EXAMPLES = Path(__file__).parents[2] / "examples" / "python" / "examples"


@pytest.fixture
def photos(tmp_path):
    for index in range(11):
        path = tmp_path / "photos" / f"class {index % 2}" / f"{index}.jpg"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(jpeg(80, 40, index))
    (tmp_path / "photos" / "class 0" / "bad.jpg").write_bytes(b"<html>")
    return tmp_path / "photos"


def run(*arguments, **variables):
    command = [sys.executable, *map(str, arguments)]
    environment = {**os.environ, **variables}
    return subprocess.run(command, capture_output=True, text=True, timeout=600, check=False, env=environment)


def test_the_ray_job_makes_thumbnails_and_reports_bad_files(photos, tmp_path):
    pytest.importorskip("ray")
    local = {"RAY_ADDRESS": "local", "RAY_USAGE_STATS_ENABLED": "0"}
    outcome = run(EXAMPLES / "thumbnails.py", photos, tmp_path / "small", "--size=20", **local)
    assert (outcome.returncode, "11 thumbnails, 1 bad files" in outcome.stdout) == (1, True), outcome.stderr[-3000:]
    assert "bad.jpg" in outcome.stderr
    assert [Image.open(path).size for path in (tmp_path / "small").glob("*/*")] == [(20, 10)] * 11


def test_every_rank_trains_and_passes_over_bad_files(photos):
    torch = pytest.importorskip("torch")
    pytest.importorskip("torchvision")
    ranks = min(2, torch.cuda.device_count()) or 2
    torchrun = ["-m", "torch.distributed.run", "--master-addr=127.0.0.1", f"--nproc-per-node={ranks}"]
    outcome = run(*torchrun, EXAMPLES / "train.py", photos, "--batch-size=4")
    assert outcome.returncode == 0, outcome.stderr[-3000:]
    assert (outcome.stdout.count("epoch 1: loss"), outcome.stdout.count("bad.jpg")) == (ranks, 2)
    assert "nan" not in outcome.stdout

"""The settings in docs/pictures.md give what the models' own preprocessing does."""

import os
from pathlib import Path

import nvjpeg_rs
import pytest
from PIL import Image

torch = pytest.importorskip("torch")
transforms = pytest.importorskip("torchvision.transforms")
transformers = pytest.importorskip("transformers")

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
BICUBIC = transforms.InterpolationMode.BICUBIC


def torchvision_steps(*steps):
    return transforms.Compose([*steps, transforms.CenterCrop(224), transforms.ToTensor()])


def processor(name):
    process = getattr(transformers, name)(do_normalize=False)
    return lambda image: process(image, return_tensors="pt")["pixel_values"][0]


MODELS = {
    "resnet": (lambda: torchvision_steps(transforms.Resize(256)), ("shorter_side", 256), "bilinear"),
    "open_clip": (lambda: torchvision_steps(transforms.Resize(224, BICUBIC)), ("shorter_side", 224), "bicubic"),
    "clip": (lambda: processor("CLIPImageProcessor"), ("shortest_edge", 224), "bicubic"),
    "vit": (lambda: processor("ViTImageProcessor"), "stretch", "bilinear"),
}


@pytest.mark.skipif("NVJPEG_CORPUS" not in os.environ, reason="NVJPEG_CORPUS is not set")
@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_gpu)])
@pytest.mark.parametrize("model", MODELS)
def test_tensors_are_within_two_levels(model, device):
    make_reference, resize, filter_name = MODELS[model]
    reference = make_reference()
    paths = sorted(Path(os.environ["NVJPEG_CORPUS"], "photos").rglob("*.[jJ][pP]*[gG]"))
    assert paths
    codec = nvjpeg_rs.Codec(engine="cpu" if device == "cpu" else "native")
    batch = codec.to_tensor(
        paths, (224, 224), device=device, resize=resize, filter=filter_name, apply_orientation=False
    )
    gaps = {}
    for path, ours in zip(paths, torch.from_dlpack(batch).cpu(), strict=True):
        gaps[path.name] = float((ours - reference(Image.open(path).convert("RGB"))).abs().max()) * 255
    assert {name: gap for name, gap in gaps.items() if gap > 2.001} == {}

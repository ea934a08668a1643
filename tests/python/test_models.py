"""The settings in docs/pictures.md give what the models' own preprocessing does."""

import os
from pathlib import Path

import nvjpeg_rs
import pytest
from pictures import pixels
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


def dinov2():
    process = transformers.BitImageProcessor(do_normalize=False, size={"shortest_edge": 256})
    return lambda image: process(image, return_tensors="pt")["pixel_values"][0]


def qwen2_vl():
    """Its patches, put together again."""
    process = transformers.Qwen2VLImageProcessor(do_normalize=False)

    def picture(image):
        made = process(image, return_tensors="pt")
        _, rows, columns = made["image_grid_thw"][0].tolist()
        patches = made["pixel_values"].reshape(rows // 2, columns // 2, 2, 2, 3, 2, 14, 14)[:, :, :, :, :, 0]
        return patches.permute(4, 0, 2, 5, 1, 3, 6).reshape(3, 14 * rows, 14 * columns)

    return picture


MODELS = {
    "resnet": (lambda: torchvision_steps(transforms.Resize(256)), ("shorter_side", 256), "bilinear"),
    "open_clip": (lambda: torchvision_steps(transforms.Resize(224, BICUBIC)), ("shorter_side", 224), "bicubic"),
    "clip": (lambda: processor("CLIPImageProcessor"), ("shortest_edge", 224), "bicubic"),
    "dinov2": (dinov2, ("shortest_edge", 256), "bicubic"),
    "vit": (lambda: processor("ViTImageProcessor"), "stretch", "bilinear"),
    "siglip": (lambda: processor("SiglipImageProcessor"), "stretch", "bicubic"),
    "qwen2_vl": (qwen2_vl, "stretch", "bicubic"),
}


# Transformers resizes tensors, with weights of 16 bits. A bicubic filter amplifies the first pass's rounding, so a few
# values in a million are two levels from Pillow's.
LARGEST_GAPS = {"resnet": 0, "open_clip": 0, "vit": 1}


@pytest.mark.skipif("NVJPEG_CORPUS" not in os.environ, reason="NVJPEG_CORPUS is not set")
@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_gpu)])
@pytest.mark.parametrize("model", MODELS)
def test_tensors_are_the_models_own(model, device):
    make_reference, resize, filter_name = MODELS[model]
    reference = make_reference()
    paths = sorted(Path(os.environ["NVJPEG_CORPUS"], "photos").rglob("*.[jJ][pP]*[gG]"))
    assert paths
    codec = nvjpeg_rs.Codec(engine="cpu" if device == "cpu" else "native")
    for path in paths:
        expected = reference(Image.open(path).convert("RGB"))
        size = (expected.shape[2], expected.shape[1])
        batch = codec.to_tensor([path], size, device=device, resize=resize, filter=filter_name, apply_orientation=False)
        gaps = ((torch.from_dlpack(batch).cpu()[0] - expected).abs() * 255).round()
        assert gaps.max() <= LARGEST_GAPS.get(model, 2), path.name
        assert (gaps > 1).float().mean() < 1e-4, path.name


def llava_next(image, **options):
    return transformers.LlavaNextImageProcessor(size={"shortest_edge": 336}, crop_size=336, **options)(
        image, return_tensors="pt"
    )["pixel_values"][0]


def intern_vl(image, **options):
    process = transformers.GotOcr2ImageProcessor(size={"height": 448, "width": 448}, crop_to_patches=True, **options)
    return process(image, return_tensors="pt")["pixel_values"]


def qwen_patches(image, **options):
    return transformers.Qwen2VLImageProcessor(**options)(image, return_tensors="pt")["pixel_values"]


@pytest.mark.parametrize(
    ("size", "reference"),
    [
        (nvjpeg_rs.Patches(), qwen_patches),
        (nvjpeg_rs.LlavaNextTiles(), llava_next),
        (nvjpeg_rs.InternVlTiles(), intern_vl),
    ],
)
def test_patches_and_tiles_are_transformers(codec, size, reference):
    sides = [(20, 9), (700, 90), (336, 672), (500, 500), (1300, 1100), (90, 1500)]
    images = [Image.fromarray(pixels(*own)) for own in sides]
    photos = sorted(Path(os.environ.get("NVJPEG_CORPUS", "/none"), "photos").rglob("*.[jJ][pP]*[gG]"))
    images += [Image.open(path).convert("RGB") for path in photos]
    for start in range(0, len(images), 6):
        batch = codec.to_tensor(images[start : start + 6], size)
        for image, geometry in zip(images[start:], batch.geometry):
            ours, expected = torch.from_dlpack(batch)[slice(*geometry.entries)], reference(image, do_normalize=False)
            assert ours.shape == expected.shape, image.size
            gaps = ((ours - expected).abs() * 255).round()
            assert gaps.max() <= 2 and (gaps > 1).float().mean() < 1e-4, image.size

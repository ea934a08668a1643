"""Train a small classifier, with each rank on its own GPU and its own share of the files.

    torchrun --nproc-per-node gpu train.py FOLDER    # FOLDER/CLASS/*.jpg

Without a GPU, give a number of processes instead of `gpu`.
"""

import argparse
import os

import torch
from nvjpeg_rs.torch import Loader
from torch import distributed, nn
from torchvision.datasets import ImageFolder
from torchvision.transforms import v2

TRANSFORM = v2.Compose(
    [
        v2.RandomResizedCrop(224),
        v2.RandomHorizontalFlip(),
        v2.TrivialAugmentWide(interpolation=v2.InterpolationMode.BILINEAR),
        v2.ToImage(),
        v2.ToDtype(torch.float32, scale=True),
        v2.Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225)),
        v2.RandomErasing(0.1),
    ]
)


def main() -> None:
    """Train, and print each epoch's last loss."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder")
    parser.add_argument("--epochs", type=int, default=2)
    parser.add_argument("--batch-size", type=int, default=64)
    arguments = parser.parse_args()
    device = f"cuda:{os.environ['LOCAL_RANK']}" if torch.cuda.is_available() else "cpu"
    if device != "cpu":
        torch.cuda.set_device(device)
    distributed.init_process_group("gloo" if device == "cpu" else "nccl")

    dataset = ImageFolder(arguments.folder)
    loader = Loader(dataset, transform=TRANSFORM, batch_size=arguments.batch_size, shuffle=True, on_error="skip")

    layers = nn.Conv2d(3, 32, 8, stride=8), nn.ReLU(), nn.AdaptiveAvgPool2d(1), nn.Flatten()
    model = nn.Sequential(*layers, nn.Linear(32, len(dataset.classes)))
    model = nn.parallel.DistributedDataParallel(model.to(device))
    optimizer = torch.optim.AdamW(model.parameters())
    for epoch in range(arguments.epochs):
        for pictures, labels in loader:
            loss = nn.functional.cross_entropy(model(pictures), labels)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
        print(f"rank {distributed.get_rank()}, epoch {epoch}: loss {loss.item():.3f}")
    for error in loader.errors:
        print(f"skipped {error}")
    distributed.destroy_process_group()


if __name__ == "__main__":
    main()

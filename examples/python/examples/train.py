"""Train a small classifier, with each rank on its own GPU and its own share of the files.

    torchrun --nproc-per-node gpu train.py FOLDER    # FOLDER/CLASS/*.jpg

Without a GPU, give a number of processes instead of `gpu`.
"""

import argparse
import os
import random
from collections.abc import Iterator
from pathlib import Path

import nvjpeg_rs
import torch
from torch import distributed, nn

IMAGENET = ((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))


def shard(files: list[tuple[Path, int]], epoch: int) -> Iterator[tuple[nvjpeg_rs.Decode, int]]:
    """Yield this rank's files, each with a random crop and flip. All ranks get equally many."""
    rank, ranks = distributed.get_rank(), distributed.get_world_size()
    shuffled = random.Random(epoch).sample(files, len(files) - len(files) % ranks)
    chance = random.Random(f"{epoch} {rank}")
    for path, label in shuffled[rank::ranks]:
        yield nvjpeg_rs.Decode(path, random_crop=chance.getrandbits(64), mirror=chance.random() < 0.5), label


def main() -> None:
    """Train, and print each epoch's last loss."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--epochs", type=int, default=2)
    parser.add_argument("--batch-size", type=int, default=64)
    arguments = parser.parse_args()
    classes = sorted(path for path in arguments.folder.iterdir() if path.is_dir())
    files = [
        (path, label)
        for label, folder in enumerate(classes)
        for path in sorted(folder.iterdir())
        if path.suffix.lower() in (".jpg", ".jpeg")
    ]

    # The ranks of one machine share its cores.
    threads = max(1, (os.cpu_count() or 1) // int(os.environ["LOCAL_WORLD_SIZE"]))
    if torch.cuda.is_available():
        gpu = int(os.environ["LOCAL_RANK"])
        torch.cuda.set_device(gpu)
        codec = nvjpeg_rs.Codec(device=gpu, threads=threads)
    else:
        codec = nvjpeg_rs.Codec(engine="cpu", threads=threads)
    device = codec.device
    distributed.init_process_group("gloo" if device == "cpu" else "nccl")

    layers = nn.Conv2d(3, 32, 8, stride=8), nn.ReLU(), nn.AdaptiveAvgPool2d(1), nn.Flatten()
    model = nn.parallel.DistributedDataParallel(nn.Sequential(*layers, nn.Linear(32, len(classes))).to(device))
    optimizer = torch.optim.AdamW(model.parameters())
    for epoch in range(arguments.epochs):
        loss = torch.tensor(float("nan"))
        batches = codec.loader(
            shard(files, epoch),
            (224, 224),
            batch_size=arguments.batch_size,
            device=device,
            normalize=IMAGENET,
            return_exceptions=True,
        )
        for batch in batches:
            # A bad file keeps its place, so that all ranks take the same number of steps, and counts for nothing.
            for error in filter(None, batch.errors):
                if not isinstance(error, (nvjpeg_rs.BadInputError, nvjpeg_rs.IoError)):
                    raise error
                print(f"skipped {error}")
            labels = [-100 if error else label for label, error in zip(batch.labels, batch.errors)]
            scores = model(torch.from_dlpack(batch.tensor))
            loss = nn.functional.cross_entropy(scores, torch.tensor(labels, device=device), reduction="none").mean()
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
        print(f"rank {distributed.get_rank()}, epoch {epoch}: loss {loss.item():.3f}")
    distributed.destroy_process_group()


if __name__ == "__main__":
    main()

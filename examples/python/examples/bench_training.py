"""Measure the torch loader on a folder of JPEGs: by itself, and feeding a ResNet-50. It needs a GPU, and Linux.

    python bench_training.py FOLDER

Set the first two rates beside those of `nvjpeg-tool bench tensor FOLDER --recipe imagenet`, and `dino --batch 64`.
"""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import torch
from nvjpeg_rs.torch import Loader
from torchvision.models import resnet50
from torchvision.transforms import v2
from train import TRANSFORM as IMAGENET

BATCH = 256
STEPS = 60
MIB = 1 << 20


def dino_view(side: int, area: tuple[float, float], blurring: float, solarizing: float = 0) -> Any:
    """Return one of DINOv2's."""
    return v2.Compose(
        [
            v2.RandomResizedCrop(side, area, interpolation=v2.InterpolationMode.BICUBIC),
            v2.RandomHorizontalFlip(),
            v2.RandomApply([v2.ColorJitter(0.4, 0.4, 0.2, 0.1)], 0.8),
            v2.RandomGrayscale(0.2),
            v2.RandomApply([v2.GaussianBlur(9)], blurring),
            v2.RandomSolarize(128, solarizing),
            *IMAGENET.transforms[3:6],
        ]
    )


DINO = [dino_view(224, (0.32, 1), 1), dino_view(224, (0.32, 1), 0.1, 0.2), *[dino_view(96, (0.05, 0.32), 0.5)] * 8]


def seconds_for(steps: int, step: Callable[[], object]) -> float:
    """Return how long the GPU takes."""
    torch.cuda.synchronize()
    start = time.perf_counter()
    for _ in range(steps):
        step()
    torch.cuda.synchronize()
    return time.perf_counter() - start


def batches_of(sources: list[Any], transform: Any, batch_size: int, steps: int) -> Iterator[Any]:
    """Return more than so many."""
    samples = list(islice(zip(cycle(sources), cycle(range(1000))), (steps + 50) * batch_size))
    return iter(Loader(samples, transform, batch_size, shuffle=True))


def rate_alone(files: list[bytes], transform: Any, batch_size: int, steps: int) -> float:
    """Return the source pictures a second, from memory."""
    batches = batches_of(files, transform, batch_size, 2 * steps)
    seconds_for(steps, batches.__next__)
    return steps * batch_size / seconds_for(steps, batches.__next__)


def codec_seconds() -> float:
    """Return the CPU time of the codec's threads."""
    stats = []
    for task in Path("/proc/self/task").iterdir():
        # A thread may have ended meanwhile.
        with suppress(OSError):
            stats.append((task / "stat").read_text())
    ticks = [sum(map(int, stat.rpartition(")")[2].split()[11:13])) for stat in stats if "(nvjpeg" in stat]
    return sum(ticks) / os.sysconf("SC_CLK_TCK")


def device_bytes() -> int:
    """Return what torch's tensors have taken at most, and all that is used beside torch."""
    free, total = torch.cuda.mem_get_info()
    return int(torch.cuda.max_memory_allocated() + total - free - torch.cuda.memory_reserved())


def train(paths: list[Path]) -> None:
    """Print the rates on a fixed tensor and from the files."""
    model = resnet50().cuda().to(memory_format=torch.channels_last)
    optimizer = torch.optim.SGD(model.parameters(), 0.01, momentum=0.9)

    def learn(pictures: Any, labels: Any) -> None:
        with torch.autocast("cuda", torch.bfloat16):
            loss = torch.nn.functional.cross_entropy(model(pictures), labels)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()

    batch = torch.randn(BATCH, 3, 224, 224, device="cuda"), torch.arange(BATCH, device="cuda")
    seconds_for(5, lambda: learn(*batch))
    torch.cuda.reset_peak_memory_stats()
    fixed = STEPS * BATCH / seconds_for(STEPS, lambda: learn(*batch))
    bytes_before = device_bytes()

    batches = batches_of(paths, IMAGENET, BATCH, STEPS)
    own_seconds = 0.0

    def load_and_learn() -> None:
        nonlocal batch, own_seconds
        start = time.thread_time()
        batch = next(batches)
        own_seconds += time.thread_time() - start
        learn(*batch)

    seconds_for(10, load_and_learn)
    own_seconds = -codec_seconds()
    seconds = seconds_for(STEPS, load_and_learn)
    fed = STEPS * BATCH / seconds
    cores = (own_seconds + codec_seconds()) / seconds
    print(f"ResNet-50, fixed tensor {fixed:9,.0f}")
    print(f"ResNet-50, from files   {fed:9,.0f}  {fed / fixed:.1%} of that")
    print(f"the loader takes {cores:.2f} cores and {(device_bytes() - bytes_before) / MIB:.0f} MiB of the GPU")


def main() -> None:
    """Print the rates."""
    paths = sorted(path for path in Path(sys.argv[1]).iterdir() if path.suffix.lower() in (".jpg", ".jpeg"))
    train(paths)
    files = [path.read_bytes() for path in paths]
    print(f"imagenet                {rate_alone(files, IMAGENET, BATCH, 400):9,.0f}")
    print(f"dino                    {rate_alone(files, DINO, 64, 600):9,.0f}")


if __name__ == "__main__":
    main()

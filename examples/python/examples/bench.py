"""Measure the loader and list decoding on a folder of JPEGs, beside torchvision. It needs a GPU.

    python bench.py FOLDER

Set the loader's rate beside that of `nvjpeg-tool bench tensor FOLDER`.
"""

import sys
import time
from collections.abc import Callable
from itertools import cycle, islice
from pathlib import Path

import nvjpeg_rs
import torch
import torchvision

BATCH = 256
SECONDS = 1.0
IMAGENET = ((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))


def rate(step: Callable[[], object]) -> float:
    """Return the pictures a second of `step`, which makes one batch, after a round that warms it up."""
    for _ in range(2):
        start, steps = time.perf_counter(), 0
        while time.perf_counter() - start < SECONDS:
            step()
            steps += 1
        torch.cuda.synchronize()
        seconds = time.perf_counter() - start
    return steps * BATCH / seconds


def main() -> None:
    """Print the rates."""
    files = [path.read_bytes() for path in sorted(Path(sys.argv[1]).iterdir())]
    batch = list(islice(cycle(files), BATCH))
    codec = nvjpeg_rs.Codec(device=0)

    loader = codec.loader(cycle(files), (224, 224), batch_size=BATCH, device="cuda", normalize=IMAGENET)
    print(f"loader       {rate(lambda: torch.from_dlpack(next(loader).tensor)):9,.0f}")
    loader.close()

    def decode() -> list[nvjpeg_rs.Array]:
        return codec.decode(batch, device="cuda", format="rgb_planar")

    tensors = [torch.frombuffer(bytearray(file), dtype=torch.uint8) for file in batch]
    theirs = rate(lambda: torchvision.io.decode_jpeg(tensors, mode="RGB", device="cuda"))
    ours = rate(decode)
    in_torch = rate(lambda: [torch.from_dlpack(image) for image in decode()])
    print(f"torchvision  {theirs:9,.0f}")
    print(f"decode       {ours:9,.0f}  {ours / theirs:.2f} times that")
    print(f"+from_dlpack {in_torch:9,.0f}  {in_torch / theirs:.2f} times")


if __name__ == "__main__":
    main()

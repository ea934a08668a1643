"""Make a thumbnail of every JPEG in a folder, with a pool of Ray actors. Bad files are reported and passed over.

    python thumbnails.py PHOTOS THUMBNAILS --actors 4 --gpus-per-actor 1

On a cluster, every node must see both folders.
"""

import argparse
import sys
from pathlib import Path
from typing import Any

import nvjpeg_rs
import ray


class Thumbnailer:
    """An actor. Its codec is made in its own process, where Ray shows it only its own GPU."""

    def __init__(self, photos: Path, thumbnails: Path, size: int, has_gpu: bool, threads: int) -> None:
        self.codec = (
            nvjpeg_rs.Codec(device=0, threads=threads) if has_gpu else nvjpeg_rs.Codec(engine="cpu", threads=threads)
        )
        self.photos, self.thumbnails, self.size = photos, thumbnails, size

    def __call__(self, batch: dict[str, Any]) -> dict[str, list[str]]:
        """Write the batch's thumbnails, and return each file's error or an empty text."""
        names = [str(name) for name in batch["item"]]
        paths = [self.photos / name for name in names]
        outcomes = self.codec.convert(paths, fit=(self.size, self.size), quality=85, return_exceptions=True)
        for name, outcome in zip(names, outcomes):
            if isinstance(outcome, bytes):
                self.write(self.thumbnails / name, outcome)
            elif not isinstance(outcome, (nvjpeg_rs.BadInputError, nvjpeg_rs.IoError)):
                raise outcome
        return {"error": ["" if isinstance(outcome, bytes) else str(outcome) for outcome in outcomes]}

    @staticmethod
    def write(path: Path, jpeg: bytes) -> None:
        """Write the file whole or not at all, since Ray may stop an actor at any time."""
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_name(f".{path.name}.part")
        draft.write_bytes(jpeg)
        draft.replace(path)


def main() -> int:
    """Run the job. Return 1 if any file failed."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("photos", type=Path)
    parser.add_argument("thumbnails", type=Path)
    parser.add_argument("--size", type=int, default=256, help="the longer side, in pixels")
    parser.add_argument("--actors", type=int, default=1)
    parser.add_argument("--gpus-per-actor", type=float, default=0, help="with 0, the CPU does the work")
    parser.add_argument("--cpus-per-actor", type=int, default=1)
    arguments = parser.parse_args()
    photos, thumbnails = arguments.photos.resolve(), arguments.thumbnails.resolve()
    if thumbnails.is_relative_to(photos):
        parser.error("the thumbnails' folder must lie outside the photos' folder")
    found = (path for path in sorted(photos.rglob("*")) if path.suffix.lower() in (".jpg", ".jpeg"))
    names = [str(path.relative_to(photos)) for path in found]
    if not names:
        parser.error(f"there is no JPEG in {photos}")

    outcomes = ray.data.from_items(names).map_batches(
        Thumbnailer,
        fn_constructor_args=(
            photos,
            thumbnails,
            arguments.size,
            arguments.gpus_per_actor > 0,
            arguments.cpus_per_actor,
        ),
        compute=ray.data.ActorPoolStrategy(size=arguments.actors),
        batch_size=256,
        num_cpus=arguments.cpus_per_actor,
        num_gpus=arguments.gpus_per_actor,
    )
    errors = [row["error"] for row in outcomes.iter_rows() if row["error"]]
    for error in errors:
        print(f"failed: {error}", file=sys.stderr)
    print(f"{len(names) - len(errors)} thumbnails, {len(errors)} bad files")
    return int(bool(errors))


if __name__ == "__main__":
    sys.exit(main())

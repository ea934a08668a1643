"""Reads a failing report of cargo-semver-checks, and fails unless the changelog's first section names each break."""

import re
import sys
from pathlib import Path

# A path, such as `Codec::run` or `Engine:Gpu`; a type; or the word after its kind.
ITEM = re.compile(r"\w+(?:(?:::?|\.)\w+)+|\b[A-Z]\w*|(?<=^field )\w+|(?<=^feature )[\w-]+|(?<=^macro )\w+")


def breaks(report: str) -> list[str]:
    lists = re.findall(r"^Failed in:\n((?:  .*\n)+)", report, re.MULTILINE)
    return [line.strip() for lines in lists for line in lines.splitlines()]


def is_named(line: str, changelog: str) -> bool:
    item = ITEM.search(line)
    code = " ".join(re.findall(r"`([^`]+)`", changelog.split("\n## ")[1]))
    return item is not None and re.split(r"[:.]", item[0])[-1] in re.findall(r"[\w-]+", code)


def main() -> None:
    found = breaks(sys.stdin.read())
    if not found:
        sys.exit("cargo-semver-checks failed, and lists no break")
    changelog = Path("CHANGELOG.md").read_text()
    unnamed = [line for line in found if not is_named(line, changelog)]
    if unnamed:
        sys.exit("CHANGELOG.md does not name these breaks:\n" + "\n".join(unnamed))


main()

#!/usr/bin/env python3
"""Fails if a file in framework/ includes a header from a higher tier, or if the command line
uses anything but the public API.

Between modules the compiler checks this, since each sees only the headers of those that it links.
"""

import re
import sys
from pathlib import Path

FRAMEWORK = Path(__file__).resolve().parent.parent / "framework"
COMMAND_LINE = FRAMEWORK.parent / "cli"
SOURCES = FRAMEWORK / "src"
HEADERS = FRAMEWORK / "include"

# The folders of src/, lowest first. Those of one tier may include each other: an op's rules are
# written in ops, loops and tapes, which are made of ops in turn.
TIERS = [
    ["core"],
    ["config", "graph"],
    ["ops", "transforms", "control", "sharding"],
    ["compiler"],
    ["runtime"],
    ["scopes", "profiling"],
]
TIER_OF = {folder: tier for tier, folders in enumerate(TIERS) for folder in folders}

# Headers that no source file is named after, and that are not the core's.
FOLDER_OF_HEADER = {
    "batches": "runtime",
    "function_call": "ops",
    "ops": "ops",
    "recompute": "control",
    "sharding": "sharding",
}


def folder_of(path: Path) -> str:
    """The folder of src/ that a file is in, or that defines what a shared header declares."""
    if path.is_relative_to(SOURCES):
        return path.relative_to(SOURCES).parts[0]
    if path.parent.name == "ops":
        return "ops"
    homes = [folder_of(source) for source in SOURCES.rglob(f"{path.stem}.cpp")]
    return FOLDER_OF_HEADER.get(path.stem) or min(homes, key=TIER_OF.__getitem__, default="core")


def upward_includes(path: Path) -> list[str]:
    """A message for each include of `path` that breaks the layering."""
    messages = []
    own = folder_of(path)
    for name in re.findall(r'^#include "(.+)"', path.read_text(), re.MULTILINE):
        if name.startswith("cornu/base/"):
            continue
        header = (HEADERS if name.startswith("cornu/") else SOURCES) / name
        if not header.exists():
            messages.append(f"{path}: {name} is in neither framework/ nor base/")
        elif TIER_OF[folder_of(header)] > TIER_OF[own]:
            messages.append(f"{path}: {own} may not include {name}, which is {folder_of(header)}'s")
    return messages


def private_uses(path: Path) -> list[str]:
    """A message for each private header or name in a file of the command line."""
    found = re.findall(r"cornu/\w+/(?:internal|support)/\S+|\bdetail::\w+", path.read_text())
    return [f"{path}: {name} is not public" for name in found]


def sources_in(folder: Path) -> list[Path]:
    return sorted([*folder.rglob("*.h"), *folder.rglob("*.cpp")])


def main() -> int:
    messages = [message for path in sources_in(FRAMEWORK) for message in upward_includes(path)]
    messages += [message for path in sources_in(COMMAND_LINE) for message in private_uses(path)]
    for message in messages:
        print(message, file=sys.stderr)
    return 1 if messages else 0


if __name__ == "__main__":
    sys.exit(main())

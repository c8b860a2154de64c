#!/usr/bin/python3
"""Checks that each source file includes what it uses of the project, which a unity build hides.

Usage: tests/compiles_alone.py BUILD_DIR [FILE...]
With no files it checks them all, which takes several minutes.
"""

import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

CLANG = ["clang++-19", "-std=c++20", "-w"]
# Parsed once, since they would take most of the time.
HEADERS = "algorithm chrono cmath filesystem functional map memory optional ranges set span unordered_map variant"


def sources(build, chosen):
    """Each file of a folder's unit, with the unit's include paths and definitions."""
    for unit in json.loads((build / "compile_commands.json").read_text()):
        if "/Unity/" in unit["file"] and "/tests/" not in unit["file"]:
            words = shlex.split(unit["command"].replace("-isystem ", "-isystem"))
            flags = [
                word for word in words if word.startswith(("-I", "-D", "-isystem"))
            ]
            for file in re.findall(r'#include "(.+)"', Path(unit["file"]).read_text()):
                if not chosen or Path(file).resolve() in chosen:
                    yield [*flags, file]


def main():
    build = Path(sys.argv[1]).resolve()
    chosen = {Path(file).resolve() for file in sys.argv[2:]}
    header, compiled = build / "standard.h", build / "standard.pch"
    header.write_text("".join(f"#include <{name}>\n" for name in HEADERS.split()))
    subprocess.run(
        [
            *CLANG,
            "-fpch-instantiate-templates",
            "-x",
            "c++-header",
            header,
            "-o",
            compiled,
        ],
        check=True,
    )
    commands = [
        [*CLANG, "-fsyntax-only", "-include-pch", compiled, *source]
        for source in sources(build, chosen)
    ]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        statuses = list(
            pool.map(lambda command: subprocess.call(command, cwd=build), commands)
        )
    sys.exit(any(statuses) or not (statuses or chosen))


if __name__ == "__main__":
    main()

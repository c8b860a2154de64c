#!/usr/bin/env python3
"""Chooses the measurements that ship with Rackcast from a folder of the full tables."""

import argparse
import csv
import math
import random
from collections import defaultdict
from pathlib import Path

Row = dict[str, str]

# For each table, its name in sources.csv and the share of its graded rows to keep.
TABLES = {
    "gemm": ("kernels", 0.15),
    "attention": ("kernels", 0.25),
    "memory": ("kernels", 0.25),
    "collectives": ("collectives", 0.25),
    "expert_dispatch": ("expert_dispatch", 0.5),
    "training": ("training", 0.5),
    "training_current": ("training_current", 0.15),
    "serving": ("serving", 0.5),
    "serving_latency": ("serving_latency", 0.12),
}
FEWEST_ROWS = 4  # of each source and GPU
PERMISSIVE = ("Apache-2.0", "MIT", "BSD-", "UPL-1.0")
DROPPED_COLUMNS = {"case", "run", "derived", "notes", "graded", "ungraded_because"}
# These throughputs come from a copy whose licence is not known.
UNLICENSED_COLUMNS = {"serving_latency": {"output_tokens_per_s"}}
CREDIT_COLUMNS = ["tables", "source", "url", "commit_or_date", "licence", "credit"]


def read(path: Path) -> list[Row]:
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def write(path: Path, columns: list[str], rows: list[Row]) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(
            file, columns, extrasaction="ignore", lineterminator="\n"
        )
        writer.writeheader()
        writer.writerows(rows)


def sample(rows: list[Row], share: float) -> list[Row]:
    """The same share of each source and GPU, drawn without regard to how well a row is predicted."""
    strata: dict[tuple[str, str], list[int]] = defaultdict(list)
    for index, row in enumerate(rows):
        strata[row["source"], row["gpu"]].append(index)
    chosen: list[int] = []
    for indices in strata.values():
        count = min(len(indices), max(FEWEST_ROWS, math.ceil(share * len(indices))))
        chosen += random.Random(1).sample(indices, count)
    return [rows[index] for index in sorted(chosen)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "folder", type=Path, help="holds the full tables and their sources.csv"
    )
    folder = parser.parse_args().folder
    output = Path(__file__).parent / "measurements"
    sources = {
        (row["tables"], row["source"]): row
        for row in read(folder / "sources.csv")
        if row["licence"].startswith(PERMISSIVE)
    }
    used = set()
    for table, (family, share) in TABLES.items():
        rows = read(folder / f"{table}.csv")
        kept = sample(
            [
                r
                for r in rows
                if r["graded"] == "1" and (family, r["source"]) in sources
            ],
            share,
        )
        dropped = DROPPED_COLUMNS | UNLICENSED_COLUMNS.get(table, set())
        write(
            output / f"{table}.csv",
            [column for column in rows[0] if column not in dropped],
            kept,
        )
        used |= {(family, row["source"]) for row in kept}
    write(
        output / "sources.csv",
        CREDIT_COLUMNS,
        [row for key, row in sources.items() if key in used],
    )


if __name__ == "__main__":
    main()

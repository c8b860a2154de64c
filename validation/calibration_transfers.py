#!/usr/bin/env python3
"""Calibrates on part of each machine's collectives, and scores the profile on the rest."""

import argparse
import csv
import json
import statistics
import subprocess
import tempfile
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

Row = dict[str, str]

MIB = 2**20
# The rows that each calibration is given.
PARTS: dict[str, Callable[[Row], bool]] = {
    "all_reduce": lambda row: row["op"] == "all_reduce",
    "all_gather": lambda row: row["op"] == "all_gather",
    "under 64 MiB": lambda row: int(row["bytes"]) < 64 * MIB,
    "64 MiB and up": lambda row: int(row["bytes"]) >= 64 * MIB,
}
FEWEST_ROWS = 4
NOTICEABLE = 0.001  # a change in mean error


def write(path: Path, rows: list[Row]) -> str:
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return str(path)


def mean_error(program: str, table: str, *options: str) -> float:
    output = subprocess.run(
        [program, "validate", table, "--json", *options],
        check=True,
        capture_output=True,
    )
    return float(json.loads(output.stdout)["scores"][0]["graded"]["mean_error"])


def transfer(program: str, given: list[Row], rest: list[Row]) -> tuple[float, float]:
    """The mean error on `rest`, before and after calibrating on `given`."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        profile = str(folder / "site.yaml")
        command = [
            program,
            "calibrate",
            write(folder / "given.csv", given),
            "-o",
            profile,
        ]
        subprocess.run(command, check=True, capture_output=True)
        table = write(folder / "rest.csv", rest)
        return mean_error(program, table), mean_error(
            program, table, "--profile", profile
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="the rackcast program")
    parser.add_argument("table", type=Path, help="a table of collectives")
    parser.add_argument(
        "machines", nargs="*", help="only these, as in alcf/a100-sxm4-40gb/2x8"
    )
    arguments = parser.parse_args()

    machines: dict[str, list[Row]] = defaultdict(list)
    with arguments.table.open(newline="") as file:
        for row in csv.DictReader(file):
            machine = (
                f"{row['source']}/{row['gpu']}/{row['nodes']}x{row['gpus_per_node']}"
            )
            if row.get("graded", "1") == "1" and machine in (
                arguments.machines or [machine]
            ):
                machines[machine].append(row)

    results = []
    for machine, rows in machines.items():
        for part, is_given in PARTS.items():
            given = [row for row in rows if is_given(row)]
            rest = [row for row in rows if not is_given(row)]
            if min(len(given), len(rest)) >= FEWEST_ROWS:
                before, after = transfer(arguments.program, given, rest)
                results.append((before, after))
                print(
                    f"{machine:40} from {part:14} {before:6.1%} to {after:6.1%}",
                    flush=True,
                )
    if not results:
        parser.error("no machine has enough rows")
    changes = [after - before for before, after in results]
    befores, afters = zip(*results, strict=True)
    print(
        f"{len(changes)} transfers: {sum(change > NOTICEABLE for change in changes)} worse, "
        f"{sum(change < -NOTICEABLE for change in changes)} better, the worst by {100 * max(changes):+.1f} points; "
        f"mean error {statistics.mean(befores):.1%} before, {statistics.mean(afters):.1%} after"
    )


if __name__ == "__main__":
    main()

#!/usr/bin/env python3
"""Refits the collective model from its priors without each source in turn, and predicts that source's rows.

The output folder gets a profile SOURCE.yaml from each fit, and predictions.csv.
"""

import argparse
import bisect
import csv
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path

Row = dict[str, str]

PROGRAM = Path(__file__).resolve().parent.parent / "build" / "rackcast"
BANDS = ("under 1 MiB", "1 to 64 MiB", "64 MiB and up")
BAND_LIMITS = (2**20, 2**26)


def read(path: Path) -> list[Row]:
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def rackcast(*arguments: str | Path) -> None:
    subprocess.run([PROGRAM, *arguments], check=True, stdout=subprocess.DEVNULL)


def fit_without(
    source: str, tables: Sequence[Path], rounds: int, profile: Path
) -> None:
    with tempfile.TemporaryDirectory() as folder:
        rackcast(
            "fit",
            *tables,
            "--where",
            f"source!={source}",
            "--from-scratch",
            "--rounds",
            str(rounds),
            "-o",
            folder,
        )
        sections = (
            path.read_text(encoding="utf-8") for path in sorted(Path(folder).iterdir())
        )
        profile.write_text("".join(sections), encoding="utf-8")


def predictions(tables: Sequence[Path], *options: str | Path) -> list[Row]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "predictions.csv"
        rackcast("validate", *tables, *options, "--predictions", path)
        return read(path)


def errors_by_band(rows: Iterable[Row]) -> dict[str, list[float]]:
    """The signed errors of the graded rows."""
    errors: dict[str, list[float]] = {band: [] for band in BANDS}
    for row in rows:
        if row["graded"] == "1":
            band = BANDS[bisect.bisect_right(BAND_LIMITS, float(row["bytes"]))]
            errors[band].append(float(row["predicted"]) / float(row["time_us"]) - 1)
    return errors


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "tables",
        nargs="+",
        type=Path,
        help="tables of collectives, with the columns source and graded",
    )
    parser.add_argument("-o", "--output", type=Path, required=True, help="a folder")
    parser.add_argument("--rounds", type=int, default=2)
    arguments = parser.parse_args()
    arguments.output.mkdir(exist_ok=True)
    sources = sorted(
        {
            row["source"]
            for table in arguments.tables
            for row in read(table)
            if row["graded"] == "1"
        }
    )
    # The catalog has seen no row of the other sources.
    rows = [
        row for row in predictions(arguments.tables) if row["source"] not in sources
    ]
    for source in sources:
        print(f"without {source}", file=sys.stderr)
        profile = arguments.output / f"{source}.yaml"
        fit_without(source, arguments.tables, arguments.rounds, profile)
        rows += predictions(
            arguments.tables, "--where", f"source={source}", "--profile", profile
        )
    with (arguments.output / "predictions.csv").open(
        "w", newline="", encoding="utf-8"
    ) as file:
        writer = csv.DictWriter(
            file, list(dict.fromkeys(column for row in rows for column in row))
        )
        writer.writeheader()
        writer.writerows(rows)
    for band, errors in errors_by_band(rows).items():
        if errors:
            print(
                f"{band}: {statistics.fmean(map(abs, errors)):.1%} on {len(errors):,} rows"
            )


if __name__ == "__main__":
    main()

#!/usr/bin/env python3
"""Measures how often `rackcast validate --tolerance` fails a published run, as it is and when slowed.

Each run of the tables is judged alone, from a file of its own. The slowed copy takes longer from 64 MiB up.
"""

import argparse
import csv
import json
import os
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

Row = dict[str, str]

LARGE_BYTES = 2**26
EXIT_BAD_INPUT = 2
EXIT_OUTSIDE_TOLERANCE = 4


class Outcome(NamedTuple):
    verdict: str
    """One of passed, failed, and not judged."""
    reason: str = ""


class Judge(NamedTuple):
    program: Path
    tolerance: str
    profiles: Path | None

    def outcome_of(self, rows: Sequence[Row]) -> Outcome:
        with tempfile.TemporaryDirectory() as folder:
            table = Path(folder) / "run.csv"
            with table.open("w", newline="", encoding="utf-8") as file:
                writer = csv.DictWriter(file, rows[0].keys())
                writer.writeheader()
                writer.writerows(rows)
            command = [
                str(self.program),
                "validate",
                str(table),
                "--tolerance",
                self.tolerance,
                "--json",
            ]
            if (
                self.profiles
                and (profile := self.profiles / f"{rows[0]['source']}.yaml").exists()
            ):
                command += ["--profile", str(profile)]
            done = subprocess.run(command, capture_output=True, text=True, check=False)
        if done.returncode == 0:
            return Outcome("passed")
        if done.returncode == EXIT_OUTSIDE_TOLERANCE:
            return Outcome(
                "failed",
                json.loads(done.stdout)["acceptance"]["failures"][0]["message"],
            )
        if done.returncode == EXIT_BAD_INPUT:
            return Outcome("not judged", done.stderr.strip().splitlines()[0])
        raise RuntimeError(
            f"{rows[0]['run']}: rackcast exited with status {done.returncode}: {done.stderr}"
        )


def read_runs(tables: Iterable[Path]) -> dict[str, list[Row]]:
    runs: dict[str, list[Row]] = defaultdict(list)
    for table in tables:
        with table.open(newline="", encoding="utf-8") as file:
            for row in csv.DictReader(file):
                runs[row["run"]].append(row)
    return runs


def has_graded_rows(rows: Iterable[Row]) -> bool:
    return any(row.get("graded") != "0" for row in rows)


def without_grades(rows: Iterable[Row]) -> list[Row]:
    """As an operator has them, who does not know which rows to distrust."""
    return [
        {
            key: cell
            for key, cell in row.items()
            if key not in ("graded", "ungraded_because")
        }
        for row in rows
    ]


def slowed(rows: Iterable[Row], factor: float) -> list[Row]:
    return [
        row | {"time_us": repr(float(row["time_us"]) * factor)}
        if float(row["bytes"]) >= LARGE_BYTES
        else row
        for row in rows
    ]


def report(
    title: str, outcomes: dict[str, Outcome], wanted: str, verbose: bool
) -> None:
    counts = Counter(outcome.verdict for outcome in outcomes.values())
    share = counts["failed"] / max(len(outcomes), 1)
    print(
        f"{title}: {counts['failed']} of {len(outcomes)} fail ({share:.1%}); {counts['not judged']} not judged"
    )
    for run, outcome in outcomes.items():
        if verbose and outcome.verdict != wanted:
            print(
                f"    {run} {outcome.verdict}  {outcome.reason.removeprefix(run)[:200]}"
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rackcast", type=Path, help="the program")
    parser.add_argument(
        "tables",
        nargs="+",
        type=Path,
        help="tables of collectives, with the columns run and source",
    )
    parser.add_argument(
        "--profiles",
        type=Path,
        help="a folder with SOURCE.yaml, from a fit that left SOURCE out",
    )
    parser.add_argument("--tolerance", default="15%")
    parser.add_argument("--slowdown", type=float, default=1.5)
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument(
        "--verbose",
        action="store_true",
        help="list each run that gets the wrong verdict",
    )
    arguments = parser.parse_args()
    if arguments.profiles and not arguments.profiles.is_dir():
        parser.error(f"{arguments.profiles}: this is not a folder")
    runs = read_runs(arguments.tables)
    graded = {run: rows for run, rows in runs.items() if has_graded_rows(rows)}
    if arguments.profiles:
        for source in sorted({rows[0]["source"] for rows in graded.values()}):
            if not (arguments.profiles / f"{source}.yaml").exists():
                print(
                    f"{source} has no profile, and is judged with the catalog",
                    file=sys.stderr,
                )
    judge = Judge(arguments.rackcast.resolve(), arguments.tolerance, arguments.profiles)
    everything = {run: without_grades(rows) for run, rows in runs.items()}
    with ThreadPoolExecutor(arguments.jobs) as pool:
        for title, chosen in (
            ("Graded runs", graded),
            ("All runs, with every row", everything),
        ):
            healthy = dict(
                zip(chosen, pool.map(judge.outcome_of, chosen.values()), strict=True)
            )
            report(f"{title}, as published", healthy, "passed", arguments.verbose)
            copies = [slowed(rows, arguments.slowdown) for rows in chosen.values()]
            sick = dict(zip(chosen, pool.map(judge.outcome_of, copies), strict=True))
            report(
                f"{title}, slowed {arguments.slowdown:g} times",
                sick,
                "failed",
                arguments.verbose,
            )


if __name__ == "__main__":
    main()

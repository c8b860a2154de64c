#!/usr/bin/env python3
"""Plants one defect in each of many seeded clusters, and counts how often `rackcast validate` names it."""

import argparse
import json
import math
import random
import shutil
import subprocess
import sys
from bisect import bisect_right
from concurrent.futures import ThreadPoolExecutor
from dataclasses import astuple, dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from faulty_cluster import DEFECTS, MIB, Cluster, Sweep, draw_cluster, simulate
from measure import SOURCE, BenchError
from measured_files import host_name, write_measurements

TOLERANCE = 0.15
NOISE = 0.05
MODEL_ERRORS = (0.05, 0.15)
VARIANTS = {
    "exact": "with 5% noise",
    "biased": "with 5% noise and a model error of 10%",
}


@dataclass(frozen=True)
class Score:
    """Of one cluster, with its defect and without."""

    found: bool
    right_part: bool
    right_cause: bool
    sole_cause: bool
    one_finding: bool
    false_alarm: bool


def right_parts(cluster: Cluster) -> set[str]:
    host = host_name(cluster.host)
    # A NIC that two GPUs share goes by the first of their rails.
    rail = cluster.nic * cluster.node.gpus // cluster.node.nics
    return {
        "slow_nic": {f"{host} rail {rail}"},
        "slow_rail": {f"rail {rail} of every host"},
        # Its GPU uses a neighbour's NIC at full rate, so no timing shows which one is missing.
        "missing_nic": {host, f"{host} rail {rail}"},
        "gpudirect_off": {host},
        "gpudirect_off_everywhere": {"every host"},
        "no_adaptive_routing": {"the fabric"},
    }.get(cluster.defect, {f"{host} GPU {cluster.gpu}"})


def right_cause(cluster: Cluster) -> str:
    return cluster.defect.removesuffix("_everywhere").replace("slow_rail", "slow_nic")


def disturb(sweeps: list[Sweep], seed: str, is_biased: bool) -> list[Sweep]:
    """Each time gets its own noise. A bias is common to all runs of one scope, operation and band."""
    dice = random.Random(seed)

    def factor(sweep: Sweep, size: int, seconds: float) -> float:
        if sweep.scope == "gpu":
            band = bisect_right((100e-6, 1e-3), seconds)
        else:
            band = bisect_right((MIB, 64 * MIB), size)
        site = random.Random(f"{seed} {sweep.scope} {sweep.operation} {band}")
        bias = (1 + site.uniform(*MODEL_ERRORS)) ** site.choice((-1, 1))
        return math.exp(dice.gauss(0, NOISE)) * (bias if is_biased else 1)

    return [
        replace(
            sweep,
            seconds=[
                seconds * factor(sweep, size, seconds)
                for size, seconds in zip(sweep.sizes, sweep.seconds, strict=True)
            ],
        )
        for sweep in sweeps
    ]


def findings_in(
    rackcast: Path, folder: Path, cluster: Cluster, sweeps: list[Sweep]
) -> Any:
    runs = folder / "runs"
    shutil.rmtree(runs, ignore_errors=True)
    runs.mkdir(parents=True)
    write_measurements(runs, cluster, sweeps)
    site = folder / "cluster.yaml"
    site.write_text(json.dumps(cluster.as_ordered()))
    command = [str(rackcast), "validate", str(runs), "--cluster", str(site)]
    command += ["--tolerance", f"{TOLERANCE:.0%}", "--json"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode not in (0, 4):
        raise BenchError(f"{cluster}: {done.stderr}")
    return json.loads(done.stdout)["acceptance"]["failures"]


def score(cluster: Cluster, findings: Any, false_alarms: Any) -> Score:
    placed = [each for each in findings if each["part"] in right_parts(cluster)]
    causes = [c["name"] for c in (placed or findings or [{}])[0].get("causes", [])]
    return Score(
        found=bool(findings),
        right_part=bool(placed),
        right_cause=causes[:1] == [right_cause(cluster)],
        sole_cause=causes == [right_cause(cluster)],
        one_finding=len(findings) == 1,
        false_alarm=bool(false_alarms),
    )


@dataclass(frozen=True)
class Trial:
    cluster: Cluster
    redraws: int
    scores: dict[str, Score]


def try_cluster(options: argparse.Namespace, seed: int, folder: Path) -> Trial:
    """A defect that slows no run past the tolerance is no fault, so another of its kind is drawn."""
    dice = random.Random(seed)
    folder.mkdir(parents=True, exist_ok=True)
    scenario = folder / "scenario.yaml"
    redraws = 0
    while True:
        cluster = draw_cluster(dice, DEFECTS[seed % len(DEFECTS)], options.most_hosts)
        healthy = simulate(options.rackcast, replace(cluster, defect=""), scenario)
        faulty = simulate(options.rackcast, cluster, scenario)
        if any(
            bad.seconds[-1] > good.seconds[-1] * (1 + TOLERANCE)
            for good, bad in zip(healthy, faulty, strict=True)
        ):
            break
        redraws += 1
    scores = {}
    for variant in options.variant or VARIANTS:
        findings, alarms = (
            findings_in(
                options.rackcast,
                folder / f"{variant}-{state}",
                cluster,
                disturb(sweeps, f"{seed} {state}", variant == "biased"),
            )
            for state, sweeps in (("faulty", faulty), ("healthy", healthy))
        )
        scores[variant] = result = score(cluster, findings, alarms)
        if (
            not (result.right_part and result.sole_cause and result.one_finding)
            or alarms
        ):
            print(f"seed {seed}, {variant}: {cluster}", file=sys.stderr)
            for label, found in (("found", findings), ("false alarm", alarms)):
                for finding in found:
                    print(
                        f"  {label}: {finding['message'][:200]}\n    {finding['likely_cause']}",
                        file=sys.stderr,
                    )
    return Trial(cluster, redraws, scores)


def print_table(trials: list[Trial], variant: str) -> None:
    print(f"\n{len(trials)} clusters, {VARIANTS[variant]}:\n")
    print(
        "| Defect | Clusters | Fails | Right part | Right cause first | ... and alone | One finding | Fails without it |"
    )
    print("|---|" + "--:|" * 7)
    for defect in [*DEFECTS, "all"]:
        scores = [
            astuple(t.scores[variant])
            for t in trials
            if defect in (t.cluster.defect, "all")
        ]
        if scores:
            shares = " | ".join(
                f"{sum(c) / len(c):.1%}" for c in zip(*scores, strict=True)
            )
            print(f"| {defect} | {len(scores)} | {shares} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rackcast", type=Path, default=SOURCE / "build/rackcast")
    parser.add_argument("--clusters", type=int, default=200)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--most-hosts", type=int, default=16)
    parser.add_argument(
        "--variant", choices=VARIANTS, action="append", help="default: both"
    )
    parser.add_argument("--jobs", type=int, default=1, help="clusters at a time")
    parser.add_argument(
        "--keep", type=Path, help="a folder to leave the measurements in"
    )
    options = parser.parse_args()
    if options.clusters < 1 or options.jobs < 1 or options.most_hosts < 6:
        parser.error("give at least 1 cluster, 1 job and 6 hosts")
    if not options.rackcast.is_file():
        parser.error(f"{options.rackcast} does not exist; build it first")
    options.rackcast = options.rackcast.absolute()

    def try_seed(seed: int) -> Trial:
        with TemporaryDirectory() as scratch:
            return try_cluster(
                options, seed, (options.keep or Path(scratch)) / str(seed)
            )

    seeds = range(options.first_seed, options.first_seed + options.clusters)
    with ThreadPoolExecutor(options.jobs) as pool:
        trials = list(pool.map(try_seed, seeds))
    for variant in options.variant or VARIANTS:
        print_table(trials, variant)
    redraws = sum(trial.redraws for trial in trials)
    print(
        f"\n{redraws} other defects slowed no run by {TOLERANCE:.0%}, and were drawn again."
    )


if __name__ == "__main__":
    try:
        main()
    except BenchError as error:
        sys.exit(f"diagnosis: {error}")

#!/usr/bin/env python3
"""Prints the estimate by which Rackcast refuses a run beside the run's measured peak memory.

An estimate must stay below its peak, or a run that fits could be refused; this exits 1 if one does not. The figures
behind an estimate are in each job's footprint(), and in the files footprint.cpp of the topology and the network.
"""

import argparse
import re
import resource
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from measure import SOURCE, BenchError, measure

UNITS = {"kB": 1e3, "MB": 1e6, "GB": 1e9, "TB": 1e12}
# Enough to read a scenario, and less than any case's estimate.
PROBE_LIMIT = 8_000_000
KERNEL = "kernel: {gemm: {m: 64, n: 64, k: 64}}"
TOKENS = "input_tokens: 10, output_tokens: 2"
LLAMA = "model: llama3-70b, parallel: {tp: 8, pp: 4}"


@dataclass(frozen=True)
class Case:
    name: str
    nodes: int
    job: str = KERNEL
    network: str = "flow"
    node: str = "dgx-h100"
    fabric: str = ""
    more: str = ""
    flags: tuple[str, ...] = ()

    def scenario(self) -> str:
        cluster = f"node: {self.node}, nodes: {self.nodes}, fabric: {{{self.fabric}}}"
        return f"network: {self.network}\ncluster: {{{cluster}}}\njobs: [{{{self.job}}}]\n{self.more}\n"


CASES = [
    Case("links, 131,072 GPUs", 16384),
    Case("links, NVL72 in two planes", 18000, node="gb200-nvl72", fabric="planes: 2"),
    Case("training, 32,768 GPUs", 4096, f"train: {{{LLAMA}}}"),
    Case("training, ECMP", 2048, f"train: {{{LLAMA}}}", fabric="kind: roce"),
    Case("training, data-parallel", 4096, "train: {model: llama3-8b, seq_len: 1024}"),
    Case("all-reduce", 4096, "collective: {size: 1GB}"),
    Case("all-reduce in nodes", 4096, "collective: {size: 1GB, split: DIV 8}"),
    Case("copies", 4096, "copy: {size: 1GB, gpus: 32768}"),
    Case("permutations", 2048, "traffic: {pattern: permutation, size: 1MB, rounds: 8}"),
    Case(
        "all-to-all, --exact",
        32,
        "traffic: {pattern: all_to_all, size: 1MB}",
        flags=("--exact",),
    ),
    Case(
        "poisson flows",
        8,
        "traffic: {pattern: poisson, size: 100kB, load: 0.2, duration: 10ms}",
    ),
    Case("packet ports", 2048, network="packet"),
    Case("packet all-reduce", 256, "collective: {size: 1MB}", "packet"),
    Case(
        "packet all-to-all", 64, "collective: {op: all_to_all, size: 100kB}", "packet"
    ),
    Case("packet flows", 32, "traffic: {pattern: all_to_all, size: 1kB}", "packet"),
    Case(
        "requests",
        1,
        f"serve: {{model: llama3-8b, requests: {{count: 500000, rate: 1000, {TOKENS}}}}}",
    ),
    Case(
        "idle replicas",
        2048,
        f"serve: {{model: llama3-8b, replicas: 16384, requests: {{count: 1, {TOKENS}}}}}",
    ),
    Case(
        "busy replicas of 32",
        2048,
        f"serve: {{{LLAMA}, replicas: 512, requests: {{count: 4096, {TOKENS}}}}}",
    ),
    Case(
        "replay",
        2048,
        f"replay: {{trace: '{SOURCE}/scenarios/traces/ddp-rank0.json', ranks: 16384}}",
    ),
    Case(
        "queued jobs",
        64,
        more="scheduler: {arrivals: [{count: 300000, every: 10s, gpus: 1, duration: 1h}]}",
    ),
]
LARGE_CASES = [
    Case(
        "training, 131,072 GPUs, ECMP",
        16384,
        f"train: {{{LLAMA}}}",
        fabric="kind: roce",
    ),
    Case("training, 1,048,576 GPUs", 131072, f"train: {{{LLAMA}}}"),
]


def estimate_of(command: list[str]) -> float:
    """Reads it from the refusal under a small limit."""
    refusal = subprocess.run(
        command,
        capture_output=True,
        text=True,
        check=False,
        preexec_fn=lambda: resource.setrlimit(
            resource.RLIMIT_DATA, (PROBE_LIMIT, PROBE_LIMIT)
        ),
    )
    found = re.search(r"an estimated ([\d.]+) (\w+)", refusal.stderr)
    if not found:
        raise BenchError(f"there is no estimate in: {refusal.stderr}")
    return float(found[1]) * UNITS[found[2]]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", type=Path, default=SOURCE / "build/rackcast")
    parser.add_argument("--only", default="", help="a part of the cases' names")
    parser.add_argument("--large", action="store_true", help="add cases of gigabytes")
    arguments = parser.parse_args()
    too_high = False
    with tempfile.TemporaryDirectory() as folder:

        def command_for(case: Case) -> list[str]:
            file = Path(folder) / "case.yaml"
            file.write_text(case.scenario())
            return [str(arguments.program), "run", str(file), *case.flags]

        idle = measure(command_for(Case("idle", 1)), "").peak_bytes
        print(f"Peaks leave out the {idle / 1e6:.0f} MB that the smallest run takes.\n")
        print("| Case | Estimate | Peak | Share |\n|---|--:|--:|--:|")
        for case in CASES + (LARGE_CASES if arguments.large else []):
            if arguments.only in case.name:
                estimate = estimate_of(command_for(case))
                peak = measure(command_for(case), "").peak_bytes - idle
                too_high |= estimate > peak
                sizes = f"{estimate / 1e6:,.0f} MB | {peak / 1e6:,.0f} MB"
                print(f"| {case.name} | {sizes} | {estimate / peak:.0%} |", flush=True)
    return int(too_high)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except BenchError as error:
        sys.exit(f"memory: {error}")

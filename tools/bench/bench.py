#!/usr/bin/env python3
"""Measures Rackcast's speed and memory, beside SimGrid, ns-3 and another build, as Markdown."""

import argparse
import platform
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from measure import OTHER_BUILD_LIMIT_S, SCENARIOS, SOURCE, BenchError, Programs, Run


@dataclass(frozen=True)
class Row:
    work: str
    run: Run
    note: str = ""


Rows = Iterator[Row]


def gap(run: Run, reference_s: float) -> float:
    return abs(float(run.result["time_s"]) / reference_s - 1)


def times(run: Run, smaller: Run, what: str) -> str:
    note = f"{run.cpu_s / smaller.cpu_s:.1f} times {what}"
    if run.other and smaller.other:
        note += f" (other build: {run.other.cpu_s / smaller.other.cpu_s:.1f})"
    return note


def flows(programs: Programs) -> Rows:
    ours = programs.simulate("permutations")
    yield Row("10 chained permutations, 1,024 hosts", ours)
    if programs.has_peer("bench-simgrid", "libsimgrid-dev"):
        back_end = programs.simulate("permutations", "network=simgrid")
        listed = "".join(
            f"{f['from']} {f['to']} {f['bytes']}\n"
            for f in ours.result["jobs"][0]["flows"]
        )
        plain = programs.run_peer(
            "bench-simgrid", str(SCENARIOS / "permutations.yaml"), stdin=listed
        )
        for work, run, finish_s in (
            ("... with `network: simgrid`", back_end, back_end.result["time_s"]),
            ("... in plain SimGrid", plain, float(plain.output)),
        ):
            note = f"{run.cpu_s / ours.cpu_s:.0f} times as long; finish times differ by {gap(ours, finish_s):.4%}"
            yield Row(work, run, note)
    large = programs.simulate(
        "permutations", "cluster.nodes=8192", "cluster.fabric.switch_ports=32"
    )
    yield Row("10 chained permutations, 8,192 hosts", large)


def collectives(programs: Programs) -> Rows:
    yield Row("Ring all-reduce, 4,096 ranks", programs.simulate("ring"))
    yield Row("All-to-all, 4,096 ranks", programs.simulate("all-to-all"))
    # With one GPU a node, PXN gathers nothing, so there are eight times the routes.
    hosts = ("cluster.node={base: dgx-h100, gpus: 1, nics: 1}", "cluster.nodes=4096")
    yield Row("... on one-GPU nodes", programs.simulate("all-to-all", *hosts))


def llama_405b(programs: Programs, gpus: int, *settings: str) -> Run:
    # Three tiers of 64 ports end at 65,536 GPUs.
    ports = 64 if gpus <= 65536 else 128
    scale = (f"cluster.nodes={gpus // 8}", f"jobs.0.train.global_batch={gpus // 8}")
    return programs.simulate(
        "llama3-405b", *scale, f"cluster.fabric.switch_ports={ports}", *settings
    )


def training(programs: Programs) -> Rows:
    deepseek = programs.simulate("deepseek-v3")
    yield Row("DeepSeek-V3, 4,096 GPUs, uneven routing", deepseek)
    yield Row("Llama-3 70B, 1,024 GPUs", programs.simulate("llama3-70b"))
    small = llama_405b(programs, 16384)
    yield Row("Llama-3 405B, 16,384 GPUs", small)
    faults = "faults=[{gpu: 3, slowdown: 1.5}, {link: [leaf0, spine0], capacity: 0}]"
    yield Row(
        "... with a slow GPU and a dead link", llama_405b(programs, 16384, faults)
    )
    thin = llama_405b(programs, 16384, "cluster.fabric.oversubscription=8")
    yield Row("... oversubscribed 8 to 1, so that every replica runs", thin)
    large = llama_405b(programs, 131072)
    yield Row("Llama-3 405B, 131,072 GPUs", large, times(large, small, "16,384 GPUs"))
    for work, scenario in (
        ("Llama-3 70B, 1,048,576 GPUs", "million-gpus"),
        ("DeepSeek-V3, 16,384 GPUs, DeepEP and DualPipe", "deepseek-v3-dualpipe"),
    ):
        run = programs.simulate(scenario)
        yield Row(work, run, times(run, large, "the 405B on 131,072 GPUs"))


def hops_per_s(run: Run) -> float:
    return float(run.result["network"]["packet_hops"]) / run.cpu_s


def hop_rate(run: Run) -> str:
    return f"{hops_per_s(run) / 1e6:.1f} million hops/s"


def beside_exact(programs: Programs, scenario: str, work: str) -> Rows:
    quick = programs.simulate(scenario)
    yield Row(work, quick)
    exact = programs.simulate(scenario, exact=True)
    note = f"step times differ by {gap(quick, exact.result['time_s']):.2%}"
    yield Row("... with `--exact`", exact, note)


def packets(programs: Programs) -> Rows:
    yield from beside_exact(
        programs, "packet-training", "Llama-3 8B on packets, 64 GPUs"
    )
    yield Row(
        "Llama-3 70B on packets, 1,024 GPUs, ECMP",
        programs.simulate("packet-llama3-70b"),
    )
    yield from beside_exact(
        programs, "packet-llama3-70b-small", "... cut down to 64 GPUs"
    )
    yield Row(
        "All-reduce of 1 GiB on packets, 512 GPUs",
        programs.simulate("packet-all-reduce"),
    )

    small = programs.simulate("packet-permutation", exact=True)
    yield Row("Packet permutation, 128 hosts, `--exact`", small, hop_rate(small))
    scale = ("cluster.nodes=1024", "cluster.fabric.switch_ports=16")
    large = programs.simulate("packet-permutation", *scale, exact=True)
    yield Row("... at 1,024 hosts", large, hop_rate(large))
    if programs.has_peer("bench-ns3", "libns3-dev"):
        ns3 = programs.run_peer("bench-ns3")
        rate = int(ns3.output) / ns3.cpu_s
        note = f"{rate / 1e6:.2f} million hops/s; Rackcast has {hops_per_s(small) / rate:.1f} times that"
        if small.other:
            note += f" (other build: {hops_per_s(small.other) / rate:.1f})"
        yield Row("Bare forwarding in ns-3", ns3, note)


def studies(programs: Programs) -> Rows:
    plan = programs.run("plan", str(SCENARIOS / "plan-175b.yaml"), "--json")
    yield Row("Planning GPT-3 on 4,096 GPUs", plan)
    plan = programs.run("plan", str(SCENARIOS / "plan-open.yaml"), "--json")
    yield Row("Planning DeepSeek-V3 on four clusters of open size", plan)
    yield Row("100,000 jobs over a year, 16,384 GPUs", programs.simulate("job-queue"))
    serving = programs.simulate("serving-hour")
    yield Row("Serving 100 requests a second for an hour", serving)
    sweep = ("sweep", str(SCENARIOS / "llama3-70b.yaml"), "-o", "/dev/stdout")
    one, two = (
        programs.run(*sweep, "--vary", "seed=1..100", "--threads", threads)
        for threads in "12"
    )
    yield Row("A sweep of 100 points", one)
    note = f"{one.wall_s / two.wall_s:.2f} times as fast in elapsed time"
    yield Row("... on two threads", two, note)


def traces(programs: Programs) -> Rows:
    with tempfile.TemporaryDirectory() as folder:
        trace = Path(folder) / "trace.json"
        maker = Path(__file__).with_name("make_trace.py")
        subprocess.run([sys.executable, maker, trace, "--megabytes", "500"], check=True)
        yield Row(
            "Loading a 500 MB trace", programs.run("import", str(trace), "--json")
        )
        yield Row("... and replaying it", programs.run("run", str(trace), "--json"))


def many_jobs(programs: Programs, count: int) -> Run:
    job = "  - collective: {op: all_reduce, size: 1MB, ranks: 8}\n"
    with tempfile.NamedTemporaryFile("w", suffix=".yaml") as scenario:
        scenario.write(
            f"cluster: {{node: dgx-h100, nodes: {count}}}\njobs:\n{job * count}"
        )
        scenario.flush()
        return programs.run("run", scenario.name, "--json")


def growth(programs: Programs) -> Rows:
    runs = [
        programs.simulate(
            "uneven-all-to-all",
            f"cluster.nodes={ranks // 8}",
            f"jobs.0.traffic.ranks={ranks}",
        )
        for ranks in (32, 64, 128)
    ]
    for ranks, run, before in zip((64, 128), runs[1:], runs, strict=False):
        yield Row(
            f"Uneven all-to-all, {ranks} ranks",
            run,
            times(run, before, "a quarter of the flows"),
        )
    for kind in ("infiniband", "roce"):
        tenth, run = (
            programs.simulate(
                "uneven-incast", f"cluster.nodes={nodes}", f"cluster.fabric.kind={kind}"
            )
            for nodes in (128, 1280)
        )
        yield Row(
            f"Uneven incast, 10,240 ranks, {kind}",
            run,
            times(run, tenth, "a tenth of them"),
        )
    tenth, run = (
        programs.simulate(
            "least-loaded",
            f"cluster.nodes={replicas // 8}",
            f"jobs.0.serve.replicas={replicas}",
            f"jobs.0.serve.requests.count={10 * replicas}",
        )
        for replicas in (3200, 32000)
    )
    yield Row(
        "Least-loaded routing, 32,000 replicas",
        run,
        times(run, tenth, "a tenth of them"),
    )
    tenth, run = (many_jobs(programs, count) for count in (2000, 20000))
    yield Row("20,000 listed jobs", run, times(run, tenth, "a tenth of them"))
    for gpus in (1024 << doublings for doublings in range(8)):
        run = llama_405b(programs, gpus)
        note = f"{run.cpu_s / gpus * 1e6:.0f} us a GPU; {run.result['engine']['events']:,} events"
        yield Row(f"Llama-3 405B, {gpus:,} GPUs", run, note)


GROUPS: dict[str, Callable[[Programs], Rows]] = {
    group.__name__: group
    for group in (flows, collectives, training, packets, studies, traces, growth)
}
HEADING = "| Work | CPU time | Peak memory | Notes |\n|---|--:|--:|---|"
COMPARISON_HEADING = (
    "| Work | CPU time | Other build | Ratio | Peak memory | Other build | Ratio | Notes |\n"
    "|---|--:|--:|--:|--:|--:|--:|---|"
)


def cpu_time(run: Run) -> str:
    return f"{run.cpu_s:.3g} s"


def peak_memory(run: Run) -> str:
    return f"{run.peak_bytes / 1e6:,.0f} MB"


def line(row: Row, compared: bool) -> str:
    ours, other = row.run, row.run.other
    if not compared:
        cells = [cpu_time(ours), peak_memory(ours)]
    elif other is None:
        cells = [cpu_time(ours), "", "", peak_memory(ours), "", ""]
    else:
        cells = [cpu_time(ours), cpu_time(other), f"{ours.cpu_s / other.cpu_s:.2f}"]
        cells += [peak_memory(ours), peak_memory(other)]
        cells += [f"{ours.peak_bytes / other.peak_bytes:.2f}"]
    return f"| {' | '.join([row.work, *cells, row.note])} |"


def processor() -> str:
    named = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return named[1] if named else platform.machine()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--only", nargs="+", choices=GROUPS, default=GROUPS, help="the groups to run"
    )
    parser.add_argument(
        "--build", type=Path, default=SOURCE / "build", help="the build folder"
    )
    parser.add_argument(
        "--against",
        type=Path,
        metavar="PATH",
        help="another rackcast program, or its build folder: runs each case with both builds in turn, and prints "
        f"this build's figures over the other's, which has none where it fails or takes over {OTHER_BUILD_LIMIT_S} s",
    )
    parser.add_argument("--repeats", type=int, default=3, help="runs of each case")
    options = parser.parse_args()
    if not shutil.which("time"):
        raise BenchError("GNU time is missing; on Debian, apt install time")
    programs = Programs(options.build.resolve(), options.repeats, options.against)
    print(f"Measured on one core of: {processor()}.\n")
    print(COMPARISON_HEADING if options.against else HEADING)
    for name in options.only:
        for row in GROUPS[name](programs):
            print(line(row, bool(options.against)), flush=True)


if __name__ == "__main__":
    try:
        main()
    except BenchError as error:
        sys.exit(f"bench: {error}")

"""Writes simulated sweeps as nccl-tests and rackcast-capture would."""

import csv
from collections import defaultdict
from pathlib import Path

from faulty_cluster import Cluster, Sweep


def host_name(host: int) -> str:
    return f"node{host + 1:02}"


def nccl_tests_log(cluster: Cluster, sweep: Sweep) -> str:
    program = sweep.operation.replace("all_to_all", "alltoall") + "_perf"
    lines = [
        f"# Collective test starting: {program}",
        f"# nThread 1 nGpus 1 minBytes {sweep.sizes[0]} maxBytes {sweep.sizes[-1]} step: 2(factor)",
        "# Using devices",
    ]
    gpus = [(host, gpu) for host in sweep.hosts for gpu in range(cluster.node.gpus)]
    for rank, (host, gpu) in enumerate(gpus):
        lines.append(
            f"#  Rank {rank:2} Group  0 Pid {1000 + rank} on {host_name(host)} device {gpu:2}"
            f" [0000:{gpu + 1}0:00] {cluster.node.driver_name}"
        )
    lines.append("#  size count type redop root" + " time algbw busbw #wrong" * 2)
    reduces = sweep.operation == "all_reduce"
    bus_factor = (2 if reduces else 1) * (len(gpus) - 1) / len(gpus)
    for size, seconds in zip(sweep.sizes, sweep.seconds, strict=True):
        rate = size / seconds / 1e9
        half = f"{seconds * 1e6:9.2f} {rate:7.2f} {rate * bus_factor:7.2f} 0"
        count = size // 4 // (1 if reduces else len(gpus))
        lines.append(
            f"{size:12} {count:12} float {'sum' if reduces else 'none'} -1 {half} {half}"
        )
    lines += [
        "# Out of bounds values : 0 OK",
        f"# Collective test concluded: {program}",
    ]
    return "\n".join(lines) + "\n"


def capture_row(
    cluster: Cluster, sweep: Sweep, size: int
) -> tuple[str, dict[str, object]]:
    """Its table, and its cells but for the time."""
    host = host_name(sweep.hosts[0])
    row = {
        "source": "capture",
        "gpu": cluster.node.gpu,
        "host": host,
        "device": sweep.gpu,
    }
    if sweep.scope == "rail":
        return "rails", row | {
            "run": f"capture-{host}-2x1-rail{sweep.gpu}",
            "peer_host": host_name(sweep.hosts[1]),
            "rail": sweep.gpu,
            "gpus_per_node": 1,
            "nodes": 2,
            "ranks": 2,
            "op": sweep.operation,
            "bytes": size,
        }
    if sweep.operation == "gemm":
        return "gemm", row | {"dtype": "fp16", "m": size, "n": 8192, "k": 8192}
    return "memory", row | {"kernel": sweep.operation, "bytes_moved": size}


def write_measurements(folder: Path, cluster: Cluster, sweeps: list[Sweep]) -> None:
    tables = defaultdict(list)
    for sweep in sweeps:
        if sweep.gpu is None:
            name = f"{sweep.scope}-{host_name(sweep.hosts[0])}-{sweep.operation}.log"
            (folder / name).write_text(nccl_tests_log(cluster, sweep))
            continue
        for size, seconds in zip(sweep.sizes, sweep.seconds, strict=True):
            table, row = capture_row(cluster, sweep, size)
            tables[table].append(row | {"time_us": f"{seconds * 1e6:.3f}"})
    for table, rows in tables.items():
        with (folder / f"{table}.csv").open("w", newline="") as file:
            writer = csv.DictWriter(file, rows[0].keys())
            writer.writeheader()
            writer.writerows(rows)

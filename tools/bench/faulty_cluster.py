"""Draws a cluster with one defect, and simulates the measurements that docs/diagnosis.md asks for."""

import json
import math
import random
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from measure import BenchError

MIB = 1 << 20
SWEEP = [MIB << step for step in range(13)]
RAIL_SIZES = [4096, 256 * MIB]
COPY_SIZES = [MIB // 16 * 4**step for step in range(7)]
GEMM_SIZES = [4096, 5120, 6144, 7168, 8192, 10240, 12288, 16384]
STREAM_SIZES = [256 * MIB << step for step in range(4)]


@dataclass(frozen=True)
class NodeType:
    name: str
    gpu: str
    driver_name: str
    gpus: int = 8
    nics: int = 8
    has_nvlink: bool = True


NODE_TYPES = [
    NodeType("dgx-1", "v100-sxm2", "Tesla V100-SXM2-32GB", nics=4),
    NodeType("dgx-a100", "a100-sxm4-80gb", "NVIDIA A100-SXM4-80GB"),
    NodeType("dgx-h100", "h100-sxm5", "NVIDIA H100 80GB HBM3"),
    NodeType("dgx-h200", "h200-sxm", "NVIDIA H200"),
    NodeType("dgx-b200", "b200", "NVIDIA B200"),
    NodeType("dgx-b300", "b300", "NVIDIA B300 SXM6 AC"),
    NodeType("pcie-l40s", "l40s", "NVIDIA L40S", nics=2, has_nvlink=False),
]

# Small switches, so that a few hosts span several leaves.
TREE = {"topology": "fat-tree", "switch_ports": 32, "routing": "adaptive"}
FABRICS: list[dict[str, Any]] = [
    {"kind": "infiniband"},
    {"kind": "roce"},
    {"kind": "infiniband", **TREE},
    {"kind": "roce", **TREE},
]

DEFECTS = [
    "slow_nic",
    "slow_rail",
    "missing_nic",
    "gpudirect_off",
    "gpudirect_off_everywhere",
    "narrow_pcie",
    "slow_nvlink",
    "slow_gpu",
    "no_adaptive_routing",
]


@dataclass(frozen=True)
class Cluster:
    node: NodeType
    hosts: int
    fabric: dict[str, Any]
    seed: int
    defect: str = ""
    host: int = 0
    gpu: int = 0
    capacity: float = 1

    @property
    def nic(self) -> int:
        return self.gpu * self.node.nics // self.node.gpus

    def as_ordered(self) -> dict[str, Any]:
        """What the operator believes it to be."""
        return {"node": self.node.name, "nodes": self.hosts, "fabric": self.fabric}

    def as_built(self) -> dict[str, Any]:
        """A scenario without jobs."""
        cluster = self.as_ordered()
        scenario: dict[str, Any] = {"seed": self.seed, "cluster": cluster}
        link = {"hosts": self.host, "capacity": self.capacity}
        match self.defect:
            case "slow_nic":
                cluster["defects"] = [link | {"nic": self.nic}]
            case "slow_rail":
                everywhere = f"[0-{self.hosts - 1}]"
                cluster["defects"] = [link | {"hosts": everywhere, "nic": self.nic}]
            case "missing_nic":
                cluster["defects"] = [link | {"nic": self.nic, "capacity": 0}]
            case "narrow_pcie":
                cluster["defects"] = [link | {"slot": self.gpu}]
            case "slow_nvlink":
                cluster["defects"] = [link | {"nvlink": self.gpu}]
            case "slow_gpu":
                gpu = self.host * self.node.gpus + self.gpu
                scenario["faults"] = [{"gpu": gpu, "slowdown": 1 / self.capacity}]
            case "gpudirect_off" | "gpudirect_off_everywhere":
                cluster["node"] = {"base": self.node.name, "gpudirect_rdma": False}
            case "no_adaptive_routing":
                pinned = "ecmp" if self.fabric["kind"] == "roce" else "static"
                cluster["fabric"] = self.fabric | {"routing": pinned}
        return scenario


def draw_cluster(dice: random.Random, defect: str, most_hosts: int) -> Cluster:
    nodes = [n for n in NODE_TYPES if n.has_nvlink or defect != "slow_nvlink"]
    fabrics = [f for f in FABRICS if "routing" in f or defect != "no_adaptive_routing"]
    node = dice.choice(nodes)
    hosts = dice.randint(3, most_hosts)
    least, most = (0.4, 0.8) if defect == "slow_gpu" else (0.15, 0.75)
    return Cluster(
        node,
        hosts,
        dice.choice(fabrics),
        seed=dice.randrange(2, 1 << 30),
        defect=defect,
        host=dice.randrange(hosts),
        gpu=dice.randrange(node.gpus),
        capacity=math.exp(dice.uniform(math.log(least), math.log(most))),
    )


@dataclass(frozen=True)
class Sweep:
    """One operation at several sizes. `scope` is host, pair, all, rail or gpu."""

    scope: str
    operation: str
    hosts: tuple[int, ...]
    sizes: list[int]
    gpu: int | None = None
    seconds: list[float] = field(default_factory=list)


def run_in_turn(
    rackcast: Path, scenario: dict[str, Any], jobs: list[dict[str, Any]], file: Path
) -> Any:
    """The jobs' results. Each starts long after the one before it has ended."""
    timed = [job | {"start": f"{100 * turn}s"} for turn, job in enumerate(jobs)]
    file.write_text(json.dumps(scenario | {"jobs": timed}))
    command = [str(rackcast), "run", str(file), "--json"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    file.unlink()
    if done.returncode != 0:
        raise BenchError(f"{scenario}: {done.stderr}")
    return json.loads(done.stdout)["jobs"]


def collective_sweeps(cluster: Cluster) -> Iterator[Sweep]:
    for host in range(cluster.hosts):
        pair = (host, (host + 1) % cluster.hosts)
        for operation in ("all_reduce", "all_to_all"):
            yield Sweep("host", operation, (host,), SWEEP)
        for operation in ("all_gather", "all_to_all"):
            yield Sweep("pair", operation, pair, SWEEP)
        for rail in range(cluster.node.gpus):
            yield Sweep("rail", "send_recv", pair, RAIL_SIZES, rail)
    for operation in ("all_reduce", "all_gather", "all_to_all"):
        yield Sweep("all", operation, tuple(range(cluster.hosts)), SWEEP)


def time_collectives(
    rackcast: Path, cluster: Cluster, sweeps: list[Sweep], file: Path
) -> list[Sweep]:
    jobs = []
    for sweep in sweeps:
        places = range(cluster.node.gpus) if sweep.gpu is None else [sweep.gpu]
        gpus = [h * cluster.node.gpus + place for h in sweep.hosts for place in places]
        call = {"op": sweep.operation, "size": [f"{size}B" for size in sweep.sizes]}
        jobs.append({"placement": {"gpus": gpus}, "collective": call})
    results = run_in_turn(rackcast, cluster.as_built(), jobs, file)
    return [
        replace(sweep, seconds=[size["time_s"] for size in result["sizes"]])
        for sweep, result in zip(sweeps, results, strict=True)
    ]


def kernel_of(operation: str, size: int) -> dict[str, Any]:
    if operation == "gemm":
        return {
            "gemm": {"m": size, "n": 8192, "k": 8192, "sustained": True},
            "precision": "fp16",
        }
    if operation == "copy":
        return {"memory": {"size": f"{size}B", "warm_cache": True}}
    peer = "gpu" if operation == "p2p" else "host"
    return {"copy": {"size": f"{size}B", "peer": peer}}


KERNELS = {
    "gemm": GEMM_SIZES,
    "copy": STREAM_SIZES,
    "h2d_pinned": COPY_SIZES,
    "p2p": COPY_SIZES,
}


def time_kernels(rackcast: Path, cluster: Cluster, file: Path) -> Iterator[Sweep]:
    """A capture copies from each GPU to the next, and a scenario from GPU 0 to GPU 1. So every GPU is
    simulated as GPU 0, with the defect on it, on its peer or nowhere."""

    def times_with(placed: Cluster) -> dict[str, list[float]]:
        jobs = [
            {"placement": {"gpus": [0]}, "kernel": kernel_of(operation, size)}
            for operation, sizes in KERNELS.items()
            for size in sizes
        ]
        results = iter(run_in_turn(rackcast, placed.as_built(), jobs, file))
        return {
            operation: [next(results)["time_s"] for _ in sizes]
            for operation, sizes in KERNELS.items()
        }

    alone = replace(cluster, hosts=1, host=0)
    healthy = times_with(replace(alone, defect=""))
    affected = {}
    if cluster.defect in ("narrow_pcie", "slow_nvlink", "slow_gpu"):
        for offset in (0, 1):
            gpu = (cluster.gpu - offset) % cluster.node.gpus
            affected[cluster.host, gpu] = times_with(replace(alone, gpu=offset))
    for host in range(cluster.hosts):
        for gpu in range(cluster.node.gpus):
            for operation, times in affected.get((host, gpu), healthy).items():
                yield Sweep("gpu", operation, (host,), KERNELS[operation], gpu, times)


def simulate(rackcast: Path, cluster: Cluster, file: Path) -> list[Sweep]:
    """Without noise. `file` is for scenarios."""
    sweeps = list(collective_sweeps(cluster))
    if cluster.defect == "gpudirect_off":
        # A scenario can turn it off only on all nodes, which times a collective as one such node does.
        healthy = replace(cluster, defect="")
        timed = time_collectives(rackcast, healthy, sweeps, file)
        slowed = time_collectives(rackcast, cluster, sweeps, file)
        timed = [
            with_host if cluster.host in with_host.hosts else without
            for without, with_host in zip(timed, slowed, strict=True)
        ]
    else:
        timed = time_collectives(rackcast, cluster, sweeps, file)
    return timed + list(time_kernels(rackcast, cluster, file))

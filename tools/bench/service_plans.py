#!/usr/bin/env python3
"""Plans several services, and runs each winner over ten times the duration, with other seeds."""

import argparse
import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from measure import SOURCE, BenchError, measure

LONG_PROMPTS = {"min": 500, "max": 8000}
SHORT = {"min": 50, "max": 400}


def service(node: str, rate: float, seconds: float, **keys: Any) -> dict[str, Any]:
    keys["requests"] = {"rate": rate, "duration": f"{seconds}s"} | keys.get(
        "requests", {}
    )
    return {"cluster": {"node": node}, "jobs": [{"serve": keys}]}


SERVICES = {
    "dense": service(
        "dgx-h200",
        100,
        120,
        model="llama3-70b",
        precision="fp8",
        requests={
            "input_tokens": LONG_PROMPTS,
            "output_tokens": {"min": 100, "max": 900},
        },
        target={"first_token": "2s", "per_token": "30ms"},
    ),
    "experts": service(
        "gb200-nvl72",
        100,
        120,
        model="deepseek-v3",
        precision="fp4",
        requests={
            "input_tokens": LONG_PROMPTS,
            "output_tokens": {"min": 100, "max": 1900},
        },
        target={"first_token": "2s", "per_token": "30ms"},
    ),
    "small": service(
        "dgx-h100",
        400,
        30,
        model="llama3-8b",
        engine="vllm",
        requests={"input_tokens": {"min": 100, "max": 2000}, "output_tokens": SHORT},
        target={"first_token": "300ms", "per_token": "20ms"},
    ),
    "loose": service(
        "dgx-a100",
        60,
        120,
        model="mixtral-8x7b",
        requests={"input_tokens": 1000, "output_tokens": SHORT},
        target={"latency": "60s", "percentile": 95},
    ),
    "images": service(
        "dgx-a100", 100000, 0.5, model="resnet-50", target={"latency": "8ms"}
    ),
}


def long_run(rackcast: str, winner: Path, seconds: float, *settings: str) -> Any:
    command = [rackcast, "run", str(winner), "--json"]
    for setting in (f"jobs.0.serve.requests.duration={10 * seconds}s", *settings):
        command += ["--set", setting]
    return measure(command, "").result["jobs"][0]["target"]


def describe(target: Any) -> str:
    limits = [each for each in target.values() if isinstance(each, dict)]
    worst = min(limit["attainment"] for limit in limits)
    return f"{worst:.2%}{'' if target['met'] else ' MISSED'}"


def check(options: argparse.Namespace, name: str, seed: int, folder: Path) -> None:
    scenario, winner = folder / "service.yaml", folder / "winner.yaml"
    scenario.write_text(json.dumps(SERVICES[name] | {"seed": seed}))
    requests = SERVICES[name]["jobs"][0]["serve"]["requests"]
    seconds = float(requests["duration"].removesuffix("s"))
    command = [options.rackcast, "plan", str(scenario), "--json"]
    plan = measure([*command, "-o", str(winner)], "")
    best = plan.result["candidates"][0]
    print(f"{name}, seed {seed}: {best['gpus']:g} GPUs in {plan.cpu_s:.1f} CPU s")
    print(f"  {best['layout']}")
    runs = [
        long_run(options.rackcast, winner, seconds, f"seed={seed + 100 * run}")
        for run in range(options.runs)
    ]
    print("  ten times as long:", ", ".join(map(describe, runs)))
    if best["replicas"] > 1:
        fewer = best["replicas"] - max(1, round(0.03 * best["replicas"]))
        setting = f"jobs.0.serve.replicas={fewer}"
        target = long_run(options.rackcast, winner, seconds, setting)
        print(f"  with {fewer} of its {best['replicas']} replicas: {describe(target)}")
    if options.exhaustive:
        best = measure([*command, "--exhaustive"], "").result["candidates"][0]
        print(f"  exhaustive: {best['gpus']:g} GPUs, {best['layout']}")
    sys.stdout.flush()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rackcast", default=str(SOURCE / "build" / "rackcast"))
    parser.add_argument("--service", action="append", choices=list(SERVICES))
    parser.add_argument("--seeds", type=int, default=3, help="plans of each service")
    parser.add_argument("--runs", type=int, default=3, help="long runs of each winner")
    parser.add_argument(
        "--exhaustive", action="store_true", help="compare with plan --exhaustive"
    )
    options = parser.parse_args()
    with TemporaryDirectory() as scratch:
        for name in options.service or SERVICES:
            for seed in range(1, options.seeds + 1):
                check(options, name, seed, Path(scratch))


if __name__ == "__main__":
    try:
        main()
    except BenchError as error:
        sys.exit(f"service_plans: {error}")

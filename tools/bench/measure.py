"""Builds and runs one program at a time, and takes its CPU time and peak memory."""

import contextlib
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

SCENARIOS = Path(__file__).resolve().parent / "scenarios"
SOURCE = SCENARIOS.parents[2]
OTHER_BUILD_LIMIT_S = 120


class BenchError(Exception):
    """A build or a run failed."""


@dataclass(frozen=True)
class Run:
    cpu_s: float
    wall_s: float
    peak_bytes: int
    output: str
    other: "Run | None" = None
    """The same case on the build that this one is compared with, if that finished it."""

    @property
    def result(self) -> Any:
        return json.loads(self.output)


def measure(command: Sequence[str], stdin: str) -> Run:
    """Counts user and system time, that of any process it starts included."""
    with tempfile.TemporaryFile("w+") as given, tempfile.TemporaryFile("w+") as output:
        given.write(stdin)
        given.seek(0)
        # GNU time forks from a small process; a child of this one would inherit its peak memory.
        with tempfile.NamedTemporaryFile("r") as peak:
            timed = ["time", "--format=%M", f"--output={peak.name}", *command]
            began = time.monotonic()
            process = subprocess.Popen(timed, stdin=given, stdout=output)
            _, process.returncode, usage = os.wait4(process.pid, 0)
            wall_s = time.monotonic() - began
            if process.returncode != 0:
                raise BenchError(f"this failed: {' '.join(command)}")
            output.seek(0)
            cpu_s = usage.ru_utime + usage.ru_stime
            return Run(cpu_s, wall_s, 1024 * int(peak.read()), output.read())


def fastest(
    commands: Sequence[Sequence[str]], repeats: int, stdin: str = ""
) -> list[Run]:
    """The fastest run of each command. None is repeated once one has taken ten seconds."""
    runs: list[list[Run]] = [[] for _ in commands]
    turns = list(zip(commands, runs, strict=True))
    print(*commands[0], file=sys.stderr)
    for _ in range(max(repeats, 1)):
        for command, done in turns:
            done.append(measure(command, stdin))
        if any(done[0].cpu_s > 10 for done in runs):
            break
        # Taking turns in alternate order spreads a change in the machine's load over all commands.
        turns.reverse()
    return [
        replace(
            min(done, key=lambda run: run.cpu_s), wall_s=min(run.wall_s for run in done)
        )
        for done in runs
    ]


def cmake(*arguments: str) -> None:
    if subprocess.run(["cmake", *arguments], stdout=sys.stderr, check=False).returncode:
        raise BenchError("the build failed; tools/quickstart.sh installs what it needs")


class Programs:
    """The programs of one build folder, and any other build of rackcast to compare them with."""

    def __init__(self, build: Path, repeats: int, against: Path | None) -> None:
        self.build = build
        self.repeats = repeats
        self.rackcasts = [build / "rackcast"]
        if against:
            other = against / "rackcast" if against.is_dir() else against
            self.rackcasts.append(other.absolute())
        # Configuring again finds a peer that was installed since the last build.
        cmake("-S", str(SOURCE), "-B", str(build))
        cmake("--build", str(build), "--target", "rackcast")
        for program in self.rackcasts:
            if not program.is_file():
                raise BenchError(f"{program} does not exist; build it first")

    def has_peer(self, name: str, package: str) -> bool:
        """Builds the peer, if its package is installed."""
        targets = (self.build / "CMakeFiles/TargetDirectories.txt").read_text()
        if f"/{name}.dir" not in targets:
            print(f"bench: {name} is not run; install {package}", file=sys.stderr)
            return False
        cmake("--build", str(self.build), "--target", name)
        return True

    def run_peer(self, name: str, *arguments: str, stdin: str = "") -> Run:
        return fastest([[str(self.build / name), *arguments]], self.repeats, stdin)[0]

    def run(self, *arguments: str) -> Run:
        own, *others = [[str(program), *arguments] for program in self.rackcasts]
        if others:
            limited = ["timeout", str(OTHER_BUILD_LIMIT_S), *others[0]]
            # If the failure was this build's, it comes again below.
            with contextlib.suppress(BenchError):
                ours, other = fastest([own, limited], self.repeats)
                return replace(ours, other=other)
        return fastest([own], self.repeats)[0]

    def simulate(self, scenario: str, *settings: str, exact: bool = False) -> Run:
        flags = [word for setting in settings for word in ("--set", setting)]
        if exact:
            flags.append("--exact")
        return self.run("run", str(SCENARIOS / f"{scenario}.yaml"), "--json", *flags)

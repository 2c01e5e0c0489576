"""Runs a row on Gleaner and on its peers."""

import os
import resource
import shlex
import signal
import subprocess
import tempfile
import time
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import median

from rows import Row

PROGRAMS = Path("bench/out").absolute()
PRELOAD = Path(".libs/libgleaner-malloc.so").absolute()
GLEANER = "Gleaner"
# Each has a library and a Debian package.
MALLOC_PEERS = {
    "mimalloc": ("libmimalloc.so.2", "libmimalloc2.0"),
    "jemalloc": ("libjemalloc.so.2", "libjemalloc2"),
}
TIME_LIMIT_SECONDS = 120


class Failure(Exception):
    """A run crashed, hung or gave a wrong answer."""


@dataclass(frozen=True)
class Contender:
    name: str
    program: Path
    environment: dict[str, str]

    def command(self, row: Row) -> str:
        settings = [f"{name}={value}" for name, value in self.environment.items()]
        return shlex.join(["env", "-i", *settings, str(self.program), *row.arguments()])


@dataclass(frozen=True)
class Sample:
    seconds: float
    user_seconds: float
    system_seconds: float
    printed: dict[str, int]


@dataclass(frozen=True)
class Figures:
    """Medians over the runs, except that the kernel's share is of their whole CPU time."""

    seconds: float
    cpu_seconds: float
    peak_mib: float
    pause_ms: float
    kernel_share: float


# Gleaner is first, and the peer that it is judged by is second.
Result = dict[str, Figures]


def contenders(program: str) -> list[Contender]:
    path = PROGRAMS / program
    if program == "static":
        return [
            Contender(GLEANER, PROGRAMS / "static-gleaner", {}),
            Contender("libgc", PROGRAMS / "static-libgc", {}),
        ]
    if program == "malloc":
        return [
            Contender(GLEANER, path, {"LD_PRELOAD": str(PRELOAD)}),
            Contender("glibc", path, {}),
            *(Contender(name, path, {"LD_PRELOAD": so}) for name, (so, _) in MALLOC_PEERS.items()),
        ]
    return [
        Contender(GLEANER, path, {"LD_LIBRARY_PATH": str(PROGRAMS)}),
        Contender("libgc", path, {}),
    ]


def why_missing(contender: Contender) -> str | None:
    """The loader would carry on without a missing library, and the wrong one would be timed."""
    for path in contender.program, PROGRAMS / "libgc.so.1":
        if not path.exists():
            return f'{path} is missing; run "make bench" in the build folder'
    if contender.environment.get("LD_PRELOAD") == str(PRELOAD) and not PRELOAD.exists():
        return f"{PRELOAD} is missing"
    if contender.name in MALLOC_PEERS:
        if subprocess.run(["/bin/true"], env=contender.environment, capture_output=True).stderr:
            package = MALLOC_PEERS[contender.name][1]
            return f"{contender.name} is missing; install the Debian package {package}"
    return None


def give_up(*_: object) -> None:
    raise TimeoutError


def run_once(row: Row, contender: Contender, wrapper: tuple[str, ...] = ()) -> Sample:
    command = [*wrapper, str(contender.program), *row.arguments()]
    # The timeout of subprocess.run polls, which would blur the shortest rows.
    signal.signal(signal.SIGALRM, give_up)
    signal.alarm(TIME_LIMIT_SECONDS)
    before, started = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    try:
        done = subprocess.run(command, env=contender.environment, capture_output=True, text=True)
    except TimeoutError:
        raise Failure(f"no end after {TIME_LIMIT_SECONDS} s: {contender.command(row)}") from None
    finally:
        signal.alarm(0)
    seconds, after = time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN)
    if done.returncode != 0:
        status = done.returncode
        cause = signal.strsignal(-status) if status < 0 else f"exit status {status}"
        raise Failure(f"{cause}: {contender.command(row)}\n{done.stderr[-500:]}".rstrip())
    pairs = (line.split("=") for line in done.stdout.splitlines())
    printed = {name: int(value) for name, value in pairs}
    user, system = after.ru_utime - before.ru_utime, after.ru_stime - before.ru_stime
    return Sample(seconds, user, system, printed)


def summarize(samples: list[Sample]) -> Figures:
    cpu = [sample.user_seconds + sample.system_seconds for sample in samples]
    return Figures(
        seconds=median(sample.seconds for sample in samples),
        cpu_seconds=median(cpu),
        peak_mib=median(sample.printed["peak_kib"] for sample in samples) / 1024,
        pause_ms=median(sample.printed.get("pause_ns", 0) for sample in samples) / 1e6,
        kernel_share=sum(sample.system_seconds for sample in samples) / sum(cpu),
    )


def measure(row: Row, field: list[Contender], runs: int) -> Result:
    samples: dict[str, list[Sample]] = {contender.name: [] for contender in field}
    for run in range(runs * row.repeats):
        for contender in reversed(field) if run % 2 else field:
            samples[contender.name].append(run_once(row, contender))
    checksums = {name: {s.printed["checksum"] for s in taken} for name, taken in samples.items()}
    if len(set.union(*checksums.values())) > 1:
        raise Failure(f"the checksums differ: {checksums}")
    return {name: summarize(taken) for name, taken in samples.items()}


def count_locks(row: Row, gleaner: Contender, valgrind: str) -> tuple[int, float]:
    """Acquisitions of the allocation lock, and MiB allocated, in a tenth of the row's steps."""
    with tempfile.TemporaryDirectory() as folder:
        # Forked children write profiles too, and the parent's comes last.
        profile = os.path.join(folder, "profile")
        options = "--tool=callgrind", "--compress-strings=no", f"--callgrind-out-file={profile}"
        shorter = replace(row, count=max(row.count // 10, row.threads))
        sample = run_once(shorter, gleaner, (valgrind, *options))
        lines = Path(profile).read_text().splitlines()
    calls = sum(
        int(following.removeprefix("calls=").split()[0])
        for line, following in zip(lines, lines[1:])
        if line in ("cfn=alloc_lock_acquire", "cfn=alloc_lock_call")
    )
    if calls == 0:
        raise Failure("callgrind saw no alloc_lock_acquire; the library must keep its symbols")
    return calls, sample.printed["allocated_bytes"] / (1 << 20)

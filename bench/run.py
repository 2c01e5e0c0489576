"""Times Gleaner beside libgc, and its malloc beside glibc, mimalloc and jemalloc.

Run it in the build folder, as "make bench BENCH_FLAGS=..." does.  The tables go to the standard
output and to bench/out/results.md, and the chart to bench/out/results.svg.  The programs inherit
no environment.
"""

import argparse
import re
import shutil
import sys
from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

import measure
import report
from measure import GLEANER, PROGRAMS, Contender, Failure
from rows import Row, select

Outcome = TypeVar("Outcome")
Fields = dict[str, list[Contender]]  # The contenders for each program.


def pattern(text: str) -> re.Pattern[str]:
    try:
        return re.compile(text)
    except re.error as error:
        raise argparse.ArgumentTypeError(f"{text} is not a regular expression: {error}") from None


def setting(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not name or not equals:
        raise argparse.ArgumentTypeError(f"{text} is not of the form NAME=VALUE")
    return name, value


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("rows", nargs="*", type=pattern, metavar="PATTERN", help="run the rows that match")
    add("--skip", action="append", type=pattern, default=[], metavar="PATTERN", help="omit rows")
    add("--runs", type=int, default=3, help="runs of each row on each contender (default: 3)")
    for option, whom in ("--env", GLEANER), ("--env-all", "every contender"):
        usage = f"set a variable for {whom}"
        add(option, action="append", type=setting, default=[], metavar="NAME=VALUE", help=usage)
    add = parser.add_mutually_exclusive_group().add_argument
    add("--list", action="store_true", help="only print the names of the rows")
    add("--commands", action="store_true", help="only print the commands, for a profiler")
    add("--locks", action="store_true", help="count the collector's lock acquisitions instead")
    options = parser.parse_intermixed_args()
    if options.runs < 1:
        parser.error("--runs must be at least 1")
    return options


def configured(contender: Contender, options: argparse.Namespace) -> Contender:
    settings = options.env_all + (options.env if contender.name == GLEANER else [])
    return replace(contender, environment=contender.environment | dict(settings))


def available_contenders(program: str, options: argparse.Namespace) -> list[Contender]:
    """Empty if Gleaner or its first peer is missing."""
    field = []
    for index, contender in enumerate(measure.contenders(program)):
        reason = measure.why_missing(contender)
        if reason is None:
            field.append(configured(contender, options))
            continue
        print(reason, file=sys.stderr)
        if index < 2:
            return []
    return field


def run_rows(
    rows: list[Row], action: Callable[[Row], Outcome], describe: Callable[[Outcome], str]
) -> dict[Row, Outcome]:
    """Shows progress, and leaves out the rows that fail."""
    outcomes = {}
    for index, row in enumerate(rows, 1):
        print(f"[{index:3}/{len(rows)}] {row.name:36}", end="", file=sys.stderr, flush=True)
        try:
            outcomes[row] = action(row)
            print(describe(outcomes[row]), file=sys.stderr)
        except Failure as failure:
            print(f"FAILED: {failure}", file=sys.stderr)
    return outcomes


def time_rows(rows: list[Row], fields: Fields, runs: int) -> set[Row]:
    results = run_rows(
        rows,
        lambda row: measure.measure(row, fields[row.program], runs),
        lambda result: f"{report.speedup(result):6.2f}",
    )
    if results:
        tables = report.markdown(results)
        print(tables)
        (PROGRAMS / "results.md").write_text(tables)
        (PROGRAMS / "results.svg").write_text(report.chart(results))
        print(f"Wrote results.md and results.svg in {PROGRAMS}", file=sys.stderr)
    return set(results)


def count_locks(rows: list[Row], fields: Fields) -> set[Row]:
    valgrind = shutil.which("valgrind") or sys.exit("install the Debian package valgrind")
    counts: dict[Row, tuple[int, float]] = run_rows(
        rows,
        lambda row: measure.count_locks(row, fields[row.program][0], valgrind),
        lambda _: "counted",
    )
    lines = [
        {
            "Row": row.name,
            "Acquisitions": str(calls),
            "MiB allocated": f"{mib:.1f}",
            "For each MiB": f"{calls / mib:.1f}" if mib >= 1 else "-",
        }
        for row, (calls, mib) in counts.items()
    ]
    if lines:
        print(report.table(lines))
    return set(counts)


def main() -> None:
    options = parse_options()
    rows = select(options.rows, options.skip + ([pattern("^malloc/")] if options.locks else []))
    if not rows:
        sys.exit("no row matches; --list names them")
    if options.list:
        print("\n".join(row.name for row in rows))
        return
    programs = dict.fromkeys(row.program for row in rows)
    fields = {program: available_contenders(program, options) for program in programs}
    if options.commands:
        for row in rows:
            for contender in fields[row.program]:
                print(f"{contender.command(row)}  # {row.name}, {contender.name}")
        return
    ready = [row for row in rows if fields[row.program]]
    done = count_locks(ready, fields) if options.locks else time_rows(ready, fields, options.runs)
    if missed := [row.name for row in rows if row not in done]:
        sys.exit(f"No result for: {' '.join(missed)}")


if __name__ == "__main__":
    main()

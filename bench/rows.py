"""The rows of the benchmark, read from rows.txt."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

SUFFIXES = {"K": 1 << 10, "M": 1 << 20}


@dataclass(frozen=True)
class Row:
    name: str
    program: str
    workload: str
    size: int
    count: int
    threads: int
    repeats: int = 1  # Multiplies the number of runs.
    tenfold_of: "Row | None" = None

    def arguments(self) -> list[str]:
        return [self.workload, str(self.size), str(self.count), str(self.threads)]


def parse_amount(text: str) -> int:
    return int(text[:-1]) * SUFFIXES[text[-1]] if text[-1] in SUFFIXES else int(text)


def tenfold(row: Row, fields: list[str]) -> Row:
    larger = {field: 10 * getattr(row, field) for field in fields}
    return replace(row, name=f"{row.name}-x10", tenfold_of=row, **larger)


def parse_line(line: str) -> list[Row]:
    program, workload, size, *words = line.split()
    options = dict(word.split("=") for word in words if "=" in word)
    rows = []
    for count, threads in (word.split("/") for word in words if "=" not in word):
        name = f"{program}/{workload}-{size}-t{threads}"
        amounts = parse_amount(size), parse_amount(count), int(threads)
        row = Row(name, program, workload, *amounts, repeats=int(options.get("repeats", 1)))
        rows.append(row)
        if "tenfold" in options:
            rows.append(tenfold(row, options["tenfold"].split(",")))
    return rows


def select(wanted: list[re.Pattern[str]], skipped: list[re.Pattern[str]]) -> list[Row]:
    """The rows that match a wanted pattern, or all if there is none, and match no skipped one."""
    lines = Path(__file__).with_name("rows.txt").read_text().splitlines()
    rows = [row for line in lines if line and line[0] != "#" for row in parse_line(line)]
    return [
        row
        for row in rows
        if (not wanted or any(pattern.search(row.name) for pattern in wanted))
        and not any(pattern.search(row.name) for pattern in skipped)
    ]

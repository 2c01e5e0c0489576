"""Turns results into Markdown tables and an SVG chart."""

import math
from collections import defaultdict
from html import escape
from statistics import geometric_mean

from measure import GLEANER, Figures, Result
from rows import Row

Results = dict[Row, Result]

LEGEND = """\
Ratios are the peer's median over Gleaner's, so more is better. Pairs are Gleaner / peer.
`kernel`: both spend at least half of their CPU time in page faults and system calls.
`memory`: Gleaner's peak is above 1.1 times the peer's, plus 8 MiB."""


def pair(result: Result) -> tuple[Figures, Figures]:
    own, peer, *_ = result.values()
    return own, peer


def speedup(result: Result) -> float:
    own, peer = pair(result)
    return peer.seconds / own.seconds


def cpu_speedup(result: Result) -> float:
    own, peer = pair(result)
    return peer.cpu_seconds / own.cpu_seconds


def marks(result: Result) -> str:
    own, peer = pair(result)
    conditions = {
        "kernel": min(own.kernel_share, peer.kernel_share) >= 0.5,
        "memory": own.peak_mib > 1.1 * peer.peak_mib + 8,
    }
    return " ".join(mark for mark, holds in conditions.items() if holds)


def table(lines: list[dict[str, str]]) -> str:
    """Padded, so that it reads as well in a terminal."""
    widths = {key: max(3, len(key), *(len(line[key]) for line in lines)) for key in lines[0]}
    first = next(iter(widths))
    heading = {key: key for key in widths}
    rule = {key: "-" * (size - 1) + ("-" if key == first else ":") for key, size in widths.items()}

    def render(line: dict[str, str]) -> str:
        cells = (f"{line[key]:{'<' if key == first else '>'}{widths[key]}}" for key in widths)
        return f"| {' | '.join(cells)} |"

    return "\n".join(map(render, [heading, rule, *lines]))


def comparison_line(row: Row, result: Result) -> dict[str, str]:
    own, peer = pair(result)
    line = {
        "Row": row.name,
        "Ratio": f"{speedup(result):.2f}",
        "CPU ratio": f"{cpu_speedup(result):.2f}",
        "Time, ms": f"{own.seconds * 1e3:.1f} / {peer.seconds * 1e3:.1f}",
        "CPU, ms": f"{own.cpu_seconds * 1e3:.1f} / {peer.cpu_seconds * 1e3:.1f}",
        "Peak RSS, MiB": f"{own.peak_mib:.1f} / {peer.peak_mib:.1f}",
    }
    if row.program != "malloc":
        line["Longest pause, ms"] = f"{own.pause_ms:.2f} / {peer.pause_ms:.2f}"
    for name, other in list(result.items())[2:]:
        line[f"{name} ratio"] = f"{other.seconds / own.seconds:.2f}"
        line[f"{name} MiB"] = f"{other.peak_mib:.1f}"
    return line | {"Marks": marks(result)}


def by_peer(results: Results) -> dict[str, Results]:
    """Each peer's rows, worst first."""
    groups: dict[str, Results] = defaultdict(dict)
    for row in sorted(results, key=lambda row: speedup(results[row])):
        groups[list(results[row])[1]][row] = results[row]
    return dict(sorted(groups.items(), reverse=True))


def comparison(peer: str, results: Results) -> str:
    lines = [comparison_line(row, result) for row, result in results.items()]
    mean = geometric_mean(map(speedup, results.values()))
    cpu_mean = geometric_mean(map(cpu_speedup, results.values()))
    summary = f"Geometric mean: {mean:.2f} in time, {cpu_mean:.2f} in CPU time."
    return f"## Beside {peer}\n\n{table(lines)}\n\n{summary}"


def scaling_line(base: Row, small: Result, large: Result) -> dict[str, str]:
    line = {"Row": base.name}
    for name, before, after in zip((GLEANER, "Peer"), pair(small), pair(large)):
        line[f"{name}, time"] = f"{after.seconds / before.seconds:.1f}"
        line[f"{name}, CPU"] = f"{after.cpu_seconds / before.cpu_seconds:.1f}"
    return line


def markdown(results: Results) -> str:
    sections = [LEGEND, *(comparison(peer, group) for peer, group in by_peer(results).items())]
    scaling = [
        scaling_line(row.tenfold_of, results[row.tenfold_of], result)
        for row, result in results.items()
        if row.tenfold_of and row.tenfold_of in results
    ]
    if scaling:
        sections.append(f"## Cost of ten times the load, as a multiple\n\n{table(scaling)}")
    return "\n\n".join(sections) + "\n"


CHART_WIDTH, PLOT_LEFT, PLOT_WIDTH, LINE_HEIGHT = 760, 170, 560, 16


def text(x: float, y: float, anchor: str, words: str) -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}">{escape(words)}</text>'


def panel(peer: str, results: Results, top: int) -> tuple[list[str], int]:
    """A line for each workload and a dot for each row.  Also returns where the panel ends."""
    workloads: dict[str, list[Result]] = defaultdict(list)
    for row, result in results.items():
        workloads[f"{row.program}/{row.workload}"].append(result)
    powers = [math.log2(speedup(result)) for result in results.values()]
    low, high = math.floor(min(-1, *powers)), math.ceil(max(1, *powers))

    def position(power: float) -> int:
        return round(PLOT_LEFT + PLOT_WIDTH * (power - low) / (high - low))

    bottom = top + (len(workloads) + 2) * LINE_HEIGHT
    title = f"Times as fast as {peer} (a dot for each row; hollow if bound by the kernel)"
    shapes = [text(PLOT_LEFT, top + LINE_HEIGHT, "start", title)]
    for power in range(low, high + 1):
        x, colour = position(power), "#ddd" if power else "#333"
        shapes.append(f'<path d="M{x} {top + LINE_HEIGHT + 6}V{bottom}" stroke="{colour}"/>')
        shapes.append(text(x, bottom + LINE_HEIGHT, "middle", f"{2**power:.3g}"))
    for index, (name, members) in enumerate(workloads.items()):
        y = top + (index + 2) * LINE_HEIGHT
        shapes.append(text(PLOT_LEFT - 10, y + 4, "end", name))
        shapes.append(f'<path d="M{PLOT_LEFT} {y}h{PLOT_WIDTH}" stroke="#f0f0f0"/>')
        for result in members:
            x = position(math.log2(speedup(result)))
            colour = "#1f6fb2" if speedup(result) >= 1 else "#c8501e"
            fill = "none" if "kernel" in marks(result) else colour
            shapes.append(f'<circle cx="{x}" cy="{y}" r="3.5" stroke="{colour}" fill="{fill}"/>')
    return shapes, bottom + 2 * LINE_HEIGHT


def chart(results: Results) -> str:
    shapes, height = ['<rect width="100%" height="100%" fill="white"/>'], 0
    for peer, group in by_peer(results).items():
        drawn, height = panel(peer, group, height)
        shapes += drawn
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{CHART_WIDTH}" height="{height}"'
        ' font-family="sans-serif" font-size="12">'
    )
    return "\n".join([opening, *shapes, "</svg>\n"])

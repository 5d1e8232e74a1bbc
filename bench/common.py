"""What the benchmarks share: their options, running a program, and Markdown reports."""
import argparse
import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build" / "bench"
WEFT = ROOT / "build" / "weft"
CORES = len(os.sched_getaffinity(0))
TIMEOUT_SECONDS = 300


class Failure(Exception):
    """A program failed, or gave a wrong answer."""


@dataclass
class Run:
    output: str
    ms: float
    errors: str


def parse_options(description, words):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--rounds", type=int, default=3, help="processes a cell; the best counts")
    parser.add_argument("only", nargs="*", help="any of: " + " ".join(words))
    options = parser.parse_args()
    if unknown := set(options.only) - set(words):
        parser.error(f"unknown: {' '.join(unknown)}; choose from: {' '.join(words)}")
    BUILD.mkdir(parents=True, exist_ok=True)
    return options


def chosen(names, options):
    """Those of the names that the command line has, or all if it has none of them."""
    return [name for name in names if name in options.only] or list(names)


def run(command, **environment):
    words = [str(word) for word in command]
    start = time.perf_counter()
    try:
        done = subprocess.run(words, cwd=ROOT, env={**os.environ, **environment}, text=True,
                              capture_output=True, timeout=TIMEOUT_SECONDS)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise Failure(str(error)) from error
    if done.returncode:
        raise Failure(f"{' '.join(words)}: status {done.returncode}\n{done.stderr.strip()}")
    return Run(done.stdout, (time.perf_counter() - start) * 1e3, done.stderr)


def best_run(rounds, command, **environment):
    return min((run(command, **environment) for _ in range(rounds)), key=lambda done: done.ms)


def cpu_info(key):
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    return next(line.split(":", 1)[1].strip() for line in lines if line.startswith(key))


def milliseconds(ms):
    if ms is None:
        return "-"
    return f"{ms:.0f}" if ms >= 99.95 else f"{ms:#.3g}"


def ratio(value):
    return "-" if value is None else f"{value:.2f}"


def table(header, rows):
    """The first column is aligned left and the others right, as plain text too."""
    cells = [[str(cell) for cell in row] for row in [header, *rows]]
    widths = [max(3, *map(len, column)) for column in zip(*cells)]
    lines = [[row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])] for row in cells]
    lines.insert(1, ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])])
    return "\n".join("| " + " | ".join(line) + " |" for line in lines)


def progress(text):
    print(text, file=sys.stderr, flush=True)


def report(name, options, paragraphs, failures):
    """Prints the report, saves it as build/bench/NAME.md, and exits."""
    machine = f"{cpu_info('model name')}, {CORES} cores; the best of {options.rounds} processes."
    text = "\n\n".join([*paragraphs, machine, *(f"FAILED: {failure}" for failure in failures)])
    (BUILD / f"{name}.md").write_text(text + "\n")
    print(f"\n{text}\n\nSaved in build/bench/{name}.md")
    sys.exit(1 if failures else 0)

"""Times recursion, sorting and six task-parallel programs beside tuned OpenMP and Rayon."""
import os
import subprocess
from statistics import geometric_mean
from typing import NamedTuple

from common import (BUILD, CORES, ROOT, Failure, chosen, milliseconds, parse_options, progress,
                    ratio, report, run, table)
from pipelines import environment

RECURSIONS = {"fib": (38, 5), "nqueens": (13, 2)}  # N, and the number of repetitions
SORTS = {"sort": (10_000_000, 3)}
PROGRAMS = {
    "primes": (200_000_000, 2),
    "merge-sort": (5_000_000, 2),
    "quickhull": (5_000_000, 3),
    "bfs": (3_000_000, 3),
    "dedup": (3_000_000, 3),
    "trees": (20, 3),
}
CROWD = 8 * CORES


class Entry(NamedTuple):
    program: str  # in build/bench/native/
    suffix: str = ""  # of the workload's name
    threads: int = CORES


class Result(NamedTuple):
    ms: float
    megabytes: float
    checksum: str


def run_once(entry, workload, n, repetitions):
    command = [BUILD / "native" / entry.program, workload + entry.suffix, str(n), str(repetitions)]
    variables = {**os.environ, **environment("native"), "WEFT_THREADS": str(entry.threads)}
    with subprocess.Popen(command, env=variables, text=True, stdout=subprocess.PIPE) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise Failure(f"{entry.program} {workload}: wait status {status}")
    checksum, ms = output.split()
    return Result(float(ms), usage.ru_maxrss / 1024, checksum)


def measure(entries, workloads, options):
    """Yields each workload, its N and each entry's best result. They take turns."""
    names = [name for name in chosen([*RECURSIONS, *SORTS, *PROGRAMS], options) if name in workloads]
    if names:
        run(["make", *{(BUILD / "native" / e.program).relative_to(ROOT) for e in entries.values()}])
    for name in names:
        rounds = [{column: run_once(entry, name, *workloads[name])
                   for column, entry in entries.items()} for _ in range(options.rounds)]
        if len({result.checksum for each in rounds for result in each.values()}) > 1:
            raise Failure(f"{name}: the checksums differ: {rounds}")
        progress(f"{name}: done")
        yield name, f"{workloads[name][0]:,}", {
            column: min(each[column] for each in rounds) for column in entries}


def times(results):
    return [milliseconds(result.ms) for result in results.values()]


def recursion_tables(options):
    peers = {peer: Entry(peer, "-cutoff") for peer in ["gcc", "clang", "rayon"]}
    entries = {"--sequential": Entry("sequential"), "1 thread": Entry("weft", threads=1),
               "all cores": Entry("weft"), f"{CROWD} threads": Entry("weft", threads=CROWD), **peers}
    rows, ratios = [], []
    for name, n, results in measure(entries, RECURSIONS, options):
        sequential, one, cores, crowd, *others = (result.ms for result in results.values())
        rows.append([name, n, *times(results)])
        ratios.append([name, *map(ratio, [min(others) / cores, one / sequential, one / cores,
                                          crowd / cores])])
    header = ["workload", "best peer / weft", "1 thread / --sequential", "1 thread / all cores",
              f"{CROWD} threads / all cores"]
    return [table(["workload", "N", *entries], rows), table(header, ratios)] if rows else []


def sort_tables(options):
    entries = {"weft": Entry("weft"), "rayon": Entry("rayon")}
    rows = [[name, n, *times(results), ratio(results["rayon"].ms / results["weft"].ms)]
            for name, n, results in measure(entries, SORTS, options)]
    return [table(["workload", "N", *entries, "rayon / weft"], rows)] if rows else []


def program_tables(options):
    entries = {"weft": Entry("tasks-weft"), f"{CROWD} threads": Entry("tasks-weft", threads=CROWD),
               "gcc": Entry("tasks-gcc"), "clang": Entry("tasks-clang")}
    rows, ratios = [], []
    for name, n, results in measure(entries, PROGRAMS, options):
        weft, peer = results["weft"], min(results["gcc"], results["clang"])
        ratios.append([peer.ms / weft.ms, weft.megabytes / peer.megabytes])
        rows.append([name, n, *times(results), f"{weft.megabytes:.0f}", f"{peer.megabytes:.0f}",
                     *map(ratio, ratios[-1])])
    header = ["workload", "N", *entries, "weft MB", "peer MB", "best peer / weft", "MB / peer MB"]
    means = ["geometric mean", *[""] * 7, *(ratio(geometric_mean(each)) for each in zip(*ratios))]
    return [table(header, [*rows, means])] if rows else []


def main():
    options = parse_options(__doc__, [*RECURSIONS, *SORTS, *PROGRAMS])
    paragraphs, failures = ["### Tasks (milliseconds)"], []
    for tables in [recursion_tables, sort_tables, program_tables]:
        try:
            paragraphs += tables(options)
        except Failure as failure:
            failures.append(failure)
    report("tasks", options, paragraphs, failures)


if __name__ == "__main__":
    main()

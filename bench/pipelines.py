"""Times the pipelines of workloads.weft beside OpenMP, Rayon, Numba and AVX-512 intrinsics."""
import math
import sys
from statistics import geometric_mean
from typing import NamedTuple

from chart import ratio_chart
from common import (BUILD, CORES, ROOT, Failure, chosen, cpu_info, milliseconds, parse_options,
                    progress, ratio, report, run, table)

SIZES = ["small", "large"]
ARRAY = [(100_000, 1000), (50_000_000, 5)]  # for each size, N and the number of repetitions
WORKLOADS = {
    "filter-map-foldr": ARRAY,
    "filter-map": ARRAY,
    "range-chain": [(2_000_000, 50), (400_000_000, 2)],
    "dot": ARRAY,
    "cart": ARRAY,
    "stats": ARRAY,
    "scan": ARRAY,
    "histogram": ARRAY,
    "threshold": ARRAY,
    "mandelbrot": [(150, 50), (2000, 2)],
    "softplus": [(100_000, 200), (50_000_000, 2)],
    "collatz": [(20_000, 50), (2_000_000, 2)],
    "words": ARRAY,
}
CPUS = {"native": "native", "avx2": "x86-64-v3"}
PEERS = ["gcc", "clang", "rayon", "numba"]
NEEDS = {"gcc": "gcc", "clang": "clang-19 and libomp-19-dev", "rayon": "cargo and librust-rayon-dev",
         "numba": "python3-numba", "limit": "gcc, clang-19 and libsleef-dev"}
LIMIT_FEATURES = {"avx512f", "avx512dq", "avx512bw", "avx512ifma"}


class Suite(NamedTuple):
    name: str
    prefix: str  # of its programs in build/bench/CPU/
    workloads: dict
    rivals: list
    targets: list


def environment(cpu):
    threads = {f"{library}_NUM_THREADS": str(CORES) for library in ["OMP", "RAYON", "NUMBA"]}
    numba_cpu = {} if cpu == "native" else {"NUMBA_CPU_NAME": cpu, "NUMBA_CPU_FEATURES": ""}
    return {**threads, **numba_cpu, "WEFT_THREADS": str(CORES), "OMP_PROC_BIND": "true",
            "OPENBLAS_NUM_THREADS": "1", "NUMBA_THREADING_LAYER": "omp",
            "NUMBA_CACHE_DIR": str(BUILD / cpu / "numba")}


def python_with_numba():
    for python in [sys.executable, "/usr/bin/python3"]:
        try:
            run([python, "-c", "import numba"])
            return python
        except Failure:
            continue
    raise Failure("no Python has Numba")


def build(suite, program, cpu):
    """The commands of which the fastest stands for the program."""
    if program == "numba":
        return [[python_with_numba(), ROOT / "bench/peers/numba_peer.py"]]
    names = ["limit-gcc", "limit-clang"] if program == "limit" else [program]
    paths = [BUILD / cpu / (suite.prefix + name) for name in names]
    run(["make", *(path.relative_to(ROOT) for path in paths)])
    return [[path] for path in paths]


def build_all(suite, programs, cpu, notes):
    commands = {"weft": build(suite, "weft", cpu)}
    for program in programs:
        if program == "weft" or (program == "limit" and cpu != "native"):
            continue
        if program == "limit" and (CORES != 2 or LIMIT_FEATURES - set(cpu_info("flags").split())):
            notes.append("Left out: limit, which needs AVX-512 and two cores (`taskset -c 0,1`).")
            continue
        try:
            commands[program] = build(suite, program, cpu)
        except Failure as failure:
            progress(failure)
            notes.append(f"Left out: {program}, which needs Debian's {NEEDS[program]}.")
    return commands


def agree(a, b):
    return math.isclose(float(a), float(b), rel_tol=1e-9) if "." in a + b else a == b


def measure(commands, cpu, workload, n, repetitions, rounds):
    """Each program's best time. They take turns, so that a noisy moment is shared."""
    times, checksums = {}, {}
    for _ in range(rounds):
        for program, variants in commands.items():
            for command in variants:
                checksum, ms = run([*command, workload, n, repetitions],
                                   **environment(cpu)).output.split()
                times[program] = min(float(ms), times.get(program, math.inf))
                checksums[program] = checksum
                if not agree(checksum, checksums["weft"]):
                    raise Failure(f"{workload} {n} on {cpu}: the checksums differ: {checksums}")
    return times


def speedup(times):
    best = min((times[peer] for peer in PEERS if peer in times), default=None)
    return best and best / times["weft"]


def gap(times):
    return times["weft"] / times["limit"] if "limit" in times else None


def mean(measure_of, cells):
    values = [measure_of(times) for times in cells]
    return geometric_mean(values) if values and all(values) else None


def tables(suite, results, programs):
    ratios = {"best peer / weft": speedup, **({"weft / limit": gap} if "limit" in programs else {})}
    rows = [[workload, f"{suite.workloads[workload][SIZES.index(size)][0]:,}",
             *(milliseconds(times[program]) for program in programs),
             *(ratio(of(times)) for of in ratios.values())]
            for (workload, size), times in results.items()]
    groups = {f"{size} inputs": [t for (_, s), t in results.items() if s == size] for size in SIZES}
    groups["all"] = list(results.values())
    means = [[name, len(cells), *(ratio(mean(of, cells)) for of in ratios.values())]
             for name, cells in groups.items() if cells]
    return [table(["workload", "N", *programs, *ratios], rows),
            table(["geometric mean", "cells", *ratios], means)]


def write_chart(suite, target, results):
    groups = {}
    for (workload, size), times in results.items():
        if speedup(times):
            groups.setdefault(workload, {})[size] = speedup(times)
    if groups:
        title = f"weft's speed over the best peer of each cell ({target}, {CORES} cores)"
        (BUILD / f"{suite.name}-{target}.svg").write_text(ratio_chart(title, SIZES, groups))


def measure_target(suite, target, options, failures):
    notes, results = [], {}
    commands = build_all(suite, chosen(["weft", *suite.rivals], options), CPUS[target], notes)
    for workload in chosen(suite.workloads, options):
        for size in chosen(SIZES, options):
            try:
                n, repetitions = suite.workloads[workload][SIZES.index(size)]
                times = measure(commands, CPUS[target], workload, n, repetitions, options.rounds)
            except Failure as failure:
                failures.append(failure)
                continue
            results[workload, size] = times
            progress(f"{target} {workload} {size}: {milliseconds(times['weft'])} ms")
    write_chart(suite, target, results)
    title = f"### {suite.name.capitalize()}, {target} (milliseconds)"
    return [title, *tables(suite, results, list(commands)), *notes]


def main(description, suite):
    options = parse_options(description,
                            [*suite.workloads, *SIZES, *suite.targets, "weft", *suite.rivals])
    paragraphs, failures = [], []
    for target in chosen(suite.targets, options):
        try:
            paragraphs += measure_target(suite, target, options, failures)
        except Failure as failure:
            failures.append(failure)
    report(suite.name, options, paragraphs, failures)


if __name__ == "__main__":
    main(__doc__, Suite("pipelines", "", WORKLOADS, [*PEERS, "limit"], list(CPUS)))

"""Times actors and ranks beside pthreads and raw MPI, and counts the packets between ranks."""
import random
import re

from common import (BUILD, ROOT, WEFT, Failure, best_run, chosen, milliseconds, parse_options,
                    ratio, report, run, table)

FOLDER = BUILD / "actors"
TRANSPORTS = {"shared memory": "self,vader", "loopback TCP": "self,tcp"}
GRID, STEPS, MORE_STEPS = 4096, 100, 500
TEXT_BLOCK_LINES, TEXT_BLOCKS = 100_000, 200


def mpirun(ranks, *command, transport="shared memory", binding="core"):
    return ["mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", binding, "-n", ranks,
            "--mca", "pml", "ob1", "--mca", "btl", TRANSPORTS[transport],
            "--mca", "btl_tcp_if_include", "lo", "--mca", "oob_tcp_if_include", "lo", *command]


def program(source):
    executable = FOLDER / source.split("/")[-1]
    run([WEFT, "--mpi", ROOT / f"{source}.weft", "-o", executable])
    return executable


def peer(name):
    executable = f"build/bench/native/{name}"
    run(["make", executable])
    return ROOT / executable


def round_trips(rounds):
    def row(name, ours, theirs):
        ns = [min(float(run(command).output) for _ in range(rounds)) for command in [ours, theirs]]
        return [name, f"{ns[0]:.0f}", f"{ns[1]:.0f}", ratio(ns[1] / ns[0])]

    ours, raw = program("bench/actors/round-trip"), peer("round_trip_mpi")
    rows = [row("one process; two pthreads", [ours, 1_000_000], [peer("round_trip_threads"), 50_000])]
    for transport, trips in zip(TRANSPORTS, [200_000, 20_000]):
        rows.append(row(f"{transport}; raw MPI",
                        *(mpirun(2, side, trips, transport=transport) for side in [ours, raw])))
    return table(["round trip; peer", "weft, ns", "peer, ns", "peer / weft"], rows)


def crowd(rounds):
    done = best_run(rounds, [program("bench/actors/crowd")], WEFT_STATS="1")
    if done.output != "500000500000\n":
        raise Failure(f"crowd printed {done.output}")
    peak = int(re.search(r"peak memory: (\d+)", done.errors)[1])
    return table(["waiting actors", "peak MB", "ms"],
                 [["1,000,000", f"{peak / 1e6:.0f}", milliseconds(done.ms)]])


def jacobi(rounds):
    stencil = program("examples/jacobi")
    commands = {"weft": [stencil, "--size", GRID, "--steps"], "C with MPI": [peer("jacobi_mpi"), GRID]}
    sequential = run([*commands["weft"], STEPS], WEFT_THREADS="1").output
    rows = []
    for name, command in commands.items():
        short, long = (best_run(rounds, mpirun(2, *command, steps)) for steps in [STEPS, MORE_STEPS])
        if float(short.output.split()[-1]) != float(sequential.split()[-1]):
            raise Failure(f"{name} printed {short.output}, and not {sequential}")
        each = (long.ms - short.ms) / (MORE_STEPS - STEPS)
        rows.append([name, *map(milliseconds, [short.ms, long.ms, each])])
    return table([f"Jacobi, {GRID} x {GRID}, 2 ranks", f"{STEPS} steps, ms",
                  f"{MORE_STEPS} steps, ms", "a step, ms"], rows)


def text_file():
    path = FOLDER / "text.txt"
    if not path.exists():
        choices = random.Random(1)
        words = ["".join(choices.choices("abcdefgh", k=choices.randint(2, 9))) for _ in range(999)]
        block = "".join(f"{choices.randrange(10**6)} "
                        f"{' '.join(choices.choices(words, k=choices.randint(2, 12)))}\n"
                        for _ in range(TEXT_BLOCK_LINES))
        path.write_text(block * TEXT_BLOCKS)
    return path


def pipeline_commands():
    text = text_file()
    return {"Collatz steps below 100,000,000": [program("bench/actors/collatz")],
            f"summary of {text.stat().st_size / 1e6:.0f} MB of text":
                [program("bench/actors/summary"), text]}


def pipelines(rounds):
    rows = []
    for name, command in pipeline_commands().items():
        one, two = (best_run(rounds, mpirun(ranks, *command), WEFT_THREADS="1") for ranks in [1, 2])
        if one.output != two.output:
            raise Failure(f"{name}: {one.output} on 1 rank, but {two.output} on 2")
        inside = [float(done.errors) for done in [one, two]]
        rows.append([name, *map(milliseconds, inside), ratio(inside[0] / inside[1]),
                     ratio(one.ms / two.ms)])
    return table(["pipeline", "1 rank, ms", "2 ranks, ms", "speed-up", "with mpirun's start"], rows)


def traffic(_rounds):
    def row(name, command):
        errors = run(mpirun(4, *command, binding="none"), WEFT_STATS="1", WEFT_THREADS="1").errors
        sent = {rank: [f"{int(count):,}" for count in counts] for rank, *counts in
                re.findall(r"rank (\d+) sent: (\d+) packets, (\d+) bytes", errors)}
        return [name, *sent["0"], *sent["1"]]

    stencil = [program("examples/jacobi"), "--size", GRID, "--steps", STEPS]
    commands = {f"Jacobi, {STEPS} steps": stencil, **pipeline_commands()}
    return table(["sent on 4 ranks", "rank 0, packets", "bytes", "rank 1, packets", "bytes"],
                 [row(name, command) for name, command in commands.items()])


def main():
    parts = {"round-trip": round_trips, "crowd": crowd, "jacobi": jacobi, "spread": pipelines,
             "traffic": traffic}
    options = parse_options(__doc__, list(parts))
    FOLDER.mkdir(exist_ok=True)
    paragraphs, failures = ["### Actors and ranks"], []
    for name in chosen(parts, options):
        try:
            paragraphs.append(parts[name](options.rounds))
        except Failure as failure:
            failures.append(failure)
    report("actors", options, paragraphs, failures)


if __name__ == "__main__":
    main()

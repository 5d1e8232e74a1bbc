"""Times the Racket programs of bench/programs and examples under Racket and under weft."""
import shutil
from statistics import geometric_mean

from common import (BUILD, ROOT, WEFT, Failure, best_run, chosen, milliseconds, parse_options,
                    progress, ratio, report, run, table)

SOURCES = [*ROOT.glob("bench/programs/*.rkt"), *ROOT.glob("examples/*.rkt")]
PROGRAMS = dict(sorted((path.stem, path) for path in SOURCES))
FOLDER = BUILD / "programs"
START_UP_ROUNDS = 5


def under_racket(name, text, rounds):
    """Compiled beforehand, as weft's executable is."""
    copy = FOLDER / f"{name}.rkt"
    copy.write_text(text)
    run(["raco", "make", copy])
    return best_run(rounds, ["racket", copy])


def measure(name, rounds, start_up):
    source = PROGRAMS[name]
    built = best_run(rounds, [WEFT, source, "-o", FOLDER / name])
    weft = best_run(rounds, [FOLDER / name], WEFT_THREADS="1")
    racket = under_racket(name, source.read_text(), rounds)
    if weft.output != racket.output:
        raise Failure(f"{name}: weft printed\n{weft.output}and Racket printed\n{racket.output}")
    return racket.ms - start_up, weft.ms, built.ms


def main():
    options = parse_options(__doc__, list(PROGRAMS))
    title = "### Ordinary programs, on one thread (milliseconds)"
    if not shutil.which("racket"):
        report("programs", options, [title, "Left out: they need Debian's racket."], [])
    FOLDER.mkdir(exist_ok=True)
    start_up = under_racket("empty", "#lang racket\n", START_UP_ROUNDS).ms
    rows, speedups, failures = [], [], []
    for name in chosen(PROGRAMS, options):
        try:
            racket, weft, build = measure(name, options.rounds, start_up)
        except Failure as failure:
            failures.append(failure)
            continue
        speedups.append(racket / weft)
        rows.append([name, milliseconds(racket), milliseconds(weft), ratio(racket / weft),
                     milliseconds(build)])
        progress(f"{name}: {ratio(racket / weft)}x")
    if speedups:
        rows.append(["geometric mean", "", "", ratio(geometric_mean(speedups)), ""])
    header = ["program", "Racket", "weft", "Racket / weft", "weft's build"]
    note = f"Racket's start-up, {milliseconds(start_up)} ms, is taken off its times."
    report("programs", options, [title, table(header, rows), note], failures)


if __name__ == "__main__":
    main()

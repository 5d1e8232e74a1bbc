"""How long `weft check` takes on 500 generated functions, and `weft rules --prove` on the rules."""
import shutil
import subprocess
import time

from common import (BUILD, ROOT, WEFT, Failure, chosen, milliseconds, parse_options, ratio, report,
                    run, table)

PROGRAM = BUILD / "many-functions.weft"
CACHE = BUILD / "verdicts"
CHECK = [WEFT, "check", "--cache", CACHE, PROGRAM]
MPIRUN = ("mpirun --allow-run-as-root --oversubscribe --mca pml ob1 --mca btl self,vader "
          "--mca oob_tcp_if_include lo --mca odls_base_sigkill_timeout 0 -n").split()


def timed(command):
    """The last line of output, and the time. Status 1 only says that something was found."""
    start = time.perf_counter()
    done = subprocess.run([str(word) for word in command], text=True, capture_output=True)
    if done.returncode > 1 or not done.stdout:
        raise Failure(f"{command[0]}: status {done.returncode}\n{done.stderr.strip()}")
    return done.stdout.splitlines()[-1], (time.perf_counter() - start) * 1e3


def from_nothing(command):
    shutil.rmtree(CACHE, ignore_errors=True)
    return timed(command)


def best(options, measure, command):
    return min((measure(command) for _ in range(options.rounds)), key=lambda result: result[1])


def sharing(options, label, command_for):
    one, two = (best(options, from_nothing, command_for(count)) for count in (1, 2))
    return [[label.format(1), one[0], milliseconds(one[1]), "-"],
            [label.format(2), two[0], milliseconds(two[1]), ratio(one[1] / two[1])]]


def reuse(options):
    timed(CHECK)
    again = best(options, timed, CHECK)
    PROGRAM.write_text(PROGRAM.read_text().replace("(if (= i 103) 0", "(if (= i 103) 1"))
    edited = timed(CHECK)
    return [["unchanged", again[0], milliseconds(again[1]), "-"],
            ["one function edited", edited[0], milliseconds(edited[1]), "-"]]


def proofs(options):
    summary, ms = best(options, timed, [WEFT, "rules", "--prove"])
    return [["`weft rules --prove`", summary, milliseconds(ms), "-"]]


PARTS = {
    "processes": lambda options: sharing(options, "`-j {}`", lambda n: [*CHECK, "-j", n]),
    "ranks": lambda options: sharing(options, "`mpirun -n {}`", lambda n: [*MPIRUN, n, *CHECK]),
    "reuse": reuse,
    "proofs": proofs,
}


def main():
    options = parse_options(__doc__, list(PARTS))
    PROGRAM.write_text(run([ROOT / "scripts" / "many-functions", 500]).output)
    rows, failures = [], []
    for part in chosen(PARTS, options):
        try:
            rows += PARTS[part](options)
        except Failure as failure:
            failures.append(failure)
    report("check", options, [table(["Run", "Result", "ms", "Speed-up"], rows)], failures)


if __name__ == "__main__":
    main()

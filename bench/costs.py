"""Shows how costs grow, at a size and at ten times that size, and times the smallest program."""
from common import (BUILD, ROOT, WEFT, Failure, best_run, chosen, milliseconds, parse_options,
                    ratio, report, run, table)

OPERATIONS = {"tail-calls": 20_000_000, "deep-recursion": 1_000_000, "cons": 5_000_000,
              "list-ref": 5_000_000, "string-ref": 5_000_000}
BUILD_LINES = 1000
HELLO_ROUNDS = 20
FOLDER = BUILD / "costs"

# Ten lines. Each unit's constants differ and its input is hidden, so all of them are compiled.
UNIT = """\
(struct item{i} (name weight))
(define (make-items{i} n)
  (for/list ([k (in-range n)])
    (item{i} (number->string k) (modulo (* k {i}) 97))))
(define (score{i} items)
  (cond [(null? items) {i}]
        [(even? (item{i}-weight (car items))) (+ 1 (score{i} (cdr items)))]
        [else (+ (string-length (item{i}-name (car items))) (score{i} (cdr items)))]))
(define (total{i} n) (foldl + 0 (map (λ (x) (* x {i})) (filter odd? (range n)))))
(displayln (+ (score{i} (make-items{i} (black-box 20))) (total{i} (black-box 20))))
"""


def time_operation(name, n, rounds):
    done = best_run(rounds, [FOLDER / "costs", name, n], WEFT_THREADS="1")
    if done.output != f"{n}\n":
        raise Failure(f"{name} {n} printed {done.output}")
    return done.ms


def time_build(name, text, rounds):
    source = FOLDER / f"{name}.weft"
    source.write_text(text)
    return best_run(rounds, [WEFT, source, "-o", FOLDER / name]).ms


def time_long_build(_name, lines, rounds):
    units = range(1, lines // UNIT.count("\n") + 1)
    return time_build(f"lines-{lines}", "".join(UNIT.format(i=i) for i in units), rounds)


def growth_row(name, size, measure, rounds):
    small, large = (measure(name, n, rounds) for n in [size, 10 * size])
    return [name, f"{size:,}", milliseconds(small), milliseconds(large), ratio(large / small)]


def growth_table(names, rounds):
    rows = []
    if operations := [name for name in names if name in OPERATIONS]:
        run([WEFT, ROOT / "bench/costs.weft", "-o", FOLDER / "costs"])
        rows += [growth_row(name, OPERATIONS[name], time_operation, rounds) for name in operations]
    if "build" in names:
        rows.append(growth_row("build, N lines", BUILD_LINES, time_long_build, rounds))
    return [table(["cost", "N", "at N", "at 10 N", "growth"], rows)] if rows else []


def hello_table():
    build = time_build("hello", '(displayln "Hello, world")\n', HELLO_ROUNDS)
    alone = best_run(HELLO_ROUNDS, [FOLDER / "hello"])
    cached = best_run(HELLO_ROUNDS, [WEFT, "run", FOLDER / "hello.weft"],
                      XDG_CACHE_HOME=str(FOLDER / "cache"))
    rows = [["build", build], ["run", alone.ms], ["`weft run` again", cached.ms]]
    return table(["hello world", "whole process"], [[name, milliseconds(ms)] for name, ms in rows])


def main():
    parts = [*OPERATIONS, "build", "hello"]
    options = parse_options(__doc__, parts)
    names = chosen(parts, options)
    FOLDER.mkdir(exist_ok=True)
    paragraphs, failures = ["### Costs (milliseconds)"], []
    try:
        if "hello" in names:
            paragraphs.append(hello_table())
        paragraphs += growth_table(names, options.rounds)
    except Failure as failure:
        failures.append(failure)
    report("costs", options, paragraphs, failures)


if __name__ == "__main__":
    main()

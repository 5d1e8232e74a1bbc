"""Times whole programs that read and write large files, beside vips, C with OpenMP, and mawk."""
import hashlib
import math
import random
import subprocess
import tempfile
from pathlib import Path

from common import (BUILD, ROOT, WEFT, Failure, chosen, parse_options, progress, ratio, report, run,
                    table)

WIDTH, HEIGHT = 29566, 14321
NOISE = {"smooth": 0, "noisy": 10}  # the standard deviation, in levels
LEVELS = ["-O0", "-O0 -P", "-O1", "-O2"]
TEXT_SIZE = 270_000_000
TEXT_PROGRAMS = {
    "sum": ("bench/column-sum.weft", r'$2 > 0 { total += $2 } END { printf "%f\n", total }'),
    "summary": ("examples/summary.weft", r"""
        { x = $2 + 0; total[$1] += x
          if (!count[$1]++) least[$1] = greatest[$1] = x
          else if (x < least[$1]) least[$1] = x
          else if (x > greatest[$1]) greatest[$1] = x }
        END { for (k in count)
                printf "%s;%.1f;%.1f;%.1f\n", k, least[k], total[k] / count[k], greatest[k] }"""),
}


# ---- Inputs ----

def make_image(path, noise):
    """Waves, which shift from row to row. Each row is a slice of one long one."""
    draw = random.Random(1)
    length = 40 * WIDTH
    wave = [128 + 60 * math.sin(x / 97) + 50 * math.cos(x / 311) for x in range(length)]
    period = round(2 * math.pi * 97 * 311)
    levels = bytes(min(255, max(0, round(level + draw.gauss(0, noise)))) for level in wave)
    with subprocess.Popen(["cjpeg", "-outfile", path], stdin=subprocess.PIPE) as cjpeg:
        cjpeg.stdin.write(b"P5 %d %d 255\n" % (WIDTH, HEIGHT))
        for y in range(HEIGHT):
            start = y * 2 // 3 + draw.randrange((length - WIDTH - HEIGHT) // period) * period
            start += draw.randrange(8) if noise else 0
            cjpeg.stdin.write(levels[start:start + WIDTH])
    if cjpeg.returncode:
        raise Failure("cjpeg could not make an image")


def make_text(path, size):
    draw = random.Random(1)
    names = ["".join(draw.choices("abcdefghijklmnopqrstuvwxyz", k=draw.randint(4, 12))).title()
             for _ in range(400)]
    block = "".join(f"{draw.choice(names)};{draw.gauss(15, 20):.1f}\n" for _ in range(500_000))
    with open(path, "w") as file:
        for _ in range(round(size / len(block))):
            file.write(block)


# ---- Measuring ----

def compiled(source, flags="-O2"):
    program = BUILD / (Path(source).stem + flags.replace(" ", ""))
    run([WEFT, *flags.split(), "-o", program, ROOT / source])
    return program


def measure(rounds, command, scratch):
    """The quickest run, and the most memory that any run had resident, in MB."""
    runs, megabytes = [], 0
    for _ in range(rounds):
        (scratch / "out.jpg").unlink(missing_ok=True)
        runs.append(run(["/usr/bin/time", "-f", "%M", "-o", scratch / "memory", *command]))
        megabytes = max(megabytes, int((scratch / "memory").read_text()) / 1000)
    return min(runs, key=lambda done: done.ms), megabytes


def row(name, done, megabytes, peer):
    return [name, f"{done.ms / 1000:.2f}", f"{megabytes:.0f}", ratio(peer.ms / done.ms)]


def pixels_digest(path):
    with subprocess.Popen(["djpeg", "-scale", "1/8", path], stdout=subprocess.PIPE) as djpeg:
        return hashlib.file_digest(djpeg.stdout, "md5").digest()


def time_image(kind, rounds, scratch):
    image, out = scratch / "in.jpg", scratch / "out.jpg"
    make_image(image, NOISE[kind])
    run(["make", "-s", "build/bench/threshold"])
    commands = {"vips relational_const": ["vips", "relational_const", image, f"{out}[Q=90]", "more",
                                          "128"],
                "C with OpenMP, whole image": [BUILD / "threshold", image, out]}
    for flags in LEVELS:
        commands[f"weft {flags}"] = [compiled("examples/threshold.weft", flags), image, out]
    results, digests = {}, set()
    for name, command in commands.items():
        results[name] = measure(rounds, command, scratch)
        digests.add(pixels_digest(out))
    if len(digests) > 1:
        raise Failure(f"{kind}: the programs wrote different pictures")
    peer = results["vips relational_const"][0]
    return table([f"Threshold, {kind} ({image.stat().st_size / 1e6:.0f} MB)", "Seconds", "MB",
                  "Speed-up"], [row(name, *result, peer) for name, result in results.items()])


def agree(ours, theirs):
    """Sums may differ in their last digits, and so a mean by one in its rounding."""
    rows = [sorted(line.split(";") for line in text.splitlines()) for text in (ours, theirs)]
    return len(rows[0]) == len(rows[1]) and all(
        a == b or math.isclose(float(a), float(b), rel_tol=1e-9, abs_tol=0.11)
        for left, right in zip(*rows) for a, b in zip(left, right))


def time_text(name, rounds, scratch):
    source, script = TEXT_PROGRAMS[name]
    text, program = scratch / "in.txt", compiled(source)
    make_text(text, TEXT_SIZE)
    peer, peer_megabytes = measure(rounds, ["mawk", "-F;", script, text], scratch)
    done, megabytes = measure(rounds, [program, text], scratch)
    if not agree(done.output, peer.output):
        raise Failure(f"{name}: weft and mawk disagree")
    make_text(text, 10 * TEXT_SIZE)
    large, large_megabytes = measure(1, [program, text], scratch)
    text.unlink()
    return table([f"Text, {name} ({TEXT_SIZE / 1e6:.0f} MB)", "Seconds", "MB", "Speed-up"],
                 [row("mawk", peer, peer_megabytes, peer), row("weft", done, megabytes, peer),
                  ["weft, ten times the size", f"{large.ms / 1000:.2f}", f"{large_megabytes:.0f}",
                   "-"]])


def main():
    names = [*NOISE, *TEXT_PROGRAMS]
    options = parse_options(__doc__, names)
    tables, failures = [], []
    with tempfile.TemporaryDirectory(dir=BUILD) as scratch:
        for name in chosen(names, options):
            progress(name)
            try:
                time = time_image if name in NOISE else time_text
                tables.append(time(name, options.rounds, Path(scratch)))
            except Failure as failure:
                failures.append(failure)
    report("files", options, tables, failures)


main()

//! Every workload as idiomatic Rayon chains; integers wrap (see docs/benchmarks.md).
use rayon::prelude::*;
use std::{env, fmt::Display, hint::black_box, process::exit, time::Instant};

fn h(i: usize) -> u32 {
    let mut x = (i as u32).wrapping_mul(2654435761).wrapping_add(12345);
    x ^= x >> 16;
    x = x.wrapping_mul(73244475);
    x ^ (x >> 16)
}

fn ints(from: usize, n: usize) -> Vec<i64> {
    (from..from + n).map(|i| (h(i) % 1000) as i64).collect()
}

fn floats(from: usize, n: usize) -> Vec<f64> {
    (from..from + n).map(|i| h(i) as f64 / 4294967296.0).collect()
}

fn bytes(n: usize) -> Vec<u8> {
    (0..n).map(|i| h(i) as u8).collect()
}

fn text(n: usize) -> Vec<u8> {
    (0..n).map(h).map(|x| if x % 6 == 0 { b' ' } else { b'a' + (x % 26) as u8 }).collect()
}

/// Times `kernel`; the checksum and dropping the output are untimed.
fn bench<I, O, C: Display>(reps: usize, input: I, kernel: impl Fn(&I) -> O, checksum: impl Fn(O) -> C) {
    let mut best = f64::INFINITY;
    for rep in 1..=reps {
        let start = Instant::now();
        let output = black_box(kernel(black_box(&input)));
        best = best.min(start.elapsed().as_secs_f64() * 1e3);
        if rep == reps {
            println!("{}\n{:.6}", checksum(output), best);
        }
    }
}

fn scalar<I, O: Display>(reps: usize, input: I, kernel: impl Fn(&I) -> O) {
    bench(reps, input, kernel, |x| x)
}

fn stats(a: &[f64]) -> f64 {
    let (sum, squares, lo, hi) = a.par_iter().map(|&x| (x, x * x, x, x)).reduce(
        || (0.0, 0.0, f64::INFINITY, f64::NEG_INFINITY),
        |p, q| (p.0 + q.0, p.1 + q.1, p.2.min(q.2), p.3.max(q.3)),
    );
    let mean = sum / a.len() as f64;
    mean + (squares / a.len() as f64 - mean * mean) + lo + hi
}

/// Rayon has no scan: this is the usual two passes over chunks.
fn scan(a: &[i64]) -> Vec<i64> {
    const CHUNK: usize = 1 << 13;
    let mut starts: Vec<i64> = a.par_chunks(CHUNK).map(|c| c.iter().sum()).collect();
    starts.iter_mut().fold(0, |run, s| run + std::mem::replace(s, run));
    let mut out = vec![0; a.len()];
    out.par_chunks_mut(CHUNK).zip(a.par_chunks(CHUNK)).zip(starts).for_each(|((dst, src), mut run)| {
        for (d, s) in dst.iter_mut().zip(src) {
            run += s;
            *d = run;
        }
    });
    out
}

fn histogram(a: &[u8]) -> i64 {
    let bins = a
        .par_chunks(1 << 14)
        .map(|chunk| {
            let mut bins = [0i64; 256];
            chunk.iter().for_each(|&b| bins[b as usize] += 1);
            bins
        })
        .reduce(|| [0; 256], |p, q| std::array::from_fn(|b| p[b] + q[b]));
    bins.iter().zip(0..).map(|(count, b)| count * b).sum()
}

fn escape_time(row: usize, col: usize, n: usize) -> i64 {
    let (x, y) = (-2.0 + 3.0 * col as f64 / n as f64, -1.5 + 3.0 * row as f64 / n as f64);
    let (mut zr, mut zi, mut k) = (0.0, 0.0, 0);
    while k < 200 && zr * zr + zi * zi <= 4.0 {
        (zr, zi, k) = (zr * zr - zi * zi + x, 2.0 * zr * zi + y, k + 1);
    }
    k
}

fn collatz_steps(mut x: u64) -> i64 {
    let mut steps = 0;
    while x != 1 {
        x = if x % 2 == 1 { 3 * x + 1 } else { x / 2 };
        steps += 1;
    }
    steps
}

fn fib_plain(n: i64) -> i64 {
    if n < 2 { n } else { fib_plain(n - 1) + fib_plain(n - 2) }
}

fn fib<const CUTOFF: i64>(n: i64) -> i64 {
    if n < 2 {
        return n;
    }
    if n < CUTOFF {
        return fib_plain(n);
    }
    let (a, b) = rayon::join(|| fib::<CUTOFF>(n - 1), || fib::<CUTOFF>(n - 2));
    a + b
}

struct Board<'a> {
    col: i64,
    rest: Option<&'a Board<'a>>,
}

fn safe(col: i64, board: Option<&Board>) -> bool {
    std::iter::successors(board, |b| b.rest)
        .zip(1..)
        .all(|(b, d)| b.col != col && b.col != col + d && b.col != col - d)
}

fn queens_plain(n: i64, row: i64, rest: Option<&Board>) -> i64 {
    if row == n {
        return 1;
    }
    (0..n).filter(|&col| safe(col, rest)).map(|col| queens_plain(n, row + 1, Some(&Board { col, rest }))).sum()
}

fn queens(n: i64, row: i64, rest: Option<&Board>, cutoff: i64) -> i64 {
    if row >= cutoff.min(n) {
        return queens_plain(n, row, rest);
    }
    (0..n)
        .into_par_iter()
        .filter(|&col| safe(col, rest))
        .map(|col| queens(n, row + 1, Some(&Board { col, rest }), cutoff))
        .sum()
}

fn run(workload: &str, n: usize, reps: usize) {
    match workload {
        "filter-map-foldr" => scalar(reps, ints(0, n), |a| {
            a.par_iter().filter(|&&x| x % 2 != 0).map(|x| x * x).sum::<i64>()
        }),
        "filter-map" => bench(
            reps,
            ints(0, n),
            |a| a.par_iter().filter(|&&x| x % 2 != 0).map(|x| x * x).collect::<Vec<_>>(),
            |out| out.len() as i64 + out.last().unwrap_or(&0),
        ),
        "range-chain" => scalar(reps, n, |&n| {
            (0..n)
                .into_par_iter()
                .filter(|i| i % 3 != 0)
                .map(|i| i * 7 + 1)
                .filter(|x| x % 5 != 0)
                .map(|x| x % 1000)
                .sum::<usize>()
        }),
        "dot" => scalar(reps, (floats(0, n), floats(n, n)), |(a, b)| {
            a.par_iter().zip(b).map(|(x, y)| x * y).sum::<f64>()
        }),
        "cart" => scalar(reps, (ints(0, n), <[i64; 10]>::try_from(ints(n, 10)).unwrap()), |(xs, ys)| {
            xs.par_iter()
                .map(|&x| ys.iter().filter(|&y| (x + y) % 2 != 0).map(|y| x * y).sum::<i64>())
                .sum::<i64>()
        }),
        "stats" => scalar(reps, floats(0, n), |a| stats(a)),
        "scan" => bench(reps, ints(0, n), |a| scan(a), |out| out[n - 1]),
        "histogram" => scalar(reps, bytes(n), |a| histogram(a)),
        "threshold" => bench(
            reps,
            bytes(n),
            |a| a.par_iter().map(|&b| if b > 200 { 255 } else { 0 }).collect::<Vec<u8>>(),
            |out| out.iter().filter(|&&b| b == 255).count(),
        ),
        "mandelbrot" => scalar(reps, n, |&n| {
            (0..n).into_par_iter().map(|row| (0..n).map(|col| escape_time(row, col, n)).sum::<i64>()).sum::<i64>()
        }),
        "softplus" => scalar(reps, floats(0, n), |a| {
            a.par_iter().map(|x| (1.0 + (8.0 * x - 4.0).exp()).ln()).sum::<f64>()
        }),
        "collatz" => scalar(reps, n, |&n| (1..n as u64 + 1).into_par_iter().map(collatz_steps).max().unwrap()),
        "words" => scalar(reps, text(n), |a| {
            let starts = a.par_iter().zip(&a[1..]).filter(|&(&p, &c)| (p == b' ') & (c != b' ')).count();
            starts + (a[0] != b' ') as usize
        }),
        "fib" => scalar(reps, n as i64, |&n| fib::<0>(n)),
        "fib-seq" => scalar(reps, n as i64, |&n| fib_plain(n)),
        "fib-cutoff" => scalar(reps, n as i64, |&n| fib::<25>(n)),
        "nqueens" => scalar(reps, n as i64, |&n| queens(n, 0, None, n)),
        "nqueens-seq" => scalar(reps, n as i64, |&n| queens_plain(n, 0, None)),
        "nqueens-cutoff" => scalar(reps, n as i64, |&n| queens(n, 0, None, 3)),
        "sort" => bench(
            reps,
            (0..n).map(|i| h(i) as i64).collect::<Vec<_>>(),
            |a| {
                let mut out = a.clone();
                out.par_sort_unstable();
                out
            },
            |out| out[n / 2],
        ),
        _ => {
            eprintln!("no workload {workload}");
            exit(2)
        }
    }
}

fn main() {
    let args: Vec<String> = env::args().collect();
    if args.len() != 4 {
        eprintln!("usage: {} WORKLOAD N REPS", args[0]);
        exit(1);
    }
    let (n, reps) = (args[2].parse().expect("N"), args[3].parse().expect("REPS"));
    // Running inside the pool spares every repetition a hand-over from the main thread.
    rayon::scope(|_| run(&args[1], n, reps));
}

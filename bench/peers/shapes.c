/* The kernels of shapes.weft as OpenMP loops: no intrinsics, no overflow checks. */
#include "harness.h"
#include <math.h>

static inline double normal_cdf(double x) {
  double k = 1 / (1 + 0.2316419 * fabs(x));
  double series =
      k *
      (0.31938153 + k * (-0.356563782 + k * (1.781477937 + k * (-1.821255978 + k * 1.330274429))));
  double tail = 0.3989422804014327 * exp(-0.5 * x * x) * series;
  return x < 0 ? tail : 1 - tail;
}

static Result options(const Input *in) {
  const double *u = in->floats, *v = in->floats2;
  i64 n = in->n;
  double sum = 0;
#pragma omp parallel for simd reduction(+ : sum)
  for (i64 i = 0; i < n; i++) {
    double spot = 50 + 100 * u[i], years = 0.25 + 2 * v[i], spread = 0.3 * sqrt(years);
    double d1 = (log(spot / 100) + 0.065 * years) / spread;
    sum += spot * normal_cdf(d1) - 100 * exp(-0.02 * years) * normal_cdf(d1 - spread);
  }
  return float_result(sum);
}

static inline uint32_t scramble(uint32_t x) {
  uint32_t y = (x ^ x >> 15) * 739982445u;
  return y ^ y >> 12;
}

static Result monte_carlo(const Input *in) {
  i64 n = in->n, hits = 0;
#pragma omp parallel for simd reduction(+ : hits)
  for (i64 i = 0; i < n; i++) {
    double x = scramble(scramble(2 * i)) / 4294967296.0,
           y = scramble(scramble(2 * i + 1)) / 4294967296.0;
    hits += x * x + y * y <= 1;
  }
  return int_result(hits);
}

static Result primes(const Input *in) {
  i64 n = in->n, count = 0;
#pragma omp parallel for schedule(dynamic, 256) reduction(+ : count)
  for (i64 i = 2; i < n; i++) {
    i64 d = 2;
    while (d * d <= i && i % d) d++;
    count += d * d > i;
  }
  return int_result(count);
}

static Result energy(const Input *in) {
  const double *x = in->floats, *y = in->floats2;
  i64 n = in->n;
  double sum = 0;
#pragma omp parallel for schedule(dynamic, 16) reduction(+ : sum)
  for (i64 i = 0; i < n; i++) {
#pragma omp simd reduction(+ : sum)
    for (i64 j = i + 1; j < n; j++)
      sum += 1 / sqrt((x[i] - x[j]) * (x[i] - x[j]) + (y[i] - y[j]) * (y[i] - y[j]) + 0.01);
  }
  return float_result(sum);
}

static Result smooth(const Input *in) {
  const double *a = in->floats;
  i64 n = in->n - 2;
  double *out = malloc(n * sizeof *out);
#pragma omp parallel for simd firstprivate(a, out)
  for (i64 i = 0; i < n; i++) out[i] = 0.25 * a[i] + 0.5 * a[i + 1] + 0.25 * a[i + 2];
  return (Result){0, out[n - 1], out};
}

static i64 weights[1000];

static Result lookup(const Input *in) {
  const i64 *a = in->ints, n = in->n;
  i64 sum = 0;
#pragma omp parallel for simd reduction(+ : sum)
  for (i64 i = 0; i < n; i++) sum += weights[a[i]];
  return int_result(sum);
}

typedef struct {
  double distance;
  i64 index;
} Nearest;
static inline Nearest nearer(Nearest a, Nearest b) {
  return b.distance < a.distance || (b.distance == a.distance && b.index < a.index) ? b : a;
}
#pragma omp declare reduction(nearer:Nearest : omp_out = nearer(omp_out, omp_in))                  \
    initializer(omp_priv = omp_orig)

static Result nearest(const Input *in) {
  const double *x = in->floats, *y = in->floats2;
  i64 n = in->n;
  Nearest best = {INFINITY, 0};
#pragma omp parallel for reduction(nearer : best)
  for (i64 i = 0; i < n; i++) {
    double distance = (x[i] - 0.3) * (x[i] - 0.3) + (y[i] - 0.7) * (y[i] - 0.7);
    if (distance < best.distance) best = (Nearest){distance, i};
  }
  return float_result(x[best.index]);
}

static Result coprimes(const Input *in) {
  i64 n = in->n, count = 0;
#pragma omp parallel for reduction(+ : count)
  for (i64 i = 1; i < n; i++) {
    i64 a = i;
    for (i64 b = 720720, rest; b; a = b, b = rest) rest = a % b;
    count += a == 1;
  }
  return int_result(count);
}

/* The loops are interchanged, as anyone would who wanted them vectorised. */
static Result multiply(const Input *in) {
  const double *a = in->floats, *b = in->floats2;
  i64 n = sqrt(in->n);
  double *c = calloc(n * n, sizeof *c);
#pragma omp parallel for firstprivate(a, b, c)
  for (i64 i = 0; i < n; i++)
    for (i64 k = 0; k < n; k++) {
      double factor = a[i * n + k];
#pragma omp simd
      for (i64 j = 0; j < n; j++) c[i * n + j] += factor * b[k * n + j];
    }
  return (Result){0, c[n * n - 1], c};
}

static Result rot13(const Input *in) {
  const uint8_t *a = in->bytes;
  i64 n = in->n;
  uint8_t *out = malloc(n);
#pragma omp parallel for simd firstprivate(a, out)
  for (i64 i = 0; i < n; i++)
    out[i] = a[i] >= 97 && a[i] <= 122 ? 97 + (a[i] - 97 + 13) % 26 : a[i];
  return array_result(out[n - 1], out);
}

int main(int argc, char **argv) {
  enum { PAIRS = FLOATS | FLOATS2 | FLOAT_RESULT };
  static const Workload table[] = {
      {"options", PAIRS, options},
      {"monte-carlo", 0, monte_carlo},
      {"primes", 0, primes},
      {"energy", PAIRS, energy},
      {"smooth", FLOATS | FLOAT_RESULT, smooth},
      {"lookup", INTS, lookup},
      {"nearest", PAIRS, nearest},
      {"coprimes", 0, coprimes},
      {"multiply", PAIRS, multiply},
      {"rot13", TEXT, rot13},
      {NULL, 0, NULL},
  };
  for (i64 i = 0; i < 1000; i++) weights[i] = i * i % 97;
  return harness_main(argc, argv, table, malloc, free);
}

/* The programs of bench/tasks.weft in OpenMP, with tuned cutoffs, schedules and allocation. */
#include "harness.h"
#include <malloc.h>
#include <math.h>
#include <omp.h>

static i64 least(i64 a, i64 b) { return a < b ? a : b; }

/* Closes the gaps between blocks that start `stride` apart, into a new array. */
static i64 *pack(const i64 *blocks, i64 stride, i64 *counts, i64 block_count, i64 *total) {
    i64 *starts = malloc((block_count + 1) * sizeof *starts);
    starts[0] = 0;
    for (i64 b = 0; b < block_count; b++) starts[b + 1] = starts[b] + counts[b];
    i64 *out = malloc((*total = starts[block_count]) * sizeof *out + 1);
#pragma omp parallel for if (block_count > 4)
    for (i64 b = 0; b < block_count; b++)
        memcpy(out + starts[b], blocks + b * stride, counts[b] * sizeof *out);
    free(starts);
    return out;
}

/* ---- Primes ---- */

enum { SEGMENT = 32768, SEGMENT_PRIMES = 3600 };

static i64 *primes_below(i64 n, i64 *count) {
    if (n <= 2) return *count = 0, NULL;
    i64 divisor_count, *divisors = primes_below(least(n - 1, (i64)sqrt(n) + 1), &divisor_count);
    i64 segments = (n - 2 + SEGMENT - 1) / SEGMENT, *counts = malloc(segments * sizeof *counts);
    i64 *found = malloc(segments * SEGMENT_PRIMES * sizeof *found);
#pragma omp parallel for schedule(dynamic, 4)
    for (i64 s = 0; s < segments; s++) {
        i64 low = 2 + s * SEGMENT, length = least(n - low, SEGMENT), kept = 0;
        char composite[SEGMENT] = {0};
        for (i64 d = 0; d < divisor_count && divisors[d] * divisors[d] < low + length; d++) {
            i64 p = divisors[d], first = (low + p - 1) / p * p;
            for (i64 i = (first > p * p ? first : p * p) - low; i < length; i += p) composite[i] = 1;
        }
        for (i64 i = 0, *out = found + s * SEGMENT_PRIMES; i < length; i++) {
            out[kept] = low + i;
            kept += !composite[i];
        }
        counts[s] = kept;
    }
    i64 *primes = pack(found, SEGMENT_PRIMES, counts, segments, count);
    free(found), free(counts), free(divisors);
    return primes;
}

static Result primes(const Input *in) {
    i64 count, *found = primes_below(in->n, &count);
    return array_result(count + found[count - 1], found);
}

/* ---- Merge sort ---- */

enum { SORT_CUTOFF = 1 << 14 };

static void sort_range(i64 *to, i64 *spare, i64 start, i64 end) {
    if (end - start < 2) return;
    i64 middle = (start + end) / 2, i = start, j = middle, k = start;
    if (end - start > SORT_CUTOFF) {
#pragma omp task
        sort_range(spare, to, start, middle);
        sort_range(spare, to, middle, end);
#pragma omp taskwait
    } else {
        sort_range(spare, to, start, middle);
        sort_range(spare, to, middle, end);
    }
    while (i < middle && j < end) {
        i64 a = spare[i], b = spare[j], right = b < a;
        to[k++] = right ? b : a;
        i += 1 - right, j += right;
    }
    while (i < middle) to[k++] = spare[i++];
    while (j < end) to[k++] = spare[j++];
}

static Result merge_sort(const Input *in) {
    i64 n = in->n, *sorted = malloc(n * sizeof *sorted), *spare = malloc(n * sizeof *spare);
#pragma omp parallel
    {
#pragma omp for
        for (i64 i = 0; i < n; i++) sorted[i] = spare[i] = in->ints[i];
#pragma omp single
        sort_range(sorted, spare, 0, n);
    }
    free(spare);
    return array_result(sorted[n / 2], sorted);
}

/* ---- Quickhull ---- */

enum { HULL_CUTOFF = 1 << 12 };
static double *xs, *ys;

/* Filters and finds the top in one pass. NULL points stand for all of them. */
static i64 corners(i64 a, i64 b, const i64 *points, i64 count) {
    i64 *above = malloc((count + 1) * sizeof *above), kept = 0, top = -1, left, right;
    double highest = 0, ax = xs[a], ay = ys[a], dx = xs[b] - ax, dy = ys[b] - ay;
    for (i64 i = 0; i < count; i++) {
        i64 p = points ? points[i] : i;
        double height = dx * (ys[p] - ay) - dy * (xs[p] - ax);
        above[kept] = p;
        kept += height > 0;
        if (height > highest) highest = height, top = p;
    }
    if (!kept) return free(above), 1;
#pragma omp task shared(left) if (kept > HULL_CUTOFF)
    left = corners(a, top, above, kept);
    right = corners(top, b, above, kept);
#pragma omp taskwait
    free(above);
    return left + right;
}

static Result quickhull(const Input *in) {
    i64 left = 0, right = 0, upper, lower;
#pragma omp parallel
    {
        i64 l = 0, r = 0;
        double low = xs[0], high = xs[0];
#pragma omp for nowait
        for (i64 i = 0; i < in->n; i++) {
            if (xs[i] < low) low = xs[l = i];
            if (xs[i] > high) high = xs[r = i];
        }
#pragma omp critical
        left = low < xs[left] ? l : left, right = high > xs[right] ? r : right;
#pragma omp barrier
#pragma omp single
        {
#pragma omp task shared(upper)
            upper = corners(left, right, NULL, in->n);
            lower = corners(right, left, NULL, in->n);
#pragma omp taskwait
        }
    }
    return int_result(upper + lower);
}

static void make_disc(i64 n) {
    xs = malloc(n * sizeof *xs), ys = malloc(n * sizeof *ys);
    for (i64 i = 0; i < n; i++) {
        double r = sqrt(h(i) / 4294967296.0), angle = 6.283185307179586 * (h(i + n) / 4294967296.0);
        xs[i] = r * cos(angle), ys[i] = r * sin(angle);
    }
}

/* ---- Breadth-first search ---- */

enum { DEGREE = 8, BATCH = 1024 };
static i64 *edges;

static Result bfs(const Input *in) {
    i64 n = in->n, *parents = malloc(n * sizeof *parents), *queue = malloc(n * sizeof *queue);
    i64 start = 0, end = 1, total = 0;
#pragma omp parallel for
    for (i64 i = 0; i < n; i++) parents[i] = -1;
    parents[0] = queue[0] = 0;
    for (i64 distance = 0, tail = 1; start < end; distance++, start = end, end = tail) {
        total += distance * (end - start);
#pragma omp parallel for schedule(dynamic) if (end - start > BATCH)
        for (i64 first = start; first < end; first += BATCH) {
            i64 found[BATCH * DEGREE], count = 0;
            for (i64 i = first; i < least(end, first + BATCH); i++)
                for (i64 from = queue[i], e = from * DEGREE; e < (from + 1) * DEGREE; e++)
                    if (parents[edges[e]] == -1 &&
                        __sync_bool_compare_and_swap(&parents[edges[e]], -1, from))
                        found[count++] = edges[e];
            memcpy(queue + __sync_fetch_and_add(&tail, count), found, count * sizeof *found);
        }
    }
    free(parents), free(queue);
    return int_result(total);
}

static void make_graph(i64 n) {
    edges = malloc(n * DEGREE * sizeof *edges);
    for (i64 i = 0; i < n * DEGREE; i++) edges[i] = h(i) % n;
}

/* ---- De-duplication, keeping each first occurrence in order ---- */

enum { BLOCK = 1 << 14, AHEAD = 16 };
static char **words;

static u64 hash_text(const char *text) {
    u64 hash = 14695981039346656037u;
    while (*text) hash = (hash ^ (uint8_t)*text++) * 1099511628211u;
    return hash * 0x9e3779b97f4a7c15u >> 32;
}

/* A slot is a hash above a position plus one. Gives the word's slot. */
static uint32_t enter(u64 *slots, u64 size, u64 hash, i64 position) {
    u64 mine = hash << 32 | (position + 1);
    for (u64 s = hash * size >> 32;; s = s + 1 == size ? 0 : s + 1) {
        u64 seen = __atomic_load_n(&slots[s], __ATOMIC_RELAXED);
        if (!seen && !(seen = __sync_val_compare_and_swap(&slots[s], 0, mine))) return s;
        if (seen >> 32 != hash || strcmp(words[(uint32_t)seen - 1], words[position])) continue;
        while (mine < seen && !__sync_bool_compare_and_swap(&slots[s], seen, mine)) seen = slots[s];
        return s;
    }
}

static Result dedup(const Input *in) {
    i64 n = in->n, blocks = (n + BLOCK - 1) / BLOCK, counts[blocks], total;
    u64 size = n * 3 / 2 + 1, *slots = malloc(size * sizeof *slots);
    i64 *places = malloc(n * sizeof *places);
#pragma omp parallel
    {
#pragma omp for
        for (u64 s = 0; s < size; s++) slots[s] = 0;
#pragma omp for schedule(dynamic, 256)
        for (i64 first = 0; first < n; first += AHEAD) {
            u64 hashes[AHEAD];
            for (i64 i = first; i < least(n, first + AHEAD); i++)
                __builtin_prefetch(&slots[(hashes[i - first] = hash_text(words[i])) * size >> 32]);
            for (i64 i = first; i < least(n, first + AHEAD); i++)
                places[i] = enter(slots, size, hashes[i - first], i);
        }
#pragma omp for
        for (i64 b = 0; b < blocks; b++) {
            i64 kept = 0;
            for (i64 i = b * BLOCK; i < least(n, (b + 1) * BLOCK); i++) {
                int is_first = (uint32_t)slots[places[i]] == i + 1;
                places[b * BLOCK + kept] = (i64)words[i];
                kept += is_first;
            }
            counts[b] = kept;
        }
    }
    i64 *distinct = pack(places, BLOCK, counts, blocks, &total);
    free(slots), free(places);
    return array_result(total + strlen((char *)distinct[total - 1]), distinct);
}

static void make_words(i64 n) {
    words = malloc(n * sizeof *words);
    for (i64 i = 0; i < n; i++) {
        char text[32];
        sprintf(text, "word-%lld", (long long)(h(i) % n));
        words[i] = strdup(text);
    }
}

/* ---- Trees, each in its thread's arena, which is emptied at once ---- */

typedef struct Node { struct Node *left, *right; } Node;

static Node *grow(Node **arena, int depth) {
    Node *node = (*arena)++;
    node->left = depth ? grow(arena, depth - 1) : NULL;
    node->right = depth ? grow(arena, depth - 1) : NULL;
    return node;
}

static i64 nodes(const Node *tree) {
    return tree->left ? 1 + nodes(tree->left) + nodes(tree->right) : 1;
}

static Result trees(const Input *in) {
    i64 total = 0;
#pragma omp parallel reduction(+ : total)
    {
        Node *arena = malloc(sizeof(Node) << (in->n + 1));
        for (int depth = 4; depth <= in->n; depth += 2) {
#pragma omp for schedule(guided) nowait
            for (i64 i = 0; i < (i64)4 << (in->n - depth); i++) {
                Node *next = arena;
                total += nodes(grow(&next, depth));
            }
        }
        free(arena);
    }
    return int_result(total);
}

int main(int argc, char **argv) {
    static const Workload table[] = {
        {"primes", 0, primes}, {"merge-sort", KEYS, merge_sort}, {"quickhull", 0, quickhull},
        {"bfs", 0, bfs},       {"dedup", 0, dedup},              {"trees", 0, trees},
        {NULL, 0, NULL},
    };
    /* Freed memory stays with the process, so that no repetition faults it in again. */
    mallopt(M_MMAP_MAX, 0), mallopt(M_TRIM_THRESHOLD, -1), mallopt(M_ARENA_MAX, 1);
    if (argc == 4 && !strcmp(argv[1], "quickhull")) make_disc(atoll(argv[2]));
    if (argc == 4 && !strcmp(argv[1], "bfs")) make_graph(atoll(argv[2]));
    if (argc == 4 && !strcmp(argv[1], "dedup")) make_words(atoll(argv[2]));
    return harness_main(argc, argv, table, malloc, free);
}

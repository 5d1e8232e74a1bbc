// Puts the pieces of pieces.def together, in each of the ways that a pipeline may be written.
#include "generate.h"

const char pipeline_error[] = "on purpose";

const char pipeline_preamble[] =
    "(define start (string->number (vector-ref (current-command-line-arguments) 0)))\n"
    "(define few (black-box 5))\n"
    "(define many (black-box 64))\n"
    "(define most (black-box 9223372036854775807))\n"
    "(define table (make-vector 16 0))\n"
    "(define offset 0)\n"
    "(define notes 0)\n"
    "(define (mix h x) (wrapping+ (wrapping* h 1000003) x))\n"
    "(define (note! x) (set! notes (mix notes x)))\n"
    "(define (show-some x) (when (= (modulo x 61) 3) (display (modulo x 7))))\n"
    "(define (scatter i) (- (modulo (* (+ i 3) 2654435761) 1999) 700))\n"
    "(define (consed n) (if (= n 0) '() (cons (scatter n) (consed (- n 1)))))\n"
    "(define (noise n) (black-box (list->bytes (build-list n (λ (i) (modulo (scatter i) 256))))))\n"
    "(define (text n)\n"
    "  (black-box (build-string n (λ (i) (string-ref \"aλ c\" (modulo (scatter i) 4))))))\n"
    "(define (digest x h)\n"
    "  (cond [(pair? x) (digest (cdr x) (digest (car x) (mix h 1)))]\n"
    "        [(exact-integer? x) (mix h x)]\n"
    "        [(flonum? x) (mix h (equal-hash-code x))]\n"
    "        [else h]))\n"
    "(define (begin-run number)\n"
    "  (set! offset 0)\n"
    "  (set! notes 0)\n"
    "  (for ([i 16]) (vector-set! table i (* i i)))\n"
    "  (printf \"\\n#~a\\n\" number))\n"
    "(define (end-run x)\n"
    "  (printf \" = ~a ~a ~a ~a\" (if (pair? x) (digest x 0) x) notes offset table))\n"
    "(define-syntax-rule (run number expression)\n"
    "  (when (<= start number) (begin-run number) (end-run (black-box expression))))\n";

typedef enum { NOTHING, INTS, FLOATS, REALS } Elements;

typedef struct {
  Elements from, to;
  bool may_skip;
  const char *template;
  char hole;
  int weight;
} Piece;

static const Piece pieces[] = {
#define PRODUCER(to, template) {NOTHING, to, false, template, 0, 1},
#define STAGE(from, to, may_skip, template) {from, to, may_skip, template, 0, 1},
#define CONSUMER(from, may_skip, template) {from, NOTHING, may_skip, template, 0, 1},
#define CHOICE(hole, weight, template) {NOTHING, NOTHING, false, template, hole, weight},
#include "pieces.def"
};

// Around the edges of lanes and blocks.
static const int sizes[] = {0,  1,  2,   7,   8,   9,   31,   32,   33,   63,
                            64, 65, 100, 255, 256, 257, 4095, 4096, 4097, 70001};

typedef enum { NESTED, LET_STEPS, FUNCTIONS, FLOW, SPELLINGS } Spelling;

enum { MOST_STAGES = 5 };

typedef struct {
  GRand *random;
  bool may_skip;
  int depth; // of side inputs
} Generator;

static int below(const Generator *g, int limit) { return g_rand_int_range(g->random, 0, limit); }

// A piece with this hole that takes `from`, and that gives a list or not.
static const Piece *pick(Generator *g, char hole, Elements from, bool gives_list) {
  const Piece *chosen = NULL;
  int total = 0;
  for (const Piece *piece = pieces; piece < pieces + G_N_ELEMENTS(pieces); piece++) {
    if (piece->hole != hole || piece->from != from || (piece->to != NOTHING) != gives_list)
      continue;
    total += piece->weight;
    if (below(g, total) < piece->weight) chosen = piece;
  }
  g_assert(chosen);
  g->may_skip |= chosen->may_skip;
  return chosen;
}

static char *fill(Generator *g, const char *template, const char *input);

static const Piece *pick_integers(Generator *g, Elements from) {
  const Piece *piece = pick(g, 0, from, true);
  return piece->to == INTS ? piece : pick_integers(g, from);
}

static char *side_input(Generator *g) {
  g->depth++;
  char *list = fill(g, pick_integers(g, NOTHING)->template, NULL);
  if (g->depth == 1 && below(g, 2)) list = fill(g, pick_integers(g, INTS)->template, list);
  g->depth--;
  return list;
}

static char *fill_hole(Generator *g, char hole) {
  if (hole == 'L') return side_input(g);
  if (hole != 'N') return fill(g, pick(g, hole, NOTHING, false)->template, NULL);
  int size = sizes[below(g, G_N_ELEMENTS(sizes))];
  return below(g, 4) ? g_strdup_printf("(black-box %d)", size) : g_strdup_printf("%d", size);
}

static char *fill(Generator *g, const char *template, const char *input) {
  GString *text = g_string_new(NULL);
  for (; *template; template ++) {
    if (*template == '@')
      g_string_append(text, fill_hole(g, *++template));
    else if (*template == '$')
      g_string_append(text, input);
    else
      g_string_append_c(text, *template);
  }
  return g_string_free(text, false);
}

// One consumer of `input`, or if that is a variable, perhaps several.
static char *consume(Generator *g, Elements elements, const char *input, bool is_variable) {
  char *first = fill(g, pick(g, 0, elements, false)->template, input);
  if (!is_variable || below(g, 2)) return first;
  return g_strdup_printf("(list %s %s)", first, consume(g, elements, input, true));
}

// Each of these applies `left` more stages to `input`, and then a consumer.

static char *spell_lets(Generator *g, Elements elements, const char *input, int left) {
  char *name = g_strdup_printf("xs%d", left);
  const char *effect = below(g, 4) ? "" : fill_hole(g, 'E');
  const Piece *stage = left ? pick(g, 0, elements, true) : NULL;
  char *body = stage ? spell_lets(g, stage->to, fill(g, stage->template, name), left - 1)
                     : consume(g, elements, name, true);
  return g_strdup_printf("(let ([%s %s]) %s\n  %s)", name, input, effect, body);
}

static char *spell(Generator *g, Spelling spelling, Elements elements, const char *input,
                   int left) {
  if (spelling == LET_STEPS) return spell_lets(g, elements, input, left);
  if (left == 0) return consume(g, elements, input, false);
  const Piece *stage = pick(g, 0, elements, true);
  char *step = fill(g, stage->template, spelling == NESTED ? input : "in");
  if (spelling == FUNCTIONS)
    step = g_strdup_printf("(let () (define (step in) %s)\n  (step %s))", step, input);
  if (spelling == FLOW) step = g_strdup_printf("(~> (%s)\n  (esc (λ (in) %s)))", input, step);
  return spell(g, spelling, stage->to, step, left - 1);
}

Pipeline random_pipeline(GRand *random) {
  Generator g = {.random = random};
  const Piece *producer = pick(&g, 0, NOTHING, true);
  char *source = fill(&g, producer->template, NULL);
  Spelling spelling = below(&g, SPELLINGS);
  char *text = spell(&g, spelling, producer->to, source, below(&g, MOST_STAGES + 1));
  return (Pipeline){text, g.may_skip};
}

// The cycles of the call graph, by Tarjan's algorithm.
#include "lower/passes.h"

// A function's scratch.
typedef struct {
  int order, lowest;
  bool on_stack;
  bool recurs; // it calls a function on the stack, or one that recurs
} Visit;

typedef struct {
  Ctx *cx;
  bool only_tail_calls;
  GPtrArray *stack;
  int visited;
  Visit *current;
} Search;

static void visit_function(Search *search, Function *function);

static void follow_call(Expr *e, void *data) {
  Search *search = data;
  if (e->kind != EXPR_CALL) return;
  Function *callee = e->call.target;
  if (!callee->scratch) visit_function(search, callee);
  const Visit *visit = callee->scratch;
  if (visit->on_stack) search->current->lowest = MIN(search->current->lowest, visit->lowest);
  search->current->recurs |= visit->on_stack || (visit->recurs && !type_is_never(e->type));
}

static void follow_tail(Expr **tail, void *search) { follow_call(*tail, search); }

static void visit_function(Search *search, Function *function) {
  Visit *caller = search->current, *visit = function->scratch = NEW(search->cx, Visit);
  search->visited++;
  *visit = (Visit){search->visited, search->visited, true, false};
  guint bottom = search->stack->len;
  g_ptr_array_add(search->stack, function);
  search->current = visit;
  if (search->only_tail_calls)
    ir_tails(&function->body, follow_tail, search);
  else
    ir_walk(function->body, follow_call, search);
  search->current = caller;
  if (visit->lowest != visit->order) return;
  bool has_others = search->stack->len - bottom > 1;
  while (search->stack->len > bottom) {
    Function *member = g_ptr_array_steal_index(search->stack, search->stack->len - 1);
    ((Visit *)member->scratch)->on_stack = false;
    if (search->only_tail_calls) {
      member->tail_cycle = has_others ? visit->order : 0;
    } else {
      member->cycle = visit->order;
      member->recurs = visit->recurs;
    }
  }
}

static void search_program(Ctx *cx, Program *program, bool only_tail_calls) {
  FOR_EACH (Function *, function, program->functions) function->scratch = NULL;
  Search search = {cx, only_tail_calls, .stack = arena_list(cx)};
  FOR_EACH (Function *, function, program->functions) {
    if (!function->scratch) visit_function(&search, function);
  }
}

void mark_tail_cycles(Ctx *cx, Program *program) { search_program(cx, program, true); }
void find_cycles(Ctx *cx, Program *program) { search_program(cx, program, false); }

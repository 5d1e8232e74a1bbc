// A program: its files and submodules, which run one after another in one body.
#include "normalize/actors.h"
#include "normalize/modules.h"
#include "normalize/normalize.h"
#include "syntax/read.h"

enum { FUEL_PER_BYTE = 100 };

// How much is evident of what an expression gives. The order matters.
typedef enum { GIVES_VOID, GIVES_ONE_VALUE, GIVES_ANY_VALUES } Yield;

static Yield yield_of(const Expr *e) {
  switch (e->kind) {
  case EXPR_CONST: return e->constant->kind == DATUM_VOID ? GIVES_VOID : GIVES_ONE_VALUE;
  case EXPR_VAR:
  case EXPR_LAMBDA:
  case EXPR_FOR: return GIVES_ONE_VALUE;
  case EXPR_PRIM:
    if (e->prim.id == PRIM_VALUES || e->prim.id == PRIM_LIST_VALUES) return GIVES_ANY_VALUES;
    return g_str_equal(prim_row(e->prim.id)->result, "void") ? GIVES_VOID : GIVES_ONE_VALUE;
  case EXPR_IF: {
    Yield then = yield_of(e->branch.then), otherwise = yield_of(e->branch.otherwise);
    return MAX(then, otherwise);
  }
  case EXPR_LET: return yield_of(e->let.body);
  case EXPR_LETREC: return yield_of(e->letrec.body);
  case EXPR_CALL:
  case EXPR_JOIN:
  case EXPR_JUMP: break;
  }
  return GIVES_ANY_VALUES;
}

static Expr *printed(Expander *x, const Origin *at, Expr *e) {
  Yield yield = yield_of(e);
  if (yield == GIVES_VOID) return e;
  if (yield == GIVES_ONE_VALUE) return library_call(x, at, "%print-result", ARGS(e));
  Var *results = &new_variable(x, "results")->var;
  return nested_let(x, &(Params){.rest = results}, e,
                    library_call(x, at, "%print-results", ARGS(ir_var(x->cx, at, results))));
}

static void expand_module(Expander *x, Body *program, Module *module, SyntaxList forms) {
  Scope *outer = x->scope;
  x->scope = &module->scope;
  Scan scan = {.body = program};
  for (int i = 0; i < forms.count; i++) scan_form(x, &scan, forms.items[i]);
  for (int i = 0; i < scan.items.count; i++) {
    Item *item = scan.items.items[i];
    expand_item(x, item);
    if (!item->params) item->value = printed(x, origin_of(x, item->form), item->value);
  }
  export_provided(x, program, module);
  module->is_finished = true;
  x->scope = outer;
}

Module *expand_file(Expander *x, Body *program, const Source *source) {
  Module *module = module_new(x, source, NULL);
  g_hash_table_insert(x->modules, (void *)module_key(source->path), module);
  x->fuel += FUEL_PER_BYTE * (int64_t)source->size;
  Syntax forms = read_source(x->cx, source);
  x->has_given_up |= !forms;
  expand_module(x, program, module, forms ? syntax_items(forms, 0) : (SyntaxList){0});
  return module;
}

Expr *normalize_program(Ctx *cx, const Source *source) {
  int errors = cx->errors;
  Expander *x = expander_of(cx);
  Body *program = NEW(cx, Body);
  Module *module = expand_file(x, program, source);
  expand_module(x, program, module_new(x, source, module), module->main);
  if (cx->errors > errors || source->is_damaged) return NULL;

  bool has_actors = check_actors(x, program);
  Item end = {.value = ir_void(cx)};
  ARRAY_ADD(cx, &program->items, &end);
  Expr *e = flatten(x, block_end(&x->literals, order_body(x, program)));
  x->literals = (Block){0};
  if (has_actors) e = actor_program(x, e);
  finish_library(x);
  return cx->errors > errors ? NULL : e;
}

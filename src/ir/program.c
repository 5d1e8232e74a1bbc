// The tables of a first-order program.
#include "ir/program.h"

Program *program_new(Ctx *cx) {
  Program *program = NEW(cx, Program);
  program->functions = arena_list(cx);
  program->procedures = arena_list(cx);
  program->structs = arena_list(cx);
  program->struct_sites = arena_map(cx);
  program->statics = arena_list(cx);
  program->origins = arena_list(cx);
  program->origin_indices = arena_map(cx);
  return program;
}

Function *function_new(Ctx *cx, const char *name, Params params) {
  Function *function = NEW(cx, Function);
  *function = (Function){.name = name, .id = ++cx->next_id, .params = params};
  return function;
}

Cell *cell_new(Ctx *cx) {
  Cell *cell = NEW(cx, Cell);
  cell->type = type_of(cx, 0);
  return cell;
}

uint32_t program_site(Program *program, const Origin *at) {
  void *index;
  if (g_hash_table_lookup_extended(program->origin_indices, at, NULL, &index))
    return GPOINTER_TO_UINT(index);
  g_hash_table_insert(program->origin_indices, (void *)at, GUINT_TO_POINTER(program->origins->len));
  g_ptr_array_add(program->origins, (void *)at);
  return program->origins->len - 1;
}

Site *program_struct(Ctx *cx, Program *program, const StructInfo *info) {
  Site *site = g_hash_table_lookup(program->struct_sites, info);
  if (site) return site;
  // Inherited fields share the parent's cells, so the parent's accessors see what a child holds.
  Site *parent = info->parent ? program_struct(cx, program, info->parent) : NULL;
  if (parent) parent->is_extended = true;
  site = NEW(cx, Site);
  g_hash_table_insert(program->struct_sites, (void *)info, site);
  *site = (Site){.id = ++cx->next_id, .kind = KIND_STRUCT, .info = info};
  site->cells = NEW_ARRAY(cx, Cell *, info->field_count);
  for (int i = 0; i < info->field_count; i++)
    site->cells[i] = parent && i < parent->info->field_count ? parent->cells[i] : cell_new(cx);
  g_ptr_array_add(program->structs, site);
  return site;
}

bool struct_is_final(const Program *program, const StructInfo *info) {
  const Site *site = g_hash_table_lookup(program->struct_sites, info);
  return site && !site->is_extended;
}

const Type *field_type(Ctx *cx, Program *program, const Type *pair, const StructInfo *info,
                       int index) {
  if (info) return program_struct(cx, program, info)->cells[index]->type;
  return index ? cdr_type(cx, pair) : car_type(cx, pair);
}

Expr *ir_direct_call(Ctx *cx, const Origin *at, Function *target, int count, Expr *const *args) {
  Expr *call = ir_call(cx, at, count, args);
  call->call.named = call->call.target = target;
  return call;
}

Expr *ir_jump(Ctx *cx, const Origin *at, Label *label, int count, Expr *const *args) {
  Expr *jump = ir_node(cx, EXPR_JUMP, at, count, args);
  jump->jump.label = label;
  jump->type = type_of(cx, 0);
  return jump;
}

bool ir_is_projection(const Expr *e) {
  static const bool projects[PRIM_COUNT] = {
      [PRIM_CAR] = true,        [PRIM_CDR] = true,         [PRIM_LIST_ELEMENT] = true,
      [PRIM_LIST_TAIL] = true,  [PRIM_VECTOR_REF] = true,  [PRIM_UNBOX] = true,
      [PRIM_STRUCT_REF] = true, [PRIM_CLOSURE_REF] = true, [PRIM_STATIC_REF] = true,
      [PRIM_CHECK] = true,
  };
  return e->kind == EXPR_PRIM && projects[e->prim.id] && e->prim.racing != RACING_LOCKED;
}

const Type *slot_type(const Var *slot) { return slot->type->sites[0]->cells[CELL_CONTENT]->type; }

Expr *ir_last(const Expr *e) {
  while (e->kind == EXPR_LET) e = e->let.body;
  return (Expr *)e;
}

static void find_jump(Expr **tail, void *found) { *(bool *)found |= (*tail)->kind == EXPR_JUMP; }

bool ir_may_jump(Expr *e) {
  bool jumps = false;
  ir_tails(&e, find_jump, &jumps);
  return jumps;
}

void program_print(GString *out, const Program *program) {
  FOR_EACH (Function *, function, program->functions) {
    g_string_append_printf(out, "(function %s.%u (", function->name, function->id);
    for (int i = 0; i < function->params.count; i++) {
      const Var *param = function->params.vars[i];
      g_string_append_printf(out, "%s%s.%u", i ? " " : "", param->name, param->id);
    }
    g_string_append(out, ")\n");
    ir_print(out, function->body);
    g_string_append(out, ")\n\n");
  }
}

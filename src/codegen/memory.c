// Allocating records, counting references, and freeing. The common cases are in line, except in
// cold code, where calls take LLVM less time.
#include "codegen/emit.h"

// ---- Free lists ----

static Ref free_list(Gen *g, size_t size) {
  if (size > WEFT_LARGEST_SMALL || g->frame->is_cold) return NULL;
  return offset(g, thread_local_address(g, "weft_free_lists"),
                weft_size_class(size) * sizeof(void *));
}

static Ref allocate(Gen *g, size_t size) {
  Ref list = free_list(g, size), bytes = integer(g->i64, (int64_t)size);
  if (!list) return call_c(g, "weft_block_take", g->pointer, REFS(bytes));
  Ref reused = load(g, g->pointer, list, MEMORY_FREE_LIST);
  Ref next = load(g, g->pointer, reused, MEMORY_ANY);
  BasicBlock empty = when(g, LLVMBuildIsNotNull(g->builder, next, ""), LIKELY);
  BasicBlock popped = current_block(g), done = new_block(g);
  store(g, next, list, MEMORY_FREE_LIST);
  jump(g, done);
  enter(g, empty);
  Ref fresh = call_seldom(g, "weft_allocate", g->pointer, REFS(bytes));
  continue_in(g, done);
  Ref block = phi(g, reused, popped);
  LLVMAddIncoming(block, &fresh, &empty, 1);
  return block;
}

// The stores go to what were a count and fields, so they are in no class of memory.
static void free_block(Gen *g, Ref block, size_t size) {
  Ref list = free_list(g, size);
  BasicBlock done = new_block(g);
  if (list) {
    Ref first = load(g, g->pointer, list, MEMORY_FREE_LIST);
    Ref depth = load(g, g->i64, offset(g, first, offsetof(WeftFreeBlock, depth)), MEMORY_ANY);
    BasicBlock full = when(g, compare_with(g, LLVMIntSLT, depth, WEFT_FREE_LIST_DEPTH), LIKELY);
    store(g, first, block, MEMORY_ANY);
    store(g, with(g, LLVMAdd, depth, 1), offset(g, block, offsetof(WeftFreeBlock, depth)),
          MEMORY_ANY);
    store(g, block, list, MEMORY_FREE_LIST);
    jump(g, done);
    enter(g, full);
  }
  call_seldom(g, "weft_block_return", g->none, REFS(block));
  continue_in(g, done);
}

Ref new_record(Gen *g, uint32_t shape, int count, const Val *fields) {
  Ref record = allocate(g, weft_record_size(count));
  store(g, integer(g->i64, (int64_t)shape << 32 | 1), record, MEMORY_COUNT);
  for (int i = 0; i < count; i++) store_place(g, field_place(g, record, i), fields[i]);
  return record;
}

// ---- Counts ----

static Ref count_of(Gen *g, Val v) { return load(g, g->i32, as_pointer(g, v), MEMORY_COUNT); }

// The number of fields in every object of this type, if all are records that hold no object; else
// 0.
static int plain_field_count(const Type *type) {
  Kinds kinds = type->kinds & KINDS_COUNTED;
  const Type *const *fields = NULL, *halves[] = {type->car, type->cdr};
  int count = 0;
  if (type->wild) return 0;
  if (kinds == KIND_STRUCT && type->site_count == 1) {
    const Site *site = type->sites[0];
    for (; count < site->info->field_count; count++)
      if (type_is_counted(site->cells[count]->type)) return 0;
    return count;
  }
  if (kinds == KIND_PROCEDURE) {
    fields = type->captures;
    count = type->procedure->capture_count;
  } else if (!(kinds & ~KINDS_PAIR) && type->cdr) {
    fields = halves;
    count = 2;
  }
  for (int i = 0; i < count; i++)
    if (type_is_counted(fields[i])) return 0;
  return count;
}

static void increment(Gen *g, Val v, BasicBlock done) {
  Ref count = count_of(g, v);
  BasicBlock other = when(g, compare_with(g, LLVMIntSGT, count, 0), LIKELY);
  store(g, with(g, LLVMAdd, count, 1), as_pointer(g, v), MEMORY_COUNT);
  jump(g, done);
  enter(g, other);
  require(g, compare_with(g, LLVMIntNE, count, 0), done);
  call_seldom(g, "weft_retain_shared", g->none, REFS(as_pointer(g, v)));
}

// `is_rare` says that it is seldom the last reference.
static void decrement(Gen *g, Val v, BasicBlock done, bool is_rare) {
  Ref count = count_of(g, v);
  BasicBlock other = when(g, compare_with(g, LLVMIntSGT, count, 1), EVEN_ODDS);
  store(g, with(g, LLVMSub, count, 1), as_pointer(g, v), MEMORY_COUNT);
  jump(g, done);
  enter(g, other);
  require(g, compare_with(g, LLVMIntNE, count, 0), done);
  (is_rare ? call_seldom : call_c)(g, "weft_release_last", g->none, REFS(as_int(g, v), v.tag));
}

static void give_up(Gen *g, Val v, BasicBlock done) {
  int fields = plain_field_count(v.type);
  if (fields) {
    BasicBlock is_used = when(g, compare_with(g, LLVMIntEQ, count_of(g, v), 1), EVEN_ODDS);
    free_block(g, as_pointer(g, v), weft_record_size(fields));
    jump(g, done);
    enter(g, is_used);
  }
  decrement(g, v, done, fields || (v.type->kinds & KINDS_COUNTED) == KIND_FRACTION);
}

static void adjust_count(Gen *g, Val v, void (*step)(Gen *, Val, BasicBlock), const char *whole) {
  if (!type_is_counted(v.type) || val_is_constant(v)) return;
  if (type_is_tuple(v.type)) {
    for (int i = 0; i < v.type->value_count; i++) adjust_count(g, v.items[i], step, whole);
    return;
  }
  if (g->frame->is_cold) {
    call_c(g, whole, g->none, REFS(as_int(g, v), v.tag));
    return;
  }
  // A fraction is the one counted value that a number may be, and few numbers are.
  bool is_rare = (v.type->kinds & KINDS_COUNTED) == KIND_FRACTION;
  BasicBlock done = when(g, has_kinds(g, v, KINDS_COUNTED), is_rare ? UNLIKELY : EVEN_ODDS);
  step(g, v, done);
  continue_in(g, done);
}

void retain(Gen *g, Val v) { adjust_count(g, v, increment, "weft_retain_value"); }
void release(Gen *g, Val v) { adjust_count(g, v, give_up, "weft_release_value"); }

// ---- Trading a record for its fields ----

static Val field_of(Gen *g, const Expr *open, Val record, int index) {
  const Type *type = field_type(g->cx, g->program, record.type, open->prim.info, index);
  if (open->prim.info) return load_place(g, field_place(g, as_pointer(g, record), index), type);
  return (index ? emit_cdr : emit_car)(g, record, type);
}

Val emit_open(Gen *g, const Expr *e, Val record) {
  const StructInfo *info = e->prim.info;
  int field_count = info ? info->field_count : 2, count = 0;
  Val *wanted = NEW_ARRAY(g->cx, Val, field_count);
  for (int i = 0; i < field_count; i++)
    if (e->prim.index >> i & 1) wanted[count++] = field_of(g, e, record, i);
  Ref is_record = info ? integer(g->i1, true) : invert(g, is_flat(g, record));
  Ref is_last = compare_with(g, LLVMIntEQ, count_of(g, record), 1);
  BasicBlock stays = when(g, both(g, is_record, is_last), EVEN_ODDS), done = new_block(g);
  for (int i = 0; i < field_count; i++) {
    const Type *type = field_type(g->cx, g->program, record.type, info, i);
    if (!(e->prim.index >> i & 1) && type_is_counted(type))
      release(g, load_place(g, field_place(g, as_pointer(g, record), i), type));
  }
  free_block(g, as_pointer(g, record), weft_record_size(field_count));
  jump(g, done);
  enter(g, stays);
  for (int i = 0; i < count; i++) retain(g, wanted[i]);
  decrement(g, record, done, is_record == like(is_record, true));
  continue_in(g, done);
  return count == 1 ? wanted[0] : (Val){e->type, .items = wanted};
}

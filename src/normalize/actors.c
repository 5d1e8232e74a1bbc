// The forms that define an actor or name a message. prelude/actors.weft has the others.
//
// A message is a struct whose type is decided by its name and its number of arguments, so inference
// carries the types of the arguments from every `send` to every `await`.
#include "normalize/expander.h"

// `name [#:tag tag] operand ...`, as `send`, `contribute` and a clause of `await` have it.
typedef struct {
  Syntax name, tag;
  SyntaxList operands;
} Message;

static bool read_message(Expander *x, Syntax list, int position, Message *message) {
  if (!has_length(list, position + 1, -1) || !syntax_is_identifier(item(list, position)))
    return false;
  message->name = item(list, position++);
  message->tag = syntax(x, list->span, "%unset");
  if (position + 1 < list->list.count && syntax_is_keyword(item(list, position), "tag")) {
    message->tag = item(list, position + 1);
    position += 2;
  }
  message->operands = syntax_items(list, position);
  for (int i = 0; i < message->operands.count; i++)
    if (is_keyword(message->operands.items[i])) return false;
  return true;
}

// ---- The structs ----

typedef struct {
  Expander *x;
  Span span;
  const StructInfo *info;
} MessageType;

// `role` keeps the values that are contributed apart from those that are sent.
static MessageType message_type(Expander *x, Span span, const char *role, Syntax name, int size) {
  if (!x->messages) x->messages = arena_map(x->cx);
  const char *key = g_intern_string(arena_printf(x->cx, "%s %d %s", role, size, name->symbol.name));
  StructInfo *info = g_hash_table_lookup(x->messages, key);
  if (!info) {
    info = NEW(x->cx, StructInfo);
    *info = (StructInfo){.name = name->symbol.name,
                         .field_count = size,
                         .is_mutable = NEW_ARRAY(x->cx, bool, size + 1)};
    g_hash_table_insert(x->messages, (void *)key, info);
  }
  return (MessageType){x, span, info};
}

static Syntax struct_procedure(const MessageType *type, PrimId id, int field) {
  Expander *x = type->x;
  Binding *binding = NEW(x->cx, Binding);
  *binding = (Binding){.kind = BINDING_PRIMITIVE,
                       .name = type->info->name,
                       .scope = &x->library->scope,
                       .primitive = {.id = id, .arity = -1, .field = field, .info = type->info}};
  return syntax_credit(x, syntax_bound(x, type->span, binding), x->credit->name, NULL);
}

// Evaluates `to`, the tag and the arguments in that order.
static Syntax post(Expander *x, Span span, Syntax to, Message message) {
  MessageType type = message_type(x, span, "send", message.name, message.operands.count);
  return syntax(x, span, "(%post (%check-address ~) (quote ~) ~ (~ ~@))", to, message.name,
                message.tag, struct_procedure(&type, PRIM_STRUCT_NEW, 0), message.operands);
}

// ---- The forms ----

static Syntax derive_define_actor(Expander *x, Syntax form) {
  Syntax header = has_length(form, 3, -1) ? item(form, 1) : form;
  if (header == form || header->kind != DATUM_LIST || header->list.count == 0 ||
      !syntax_is_identifier(item(header, 0)))
    return bad_syntax(x, form, header, "`(name parameter ...)` and a body");
  return syntax(x, form->span, "(define ~ (%life-of ~ ~@))", header, item(header, 0),
                syntax_items(form, 2));
}

static Syntax derive_send(Expander *x, Syntax form) {
  Message message;
  if (read_message(x, form, 2, &message)) return post(x, form->span, item(form, 1), message);
  bad_syntax(x, form, form, "an actor, the name of a message, perhaps `#:tag n`, and arguments");
  syntax_hint(x, "the name is not quoted, as in `(send parent done 42)`");
  return syntax(x, form->span, "%void");
}

static Syntax derive_contribute(Expander *x, Syntax form) {
  Message message;
  if (!read_message(x, form, 2, &message) || message.operands.count != 2)
    return bad_syntax(x, form, form,
                      "an actor, the name of a message, perhaps `#:tag n`, a function and a value");
  Span span = form->span;
  MessageType type = message_type(x, span, "contribute", message.name, 1);
  Syntax to = syntax_fresh(x, span, "to"), tag = syntax_fresh(x, span, "tag"),
         f = syntax_fresh(x, span, "f");
  Message total = {message.name, tag, {0}};
  syntax_add(x, &total.operands,
             syntax(x, span,
                    "(%combine-contributions"
                    " ~ (λ (part) (if (~ part) (~ part) (%fail-contribution (quote ~)))))",
                    f, struct_procedure(&type, PRIM_STRUCT_IS, 0),
                    struct_procedure(&type, PRIM_STRUCT_REF, 0), message.name));
  return syntax(x, span,
                "(let ([~ (%check-address ~)] [~ ~] [~ ~]) (%contribute-with (~ ~) (λ () ~)))", to,
                item(form, 1), tag, message.tag, f, message.operands.items[0],
                struct_procedure(&type, PRIM_STRUCT_NEW, 0), message.operands.items[1],
                post(x, span, to, total));
}

// What the clauses of an `await` add to each part of its expansion.
typedef struct {
  SyntaxList tags, expectations, messages, parameters;
} Await;

static void add_clause(Expander *x, Await *await, Span span, Message clause) {
  MessageType type = message_type(x, span, "send", clause.name, clause.operands.count);
  Syntax tag = syntax_fresh(x, span, "tag"), message = syntax_fresh(x, span, "message");
  syntax_add(x, &await->tags, syntax(x, span, "[~ ~]", tag, clause.tag));
  syntax_add(x, &await->expectations, syntax(x, span, "(%expect (quote ~) ~)", clause.name, tag));
  syntax_add(x, &await->messages,
             syntax(x, span, "[~ (let ([m (%received ~d)]) (if (~ m) m (%fail-message m ~d)))]",
                    message, await->messages.count, struct_procedure(&type, PRIM_STRUCT_IS, 0),
                    clause.operands.count));
  for (int i = 0; i < clause.operands.count; i++)
    syntax_add(x, &await->parameters,
               syntax(x, span, "[~ (~ ~)]", clause.operands.items[i],
                      struct_procedure(&type, PRIM_STRUCT_REF, i), message));
}

static bool are_identifiers(SyntaxList list) {
  for (int i = 0; i < list.count; i++)
    if (!syntax_is_identifier(list.items[i])) return false;
  return true;
}

static Syntax derive_await(Expander *x, Syntax form) {
  if (!has_length(form, 2, -1) || !has_length(item(form, 1), 1, -1))
    return bad_syntax(x, form, form, "a list of at least one clause, and a body");
  SyntaxList clauses = syntax_items(item(form, 1), 0), body = syntax_items(form, 2);
  if (body.count == 0) syntax_add(x, &body, syntax(x, form->span, "%void"));
  Await await = {0};
  for (int i = 0; i < clauses.count; i++) {
    Message clause;
    if (!read_message(x, clauses.items[i], 0, &clause) || !are_identifiers(clause.operands))
      return bad_syntax(x, form, clauses.items[i],
                        "a clause `[name parameter ...]` or `[name #:tag n parameter ...]`");
    add_clause(x, &await, clauses.items[i]->span, clause);
  }
  return syntax(x, form->span,
                "(let (~@)"
                "  (%suspend (λ (resume) (%begin-await ~d resume) ~@))"
                "  (let (~@) (let (~@) ~@)))",
                await.tags, clauses.count, await.expectations, await.messages, await.parameters,
                body);
}

const DerivedForm actor_forms[] = {
    {"define-actor", derive_define_actor},
    {"send", derive_send},
    {"contribute", derive_contribute},
    {"await", derive_await},
    {NULL, NULL},
};

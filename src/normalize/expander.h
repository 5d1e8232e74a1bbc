// What the parts of the expander share.
//
// The expander turns syntax into a nested tree of IR nodes, which `flatten` makes the normal form.
// In the nested tree an operand may be any expression, an assigned variable is not yet a box, and
// every Var but the library's is the start of a Variable.
//
// Hygiene is by renaming: each symbol that a macro introduces gets an Alias, fresh for that
// expansion. Unless the expansion binds it, it means what the symbol meant where the macro stands.
#pragma once

#include "ir/ir.h"
#include "normalize/derived.h"

typedef struct Binding Binding;
typedef struct Body Body;
typedef struct Item Item;
typedef struct Macro Macro;
typedef struct Module Module;
typedef struct Signature Signature;

typedef struct {
  Var var;
  Item *item; // its definition, if it has one
  bool is_assigned;
  bool may_be_unset; // it may be read before its definition has run
  const Signature *signature; // of the function that defines it, if that has optional arguments
  const Expr *same_as; // an atom that takes its place; belongs to `flatten`
} Variable;

static inline Variable *variable_of(Var *var) { return (Variable *)var; }

// The `index` of a PRIM_SET_BOX in the nested tree whose first operand is the variable to assign.
enum { ASSIGNS_VARIABLE = 1 };

typedef struct {
  Module *module;
  int depth; // 0 for the module's own scope
  ARRAY_OF(Binding *) bindings;
} Scope;

typedef struct Alias {
  Syntax original;
  Scope *scope;
  struct Renamer *renamer; // the expansion that made it, if any
  Binding *binding; // if set, what it means, in place of the above
} Alias;

typedef struct Credit {
  const char *name, *hint;
} Credit;

typedef struct {
  const char *name;
  Binding *binding;
} Export;

typedef ARRAY_OF(Export) Exports;

struct Module {
  Scope scope;
  Module *parent; // the module that a submodule stands in
  const Source *source;
  GHashTable *definitions, *imports; // from an identifier's key to its Binding
  Exports exports;
  ARRAY_OF(const char *) libraries; // those that it requires
  SyntaxList provides, main; // put off until the rest has been expanded
  bool is_finished;
};

// One form of a body.
struct Item {
  Body *body;
  Params *params; // what it defines; NULL for an expression
  Syntax form;
  int macro_depth; // where it was found
  Expr *value;
  ARRAY_OF(Item *) needs; // the definitions in the same body that it mentions
  bool is_read_early; // by an earlier form, outside any function
  bool is_placed; // this and the rest belong to order.c
  int visit, lowest_visit;
};

typedef ARRAY_OF(Item *) Items;

// Forms with the meaning of letrec*. All of a program's modules share one body.
struct Body {
  Items items;
  Item *current;
  int lambda_depth;
};

// Where the definitions of a scope are gathered before any is expanded.
typedef struct {
  Body *body; // NULL in the prelude
  Items items;
  bool ends_in_expression;
} Scan;

typedef struct StructType {
  StructInfo info;
  Binding *constructor, *predicate;
  Binding **accessors; // for each field, the parent's too
  const char **field_names;
  ARRAY_OF(Binding *) bindings; // all that the definition made
} StructType;

typedef enum {
  BINDING_VARIABLE,
  BINDING_LIBRARY, // a definition of the prelude
  BINDING_CONSTANT,
  BINDING_PRIMITIVE, // a struct's procedures too
  BINDING_EXPRESSION_FORM,
  BINDING_DEFINITION_FORM,
  BINDING_DERIVED_FORM,
  BINDING_MACRO,
  BINDING_CLAUSES,
} BindingKind;

struct Binding {
  BindingKind kind;
  const char *name;
  const void *key;
  Scope *scope;
  Binding *shadowed; // the local binding of the same key that this one hides
  Macro *call_syntax; // tried first where it is called by name
  const Signature *signature; // of a function that takes keywords
  const StructType *structure; // of a struct's name
  Var *function; // what a LIBRARY or PRIMITIVE is as a value, once that is needed
  Role role;
  bool stops;
  union {
    Variable *variable;
    Syntax definition; // LIBRARY
    DatumKind constant;
    struct {
      PrimId id;
      int arity; // negative for any
      int field;
      const StructInfo *info;
    } primitive;
    Expr *(*expand)(Expander *x, Syntax form);
    void (*define)(Expander *x, Scan *scan, Syntax form);
    Syntax (*derive)(Expander *x, Syntax form);
    Macro *macro;
    SyntaxList clauses;
  };
};

struct Expander {
  Ctx *cx;
  Module *library;
  Scope *scope;
  GHashTable *locals; // from a key to its innermost Binding in the scopes now open
  GHashTable *templates; // from a template's text to its datum
  GHashTable *modules; // from an interned, resolved path to its Module
  GHashTable *messages; // from a message's name and size to its StructInfo; made on first use
  GHashTable *reported; // the names that an error has already dealt with
  ARRAY_OF(Binding *) unexpanded; // library functions that have been reached
  Block literals; // those made once, as the program starts
  const Credit *credit; // of the derived form being expanded
  Diagnostic *last_error;
  int lambda_depth, macro_depth;
  int64_t fuel; // how many more nodes may be made or expanded
  Syntax outermost_use; // of the program's own macros, the latest
  bool has_given_up;
};

typedef struct {
  const char *name;
  Expr *(*expand)(Expander *x, Syntax form);
} ExpressionForm;

typedef struct {
  const char *name;
  void (*define)(Expander *x, Scan *scan, Syntax form);
} DefinitionForm;

// Each table ends with a NULL name.
extern const ExpressionForm core_forms[];
extern const DefinitionForm definition_forms[], module_forms[], struct_definition_forms[];
extern const DerivedForm binding_forms[], conditional_forms[], quotation_forms[], lambda_forms[],
    struct_forms[], match_forms[], command_line_forms[], actor_forms[];

static inline Syntax item(Syntax list, int position) { return list->list.items[position]; }
static inline bool is_keyword(Syntax s) { return s->kind == DATUM_KEYWORD; }
static inline bool is_library_text(Span span) { return !span.source || span.source->is_library; }

// ---- scope.c ----

const void *identifier_key(Syntax identifier);
Module *module_new(Expander *x, const Source *source, Module *parent);
// Returns the scope to go back to.
Scope *scope_open(Expander *x);
void scope_close(Expander *x, Scope *outer);
// Binds in the current scope, and reports a name that is bound there twice.
Binding *bind(Expander *x, Syntax identifier, BindingKind kind);
Variable *new_variable(Expander *x, const char *name);
Variable *bind_variable(Expander *x, Syntax identifier);
// What the identifier means in `scope`, which is open or a module's; NULL if nothing.
Binding *resolve_in(Expander *x, Scope *scope, Syntax identifier);
// What `s` means here, looking through the prelude's aliases; NULL if it is no bound identifier.
Binding *meaning(Expander *x, Syntax s);
bool is_form(const Binding *binding);

// ---- syntax.c ----

// Gives each symbol of one expansion its alias.
typedef struct Renamer {
  Scope *scope;
  Span span; // replaces the spans of the template, unless `keeps_spans`
  bool keeps_spans;
  const Credit *credit;
  SyntaxList renamed;
} Renamer;

// What it renames takes `span` and `credit`; with a NULL span it keeps its own.
Renamer *renamer_new(Expander *x, Scope *scope, const Span *span, const Credit *credit);
Syntax rename_symbol(Expander *x, Renamer *renamer, Syntax symbol);
// The identifier `name`, as if the same macros had introduced it as did `model`.
Syntax rename_like(Expander *x, Syntax model, const char *name);
// `datum` with another span.
Datum *syntax_copy(Expander *x, Syntax datum, Span span);
Syntax syntax_symbol(Expander *x, Span span, const char *name);
// An identifier that means `binding` everywhere.
Syntax syntax_bound(Expander *x, Span span, Binding *binding);
// The items followed by `tail`, which may be NULL or a list.
Syntax syntax_dotted(Expander *x, Span span, SyntaxList items, Syntax tail);
// What is left of a list, perhaps dotted, after `count` items.
Syntax syntax_drop(Expander *x, Syntax list, int count);
// The name and hint under which a use of this identifier is reported.
const Credit *credit_of(Expander *x, Syntax identifier);
// Is it a proper list of `least` to `most` items? A negative `most` sets no limit.
bool has_length(Syntax s, int least, int most);
// Reports that `form`, or `part` of it, does not have the shape `usage`.
Syntax bad_syntax(Expander *x, Syntax form, Syntax part, const char *usage);

// ---- expand.c ----

Expr *expand(Expander *x, Syntax form);
const Origin *origin_of(Expander *x, Syntax form);
// Expands `list` into the operands of a new node.
Expr *expand_node(Expander *x, ExprKind kind, Syntax form, SyntaxList operands);
Expr *variable_reference(Expander *x, Syntax identifier, Variable *variable);
Expr *nested_let(Expander *x, const Params *params, Expr *value, Expr *body);
Expr *nested_assignment(Expander *x, const Origin *at, Expr *variable, Expr *value);
// Gives an anonymous function the name of the one variable that it is bound to.
void name_function(Expr *value, const Params *params);
// Charges for a list that is not empty, and says whether expansion has grown too large or deep.
bool is_past_limits(Expander *x, Syntax form);
// Expands a use of a macro or derived form by one step. The caller restores `macro_depth`.
Syntax expand_once(Expander *x, const Binding *binding, Syntax form);

// ---- core.c, quotation.c, lambda.c ----

// An expression that makes the datum, if it holds a regexp or hash literal; else NULL.
Syntax constant_maker(Expander *x, Syntax datum);
Expr *expand_constant(Expander *x, Syntax datum);
// Binds `(name ...)`, `(name ... . rest)` or `rest`.
Params bind_formals(Expander *x, Syntax formals);
// For a `lambda` with optional or keyword arguments, its signature; else NULL.
Signature *signature_of(Expander *x, Syntax lambda);
// Defines `name` as that function, by way of a core that takes every argument by position.
void define_with_signature(Expander *x, Scan *scan, Syntax name, Signature *signature, Role role);
// Makes a call of a function with optional arguments go straight to its core, if it can. This waits
// until it is known whether the function's variable is assigned.
void call_core_directly(Expander *x, Expr *call);
// A call of `callee` (NULL if unknown) as one without keywords, or NULL if it needs no change.
Syntax resolve_keywords(Expander *x, const Binding *callee, Syntax call);

// ---- body.c, order.c, flatten.c ----

void scan_form(Expander *x, Scan *scan, Syntax form);
Binding *define_value(Expander *x, Scan *scan, Syntax name, Syntax value, Role role);
void expand_item(Expander *x, Item *item);
// Expands the items of `form` from `from` on, in a scope of their own.
Expr *expand_body(Expander *x, Syntax form, int from);
// The body as LETs and LETRECs. Its last item is an expression, and gives the result.
Expr *order_body(Expander *x, Body *body);
Expr *flatten(Expander *x, Expr *nested);

// ---- forms.c ----

// The cheapest test of whether `subject` is `equal?` to the quoted datum.
Syntax equality_test(Expander *x, Syntax subject, Syntax datum);

// ---- struct.c. Each reports a name that is wrong, and then gives NULL or -1. ----

const StructType *struct_named(Expander *x, Syntax name);
int struct_field_named(Expander *x, const StructType *type, Syntax name);

// ---- macro.c ----

// `rules` are (PATTERN TEMPLATE) lists. NULL after an error; macro_apply accepts that.
Macro *macro_new(Expander *x, Syntax literals, SyntaxList rules);
// NULL if no rule matches.
Syntax macro_try(Expander *x, Macro *macro, Syntax form);
Syntax macro_apply(Expander *x, Macro *macro, Syntax form);
SyntaxList macro_templates(Expander *x, const Macro *macro);

// ---- library.c ----

// The compilation's expander, which is made, and the prelude read, on first use.
Expander *expander_of(Ctx *cx);
Binding *library_binding(Expander *x, const char *interned_name);
// A LIBRARY or PRIMITIVE binding as a value.
Expr *library_value(Expander *x, const Origin *at, Binding *binding);
// Normalises the library functions that have been reached.
void finish_library(Expander *x);
Expr *library_call(Expander *x, const Origin *at, const char *name, int count, Expr *const *args);
// Is this name of the library out of the sight of programs?
bool is_hidden(const char *name);
// All that the library defines, hidden or not, sorted by name.
Exports library_exports(Expander *x);

// ---- unbound.c ----

void report_unbound(Expander *x, Syntax identifier);
// Reports a form whose head is unbound. Returns whether its operands are likely to be expressions.
bool report_unbound_head(Expander *x, Syntax form);
// Reports the names in a form that will not be expanded which Racket has and weft lacks.
void report_unsupported_within(Expander *x, Syntax form);

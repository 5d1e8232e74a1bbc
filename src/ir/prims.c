// The rows of prims.def, with their signatures parsed on first use.
#include "ir/prims.h"

#include <glib.h>
#include <string.h>

static Prim rows[PRIM_COUNT] = {
#define PRIM(id, text, type, fx)                                                                   \
  [PRIM_##id] = {.name = (text), .signature = (type), .effects = (fx)},
#define RUNTIME(c_name, text, type, fx)                                                            \
  [PRIM_##c_name] = {.name = (text), .function = #c_name, .signature = (type), .effects = (fx)},
#include "ir/prims.def"
};

static const struct {
  const char *word;
  Kinds kinds;
} words[] = {
    {"any", KINDS_ANY},      {"key", KINDS_ANY},       {"value", KINDS_ANY},
    {"kept", KINDS_ANY},     {"number", KINDS_NUMBER}, {"int", KINDS_INT},
    {"byte", KIND_BYTE},     {"float", KIND_FLOAT},    {"fraction", KIND_FRACTION},
    {"bool", KINDS_BOOL},    {"false", KIND_FALSE},    {"true", KIND_TRUE},
    {"void", KIND_VOID},     {"eof", KIND_EOF},        {"unset", KIND_UNSET},
    {"null", KIND_NULL},     {"pair", KINDS_PAIR},     {"list", KINDS_LIST},
    {"char", KIND_CHAR},     {"symbol", KIND_SYMBOL},  {"keyword", KIND_KEYWORD},
    {"string", KIND_STRING}, {"bytes", KIND_BYTES},    {"vector", KIND_VECTOR},
    {"box", KIND_BOX},       {"struct", KIND_STRUCT},  {"procedure", KIND_PROCEDURE},
    {"hash", KIND_HASH},     {"set", KIND_SET},        {"table", KIND_HASH | KIND_SET},
    {"port", KIND_PORT},     {"regexp", KIND_REGEXP},  {"handle", KIND_HANDLE},
};

Kinds kinds_named(const char *text) {
  Kinds kinds = 0;
  g_auto(GStrv) parts = g_strsplit(text, "|", -1);
  for (char **part = parts; *part; part++) {
    size_t i = 0;
    while (i < G_N_ELEMENTS(words) && !g_str_equal(words[i].word, *part)) i++;
    if (i == G_N_ELEMENTS(words)) return 0;
    kinds |= words[i].kinds;
  }
  return kinds;
}

void kinds_write(GString *out, Kinds kinds) {
  for (size_t i = 0; i < G_N_ELEMENTS(words); i++) {
    size_t widest = i;
    for (size_t j = 0; j < G_N_ELEMENTS(words); j++)
      if (!(words[j].kinds & ~kinds) && words[j].kinds > words[widest].kinds &&
          !(words[i].kinds & ~words[j].kinds))
        widest = j;
    if (words[widest].kinds & ~kinds) continue;
    kinds &= ~words[widest].kinds;
    g_string_append_printf(out, "%s%s", words[widest].word, kinds ? "|" : "");
  }
}

static PrimParam parse_param(const char *word) {
  PrimParam param = {.owned = *word == '!'};
  word += param.owned;
  param.kinds = kinds_named(word);
  g_assert(param.kinds);
  if (g_str_equal(word, "key")) param.flow = FLOW_KEY;
  if (g_str_equal(word, "value")) param.flow = FLOW_VALUE;
  if (g_str_equal(word, "kept")) param.flow = FLOW_KEPT;
  return param;
}

static void parse_signature(Prim *prim) {
  const char *close = strchr(prim->signature, ')');
  g_autofree char *inside = g_strndup(prim->signature + 1, close - prim->signature - 1);
  g_auto(GStrv) params = g_strsplit(inside, " ", -1);
  for (char **word = params; *word; word++) {
    if (g_str_equal(*word, "..."))
      prim->variadic = true;
    else
      prim->params[prim->param_count++] = parse_param(*word);
  }
  prim->result = close + 2;
}

const Prim *prim_row(PrimId id) {
  if (!rows[id].result) parse_signature(&rows[id]);
  return &rows[id];
}

bool prim_named(const char *name, PrimId *id) {
  for (*id = 0; *id < PRIM_COUNT; ++*id)
    if (g_str_equal(rows[*id].name, name)) return true;
  return false;
}

const PrimParam *prim_param(const Prim *prim, int position) {
  return &prim->params[MIN(position, prim->param_count - 1)];
}

Effects prim_untyped_effects(PrimId id) {
  const Prim *prim = prim_row(id);
  Effects effects = prim->effects;
  for (int i = 0; i < prim->param_count; i++)
    if (prim->params[i].kinds != KINDS_ANY) effects |= FX_FAIL;
  return effects;
}

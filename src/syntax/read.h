// The reader: from source text to datums, by way of grammar.leg.
#pragma once

#include "syntax/datum.h"

enum { MAX_NESTING = 10000 };

// A regexp or hash literal is read as the list (LITERAL_MARK MAKER DATUM), where MAKER names the
// library function that makes the value from the datum.
#define LITERAL_MARK "#%literal"

static inline bool datum_is_literal(const Datum *d) {
  return d->kind == DATUM_LIST && d->list.count == 3 && d->list.items[0]->kind == DATUM_SYMBOL &&
         g_str_equal(d->list.items[0]->symbol.name, LITERAL_MARK);
}

// A list of the top-level forms, or NULL after reporting at least one error.
const Datum *read_source(Ctx *cx, const Source *source);

// Effects of untyped IR. They follow Var.value, so that must be current.
#pragma once

#include "ir/ir.h"

// These extend the FX_ bits of ir/prims.h. Reads and writes are kept apart, by what they touch.
enum {
  FX_UNKNOWN = 1 << 8, // calls a procedure that might do anything
  FX_EXIT = 1 << 9, // may end the program without failing
  FX_OPAQUE = 1 << 10, // black-box, which only the optimiser can notice
  FX_INPUT = 1 << 11, // opens a file, or walks a sequence, which might be a port
};

typedef enum { TOUCH_CALL, TOUCH_READ, TOUCH_WRITE } TouchKind;

// A use of whatever a variable holds, which is settled when that becomes known.
typedef struct {
  Var *var;
  TouchKind how;
  Kinds kinds; // of the object read or written
  int argument_count; // of a call, or -1 if that is not known
} Touch;

enum { MAX_TOUCHES = 12 };

typedef struct {
  unsigned bits;
  Kinds reads, writes; // of objects that no variable in scope names
  int touch_count;
  Touch touches[MAX_TOUCHES];
} Fx;

// Remembers the effects of functions and streams.
typedef struct Analyser Analyser;
// `has_active_sequences` tells whether walking a sequence of unknown kind might have effects.
Analyser *analyser_new(Ctx *cx, bool has_active_sequences);
// Fusion gives a stream the effects of its source, so what an earlier pass found no longer holds.
void forget_streams(Analyser *a);
// Can the program make a port, or a sequence that runs code as it is walked?
bool makes_active_sequences(Expr *program);

// Each adds to `fx`. These are the effects of evaluating `e`:
void add_effects(Analyser *a, Fx *fx, Expr *e);
// the same, where rules have yet to reach `e`, so that what is found must not be remembered:
void add_provisional_effects(Analyser *a, Fx *fx, Expr *e);
// of calling the procedure, or running the stream, that `atom` stands for:
void add_latent_effects(Analyser *a, Fx *fx, Expr *atom);
// and of a call of a stream or sink when it runs, apart from those of its operand `source`.
void add_stage_effects(Analyser *a, Fx *fx, Expr *call, const Var *source);

// Does it do anything but read, allocate or fail?
bool fx_acts(const Fx *fx);
// Does it do nothing but perhaps fail?
bool fx_is_pure(const Fx *fx);
// Might it have any of these bits, if need be through a procedure that it does not know?
bool fx_may(const Fx *fx, unsigned bits);
// Might `writer` change something that `reader` reads? `is_private` tells whether a variable is the
// only way to reach its object.
bool fx_disturbs(const Fx *writer, const Fx *reader, bool (*is_private)(const Var *var));

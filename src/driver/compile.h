// The passes, in order.
#pragma once

#include "driver/command.h"
#include "support/source.h"

// The form that the command asks for, or NULL after reporting at least one error.
GBytes *compile(Ctx *cx, const Command *command, const Source *source);

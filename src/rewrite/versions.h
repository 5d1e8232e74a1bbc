// Whether a .npy file holds floats is known only when it is opened. So that loops over it need not
// ask for each element, the code that follows the question is compiled once for each answer.
#pragma once

#include "ir/ir.h"

// Changes the program in place, and returns it.
Expr *version_by_element_type(Ctx *cx, Expr *program);

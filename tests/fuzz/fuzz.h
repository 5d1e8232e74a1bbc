// Each file beside this one is a libFuzzer target, which defines `fuzz`.
#pragma once

#include "support/source.h"

// Reporting errors is fine. A crash, a failed assertion or a hang is a finding.
void fuzz(Ctx *cx, const Source *source);

// Writing a file whole or not at all: the bytes go to a draft beside it, which takes its place when
// it is complete. If the program ends or is interrupted before that, the draft is removed.
#pragma once

#include <stdio.h>

typedef struct WeftDraft WeftDraft;

// The caller keeps `path` until the draft is committed.
WeftDraft *weft_draft_open(const char *path);
FILE *weft_draft_file(const WeftDraft *draft); // it may also be read, and sought in
void weft_draft_commit(WeftDraft *draft); // and frees it
void weft_draft_discard(WeftDraft *draft); // likewise

_Noreturn void weft_fail_writing(const char *path, const char *cause);

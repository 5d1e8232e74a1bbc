// An actor's kept messages and its waits. Only the thread that is running the actor uses them.
#pragma once

#include "runtime.h"

#include <sys/queue.h>

typedef enum {
  WEFT_MESSAGE,
  WEFT_FIRST_STEP, // its body is the step
  WEFT_CONTRIBUTION, // to a group; its tag is the round times the size, plus the member's index
} WeftLetterKind;

typedef struct WeftLetter {
  TAILQ_ENTRY(WeftLetter) link; // in an inbox, and then among the letters of its name
  TAILQ_ENTRY(WeftLetter) tag_link; // among those of its name and tag
  WeftArray *name;
  WeftValue tag, body; // a tag is unset if there is none
  WeftLetterKind kind;
  bool is_claimed;
} WeftLetter;
typedef TAILQ_HEAD(WeftLetters, WeftLetter) WeftLetters;

typedef struct {
  WeftArray *name;
  WeftValue tag;
  WeftLetter *letter; // its own, once the wait is ready
} WeftClause;

typedef struct WeftWait {
  TAILQ_ENTRY(WeftWait) link;
  WeftValue resume;
  uint32_t site;
  int32_t count;
  WeftClause clauses[];
} WeftWait;
typedef TAILQ_HEAD(WeftWaits, WeftWait) WeftWaits;

typedef struct {
  WeftWaits ready; // their clauses all have letters
  struct WeftChannel **buckets, *only_bucket;
  uint32_t bucket_count, channel_count;
} WeftMailbox;

// These take the values that they are given. The clauses start with no name, tag or letter.
WeftLetter *weft_letter_new(WeftLetterKind kind, WeftArray *name, WeftValue tag, WeftValue body);
WeftWait *weft_wait_new(int32_t count, WeftValue resume);
void weft_letter_free(WeftLetter *letter);
void weft_letters_free(WeftLetters *letters);
void weft_wait_free(WeftWait *wait);

void weft_mailbox_init(WeftMailbox *mailbox);
void weft_mailbox_clear(WeftMailbox *mailbox);
// Each takes what it is given, and makes ready the waits that then have all their letters.
void weft_mailbox_keep(WeftMailbox *mailbox, WeftLetter *letter);
void weft_mailbox_wait(WeftMailbox *mailbox, WeftWait *wait);
static inline void weft_mailbox_resume(WeftMailbox *mailbox, WeftWait *wait) {
  TAILQ_INSERT_TAIL(&mailbox->ready, wait, link);
}

// Empties the mailbox, but for its ready waits. Letters of one name keep their order.
void weft_mailbox_unpack(WeftMailbox *mailbox, WeftLetters *letters, WeftWaits *waits);

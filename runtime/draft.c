// A draft takes the permissions of the file that it replaces, and leaves a link to that file alone.
#include "draft.h"

#include "runtime.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct WeftDraft {
  const char *path;
  char *target; // the path with its links followed
  char *name; // of the draft; NULL for a device or a pipe, which gets a copy of it
  FILE *file;
  WeftCleanup removal;
};

void weft_fail_writing(const char *path, const char *cause) {
  weft_fail("cannot write %s: %s", path, cause);
}

static void remove_draft(void *name) { unlink(name); }

// ---- Signals that end the program ----

enum { MOST_WATCHED = 16 };
static char *_Atomic watched[MOST_WATCHED]; // the names of open drafts, for a handler to read

static void remove_drafts_and_die(int number) {
  for (int i = 0; i < MOST_WATCHED; i++) {
    const char *name = atomic_exchange(&watched[i], NULL);
    if (name) unlink(name);
  }
  (void)raise(number);
}

static void catch_signals(void) {
  static const int numbers[] = {SIGHUP, SIGINT, SIGPIPE, SIGTERM};
  for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++) {
    struct sigaction old, new = {.sa_handler = remove_drafts_and_die, .sa_flags = SA_RESETHAND};
    if (sigaction(numbers[i], NULL, &old) == 0 && old.sa_handler == SIG_DFL)
      sigaction(numbers[i], &new, NULL);
  }
}

static void replace_watched(char *old, char *new) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, catch_signals);
  for (int i = 0; i < MOST_WATCHED; i++)
    if (atomic_compare_exchange_strong(&watched[i], &(char *){old}, new)) return;
}

// ---- Drafts ----

static void create_beside_target(WeftDraft *draft) {
  const char *slash = strrchr(draft->target, '/');
  int folder_length = slash ? (int)(slash + 1 - draft->target) : 0;
  do {
    free(draft->name);
    if (asprintf(&draft->name, "%.*s.weft-%08x", folder_length, draft->target, arc4random()) < 0)
      weft_fail_memory();
    draft->file = fopen(draft->name, "w+bxe");
  } while (!draft->file && errno == EEXIST);
  if (!draft->file) weft_fail_writing(draft->path, strerror(errno));
  draft->removal = (WeftCleanup){.run = remove_draft, .data = draft->name};
  weft_cleanup_add(&draft->removal);
  replace_watched(NULL, draft->name);
}

WeftDraft *weft_draft_open(const char *path) {
  WeftDraft *draft = weft_reallocate(NULL, sizeof *draft);
  *draft = (WeftDraft){.path = path};
  struct stat old;
  bool exists = stat(path, &old) == 0;
  if (exists && !S_ISREG(old.st_mode)) {
    if (S_ISDIR(old.st_mode)) weft_fail_writing(path, strerror(EISDIR));
    if (!(draft->file = tmpfile())) weft_fail_writing(path, strerror(errno));
    return draft;
  }
  draft->target = exists ? realpath(path, NULL) : strdup(path);
  if (!draft->target || (exists && access(path, W_OK) != 0))
    weft_fail_writing(path, strerror(errno));
  create_beside_target(draft);
  if (exists) fchmod(fileno(draft->file), old.st_mode & ACCESSPERMS);
  return draft;
}

FILE *weft_draft_file(const WeftDraft *draft) { return draft->file; }

static void free_draft(WeftDraft *draft) {
  if (draft->name) {
    replace_watched(draft->name, NULL);
    weft_cleanup_remove(&draft->removal);
  }
  free(draft->name);
  free(draft->target);
  free(draft);
}

static bool copy_to_device(const WeftDraft *draft) {
  FILE *device = fseek(draft->file, 0, SEEK_SET) == 0 ? fopen(draft->path, "wbe") : NULL;
  if (!device) return false;
  char block[BUFSIZ];
  for (size_t size = sizeof block; size == sizeof block && !ferror(draft->file);)
    size = fwrite(block, 1, fread(block, 1, sizeof block, draft->file), device);
  bool is_whole = !ferror(device);
  return fclose(device) == 0 && is_whole;
}

void weft_draft_commit(WeftDraft *draft) {
  if ((!draft->name && !copy_to_device(draft)) || ferror(draft->file) || fclose(draft->file) != 0 ||
      (draft->name && rename(draft->name, draft->target) != 0))
    weft_fail_writing(draft->path, strerror(errno));
  free_draft(draft);
}

void weft_draft_discard(WeftDraft *draft) {
  (void)fclose(draft->file);
  if (draft->name) remove_draft(draft->name);
  free_draft(draft);
}

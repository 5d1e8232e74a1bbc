// The cache of verdicts. Files appear by renaming, so runs at the same time need no locks.
#include "check/check.h"
#include "driver/files.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { DIGEST_SIZE = 64, KEPT_SECONDS = 30 * 24 * 60 * 60 };

// It covers the key too, so that a file under another's name is not believed.
static char *checksum(const char *key, const char *text) {
  g_autofree char *both = g_strconcat(key, text, NULL);
  return g_compute_checksum_for_string(G_CHECKSUM_SHA256, both, -1);
}

json_t *verdict_load(const char *folder, const char *key) {
  g_autofree char *path = g_build_filename(folder, key, NULL), *entry = NULL;
  size_t size = 0;
  if (!g_file_get_contents(path, &entry, &size, NULL) || size <= DIGEST_SIZE) return NULL;
  g_autofree char *expected = checksum(key, entry + DIGEST_SIZE);
  if (memcmp(entry, expected, DIGEST_SIZE) != 0) return NULL;
  utimensat(AT_FDCWD, path, NULL, 0); // still in use
  return json_loads(entry + DIGEST_SIZE, 0, NULL);
}

bool verdict_store(const char *folder, const char *key, const json_t *verdict) {
  g_autofree char *text = json_dumps(verdict, JSON_COMPACT), *sum = checksum(key, text);
  g_autofree char *path = g_build_filename(folder, key, NULL);
  char *entry = g_strconcat(sum, text, NULL);
  g_autoptr(GBytes) bytes = g_bytes_new_take(entry, strlen(entry));
  return g_mkdir_with_parents(folder, 0777) == 0 && replace_file(path, bytes, 0666);
}

void forget_old_verdicts(const char *folder) {
  g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
  for (const char *name; entries && (name = g_dir_read_name(entries));) {
    g_autofree char *path = g_build_filename(folder, name, NULL);
    struct stat status;
    if (strlen(name) == DIGEST_SIZE && lstat(path, &status) == 0 &&
        status.st_mtime < time(NULL) - KEPT_SECONDS)
      unlink(path);
  }
}

// An entry is one file: the executable, then a manifest, then the manifest's size. Entries appear
// by renaming and are run through the descriptor that was checked, so processes need no locks.
#include "driver/cache.h"

#include "codegen/codegen.h"
#include "driver/files.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_ENTRIES = 256, MAX_TOTAL_SIZE = 256 << 20 };

// The warnings, then the path and the digest of each required file.
#define MANIFEST_TYPE G_VARIANT_TYPE("(aya(ays))")

static const char *cache_folder(Ctx *cx) {
  return arena_printf(cx, "%s/weft/run", g_get_user_cache_dir());
}

static const char *entry_path(Ctx *cx, const char *name) {
  return arena_printf(cx, "%s/%s", cache_folder(cx), name);
}

static const char *digest(Ctx *cx, const char *bytes, size_t size) {
  g_autofree char *text = g_compute_checksum_for_data(G_CHECKSUM_SHA256, (const void *)bytes, size);
  return arena_printf(cx, "%s", text);
}

static void add_field(GString *key, const char *text) {
  g_string_append_len(key, text, (gssize)strlen(text) + 1);
}

// The compiler is too large to hash on each run, and every change to a file moves its ctime.
const char *compiler_identity(Ctx *cx) {
  struct stat compiler = {0};
  stat("/proc/self/exe", &compiler);
  return arena_printf(cx, "%lu %lu %ld %ld.%ld", compiler.st_dev, compiler.st_ino, compiler.st_size,
                      compiler.st_ctim.tv_sec, compiler.st_ctim.tv_nsec);
}

const char *cache_key(Ctx *cx, const Source *source) {
  const Options *options = &cx->options;
  g_autofree char *folder = g_get_current_dir();
  g_autoptr(GString) key = g_string_new(NULL);
  add_field(key, compiler_identity(cx));
  add_field(key, arena_printf(cx, "%d %d %d %d %d", options->level, options->parallel,
                              options->reassociate, options->debug_info, options->mpi));
  add_field(key, codegen_target(cx));
  add_field(key, folder);
  add_field(key, source->path); // the executable's errors show it
  add_field(key, digest(cx, source->text, source->size));
  for (char **rule = options->disabled_rules; rule && *rule; rule++) add_field(key, *rule);
  for (char **path = options->rule_files; path && *path; path++)
    add_field(key, arena_printf(cx, "--rules %s", *path));
  return digest(cx, key->str, key->len);
}

// ---- Finding an entry ----

static GVariant *read_manifest(int descriptor) {
  g_autoptr(GBytes) entry = map_descriptor(descriptor);
  uint64_t size = 0;
  if (!entry || g_bytes_get_size(entry) < sizeof size) return NULL;
  size_t end = g_bytes_get_size(entry) - sizeof size;
  memcpy(&size, (const char *)g_bytes_get_data(entry, NULL) + end, sizeof size);
  if (size == 0 || size > end) return NULL;
  g_autoptr(GBytes) bytes = g_bytes_new_from_bytes(entry, end - size, size);
  return g_variant_ref_sink(g_variant_new_from_bytes(MANIFEST_TYPE, bytes, false));
}

static bool is_unchanged(Ctx *cx, const char *path, const char *expected) {
  g_autofree char *text = NULL;
  size_t size = 0;
  return g_file_get_contents(path, &text, &size, NULL) &&
         g_str_equal(digest(cx, text, size), expected);
}

static bool is_current(Ctx *cx, int descriptor, const char **warnings) {
  struct stat status;
  if (fstat(descriptor, &status) != 0 || status.st_uid != geteuid()) return false;
  g_autoptr(GVariant) manifest = read_manifest(descriptor);
  if (!manifest) return false;
  g_autoptr(GVariantIter) files = NULL;
  const char *said = NULL;
  const char *path = NULL;
  const char *expected = NULL;
  g_variant_get(manifest, "(^&aya(ays))", &said, &files);
  while (g_variant_iter_next(files, "(^&ay&s)", &path, &expected))
    if (!is_unchanged(cx, path, expected)) return false;
  *warnings = arena_printf(cx, "%s", said);
  return true;
}

int cache_open(Ctx *cx, const char *key, const char **warnings) {
  const char *path = entry_path(cx, key);
  int descriptor = access(path, X_OK) == 0 ? open(path, O_RDONLY | O_CLOEXEC) : -1;
  if (descriptor < 0) return -1;
  if (!is_current(cx, descriptor, warnings)) {
    close(descriptor);
    return -1;
  }
  futimens(descriptor, NULL); // recently used, so the last to go
  return descriptor;
}

// ---- Adding an entry ----

typedef struct {
  const char *path;
  struct stat status;
} Entry;

static int compare_newest_first(const void *a, const void *b) {
  struct timespec first = ((const Entry *)a)->status.st_mtim;
  struct timespec second = ((const Entry *)b)->status.st_mtim;
  if (first.tv_sec != second.tv_sec) return first.tv_sec < second.tv_sec ? 1 : -1;
  return (int)(second.tv_nsec - first.tv_nsec);
}

static void remove_least_recent(Ctx *cx) {
  g_autoptr(GDir) folder = g_dir_open(cache_folder(cx), 0, NULL);
  g_autoptr(GArray) entries = g_array_new(false, false, sizeof(Entry));
  for (const char *name; folder && (name = g_dir_read_name(folder));) {
    Entry entry = {.path = entry_path(cx, name)};
    if (lstat(entry.path, &entry.status) == 0) g_array_append_val(entries, entry);
  }
  g_array_sort(entries, compare_newest_first);
  off_t total = 0;
  for (guint i = 0; i < entries->len; i++) {
    const Entry *entry = &g_array_index(entries, Entry, i);
    total += entry->status.st_size;
    if (i >= MAX_ENTRIES || total > MAX_TOTAL_SIZE) unlink(entry->path);
  }
}

static GVariant *make_manifest(Ctx *cx, const char *warnings) {
  GVariantBuilder files;
  g_variant_builder_init(&files, G_VARIANT_TYPE("a(ays)"));
  for (const RequiredFile *file = cx->required_files; file; file = file->next)
    g_variant_builder_add(&files, "(^ays)", file->path, digest(cx, file->bytes, file->size));
  return g_variant_ref_sink(g_variant_new("(^aya(ays))", warnings, &files));
}

void cache_store(Ctx *cx, const char *key, GBytes *executable, const char *warnings) {
  if (g_mkdir_with_parents(cache_folder(cx), S_IRWXU) != 0) return;
  g_autoptr(GVariant) manifest = make_manifest(cx, warnings);
  uint64_t size = g_variant_get_size(manifest);
  GByteArray *parts = g_bytes_unref_to_array(g_bytes_ref(executable));
  g_byte_array_append(parts, g_variant_get_data(manifest), size);
  g_byte_array_append(parts, (const void *)&size, sizeof size);
  g_autoptr(GBytes) entry = g_byte_array_free_to_bytes(parts);
  if (replace_file(entry_path(cx, key), entry, S_IRWXU)) remove_least_recent(cx);
}

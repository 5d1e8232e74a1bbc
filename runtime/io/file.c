// Files and directories, by name.
#include "io/file.h"
#include "io/port.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

char *weft_file_name(WeftArray *path) {
  bool is_valid = path->length > 0;
  for (int64_t i = 0; i < path->length; i++) is_valid &= weft_string_at(path, i) != 0;
  if (!is_valid) weft_fail_type("a file name", weft_tagged(WEFT_STRING, path));
  return weft_string_to_c(path);
}

static _Noreturn void fail_to(const char *action, const char *name) {
  weft_fail("cannot %s %s: %s", action, name, strerror(errno));
}

WeftPort *weft_open_input_file(WeftArray *path) {
  FILE_NAME name = weft_file_name(path);
  int file = open(name, O_RDONLY | O_CLOEXEC);
  if (file < 0) fail_to("open", name);
  return weft_port_new(name, file, true);
}

WeftPort *weft_open_snapshot(WeftArray *path) {
  WeftPort *port = weft_open_input_file(path);
  weft_make_snapshot(port);
  return port;
}

static int flags_for(WeftArray *exists) {
  static const struct {
    const char *mode;
    int flags;
  } modes[] = {
      {"error", O_CREAT | O_EXCL},
      {"append", O_CREAT | O_APPEND},
      {"update", 0},
      {"can-update", O_CREAT},
      {"replace", O_CREAT | O_TRUNC},
      {"truncate", O_CREAT | O_TRUNC},
      {"must-truncate", O_TRUNC},
      {"truncate/replace", O_CREAT | O_TRUNC},
  };
  FILE_NAME mode = weft_string_to_c(exists);
  for (size_t i = 0; i < sizeof modes / sizeof *modes; i++)
    if (strcmp(modes[i].mode, mode) == 0) return modes[i].flags;
  weft_fail_type("an #:exists mode, such as 'error, 'append, 'replace or 'truncate",
                 weft_tagged(WEFT_SYMBOL, exists));
}

static bool is_regular(const char *name) {
  struct stat status;
  return lstat(name, &status) == 0 && S_ISREG(status.st_mode);
}

WeftPort *weft_open_output_file(WeftArray *path, WeftArray *exists, bool replaces) {
  int flags = flags_for(exists);
  FILE_NAME name = weft_file_name(path);
  if (replaces && is_regular(name) && unlink(name) != 0) fail_to("replace", name);
  weft_settle_snapshots(name);
  int file = open(name, O_WRONLY | O_CLOEXEC | flags, 0666);
  if (file < 0 && errno == EEXIST)
    weft_fail("the file %s exists; pass #:exists 'replace to write over it", name);
  if (file < 0) fail_to("write to", name);
  return weft_port_new(name, file, false);
}

static bool exists_as(WeftArray *path, bool directory) {
  FILE_NAME name = weft_file_name(path);
  struct stat status;
  return stat(name, &status) == 0 && S_ISDIR(status.st_mode) == directory;
}

bool weft_file_exists(WeftArray *path) { return exists_as(path, false); }
bool weft_directory_exists(WeftArray *path) { return exists_as(path, true); }

int64_t weft_file_size(WeftArray *path) {
  FILE_NAME name = weft_file_name(path);
  struct stat status;
  if (stat(name, &status) != 0) fail_to("find the size of", name);
  return status.st_size;
}

void weft_delete_file(WeftArray *path, bool is_directory) {
  FILE_NAME name = weft_file_name(path);
  if ((is_directory ? rmdir(name) : unlink(name)) != 0) fail_to("delete", name);
}

void weft_rename_file(WeftArray *from, WeftArray *to, bool may_replace) {
  FILE_NAME old_name = weft_file_name(from);
  FILE_NAME new_name = weft_file_name(to);
  if (renameat2(AT_FDCWD, old_name, AT_FDCWD, new_name, may_replace ? 0 : RENAME_NOREPLACE) != 0)
    weft_fail("cannot rename %s to %s: %s", old_name, new_name, strerror(errno));
}

void weft_make_directory(WeftArray *path) {
  FILE_NAME name = weft_file_name(path);
  if (mkdir(name, 0777) != 0) fail_to("make the directory", name);
}

WeftValue weft_directory_names(WeftArray *path) {
  FILE_NAME name = weft_file_name(path);
  DIR *directory = opendir(name);
  if (!directory) fail_to("list", name);
  WeftArray *names = weft_builder_new(WEFT_BOXED);
  for (struct dirent *entry; (entry = readdir(directory));) {
    if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0) continue;
    WeftArray *string = weft_string_from_utf8(entry->d_name, strlen(entry->d_name));
    weft_push(names, weft_tagged(WEFT_STRING, string));
  }
  closedir(directory);
  return weft_builder_to_list(names);
}

// Makes an empty file with a new name: the prefix, six random letters, and the suffix.
WeftArray *weft_make_temporary_file(WeftArray *prefix, WeftArray *suffix) {
  WeftText text = {0};
  weft_text_add_string(&text, prefix);
  weft_text_add_ascii(&text, "XXXXXX");
  size_t suffix_start = text.size;
  weft_text_add_string(&text, suffix);
  size_t size = text.size;
  FILE_NAME name = weft_text_to_c(&text);
  int file = mkstemps(name, (int)(size - suffix_start));
  if (file < 0) fail_to("make", name);
  close(file);
  return weft_string_from_utf8(name, size);
}

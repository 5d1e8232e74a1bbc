// Whole files in and out, and files in memory.
#include "driver/files.h"

#include "driver/command.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

bool write_all(int descriptor, GBytes *bytes) {
  size_t size = 0;
  const char *data = g_bytes_get_data(bytes, &size);
  for (size_t done = 0; done < size;) {
    ssize_t written = write(descriptor, data + done, size - done);
    if (written < 0 && errno != EINTR) return false;
    done += (size_t)MAX(written, 0);
  }
  return true;
}

static bool write_and_close(int descriptor, GBytes *bytes) {
  if (descriptor < 0) return false;
  bool written = write_all(descriptor, bytes);
  return close(descriptor) == 0 && written;
}

// g_file_set_contents would do, but it waits for the disk, which can take longer than compiling.
bool replace_file(const char *path, GBytes *bytes, int mode) {
  struct stat status;
  if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
    return write_and_close(open(path, O_WRONLY | O_CLOEXEC), bytes);

  g_autofree char *link_target = realpath(path, NULL);
  if (link_target) path = link_target;
  g_autofree char *folder = g_path_get_dirname(path);
  g_autofree char *draft = g_build_filename(folder, ".weft-XXXXXX", NULL);
  int descriptor = g_mkstemp_full(draft, O_WRONLY | O_CLOEXEC, mode);
  if (descriptor < 0) return false;
  if (write_and_close(descriptor, bytes) && rename(draft, path) == 0) return true;
  int cause = errno;
  unlink(draft);
  errno = cause;
  return false;
}

int memory_file(GBytes *bytes, bool inherited) {
  // It is moved past the standard streams, in case one of those is closed.
  int lowest = memfd_create("weft", 0);
  int descriptor =
      lowest < 0 ? -1 : fcntl(lowest, inherited ? F_DUPFD : F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  if (descriptor < 0 || !write_all(descriptor, bytes))
    fail("cannot make a file in memory: %s", g_strerror(errno));
  close(lowest);
  return descriptor;
}

char *descriptor_path(int descriptor) { return g_strdup_printf("/proc/self/fd/%d", descriptor); }

GBytes *map_descriptor(int descriptor) {
  g_autoptr(GMappedFile) file = g_mapped_file_new_from_fd(descriptor, false, NULL);
  return file ? g_mapped_file_get_bytes(file) : NULL;
}

bool is_same_file(const char *a, const char *b) {
  struct stat first, second;
  return stat(a, &first) == 0 && stat(b, &second) == 0 && S_ISREG(first.st_mode) &&
         first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

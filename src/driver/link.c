// Runs the system's linker on files in memory, so that an interrupted build leaves nothing behind.
#include "driver/link.h"

#include "driver/command.h"
#include "driver/files.h"
#include "support/embedded.h"

#include <unistd.h>

static void run_linker(char **argv) {
  GError *error = NULL;
  char *messages = NULL;
  int status = 0;
  GSpawnFlags flags =
      G_SPAWN_SEARCH_PATH | G_SPAWN_LEAVE_DESCRIPTORS_OPEN | G_SPAWN_STDOUT_TO_DEV_NULL;
  if (!g_spawn_sync(NULL, argv, NULL, flags, NULL, NULL, NULL, &messages, &status, &error))
    fail("cannot run `%s`, which weft links with: %s", argv[0], error->message);
  if (!g_spawn_check_wait_status(status, NULL)) fail("linking failed:\n%s", g_strchomp(messages));
  g_free(messages);
}

GBytes *link_executable(const Options *options, const GPtrArray *objects) {
  g_autoptr(GBytes) runtime = g_bytes_new_static(embedded_runtime->text, embedded_runtime->size);
  g_autoptr(GBytes) empty = g_bytes_new_static("", 0);
  size_t count = (size_t)objects->len + 2; // the output, the objects, and the runtime
  g_autofree int *files = g_new(int, count);
  for (size_t i = 0; i < count; i++)
    files[i] = memory_file(i == 0 ? empty : i + 1 < count ? objects->pdata[i - 1] : runtime, true);

  g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
  g_strv_builder_add_many(builder, "cc", "-fuse-ld=gold", "-fno-use-linker-plugin", "-no-pie",
                          "-static-libgcc", "-Wl,--gc-sections,--as-needed,-z,noexecstack", NULL);
  if (!options->debug_info) g_strv_builder_add(builder, "-Wl,--strip-debug");
  g_strv_builder_add(builder, "-o");
  for (size_t i = 0; i < count; i++) {
    g_autofree char *path = descriptor_path(files[i]);
    g_strv_builder_add(builder, path);
  }
  if (options->mpi && !*MPI_LIBS)
    fail("--mpi needs Open MPI, which was not installed when this weft was built");
  const char *names = options->mpi ? "-uweft_join_job " MPI_LIBS " " RUNTIME_LIBS : RUNTIME_LIBS;
  g_auto(GStrv) libraries = g_strsplit(names, " ", -1); // the Makefile names them
  g_strv_builder_addv(builder, (const char **)libraries);
  g_auto(GStrv) argv = g_strv_builder_end(builder);
  run_linker(argv);

  GBytes *executable = map_descriptor(files[0]);
  if (!executable) fail("cannot read what the linker wrote");
  for (size_t i = 0; i < count; i++) close(files[i]);
  return executable;
}

// The choice of command, and the two that compile: build a file, and run one.
#include "driver/cache.h"
#include "driver/compile.h"
#include "driver/files.h"
#include "driver/tools.h"
#include "support/diagnostic.h"

#include <errno.h>
#include <locale.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

// The passes recurse over the program. Only the pages that they touch cost memory.
#define LARGEST_STACK ((size_t)4 << 30)
#define SMALLEST_STACK ((size_t)8 << 20)

static void refuse_to_overwrite(const char *output, const char *source) {
  if (output && is_same_file(output, source))
    fail_usage("the output %s is the source file %s; name another with -o", output, source);
}

static int build(Ctx *cx, const Command *command) {
  const char *output = command->output;
  refuse_to_overwrite(output, g_str_equal(command->input, "-") ? "/dev/stdin" : command->input);
  g_autoptr(GBytes) result = compile(cx, command, read_input(cx, command->input));
  diag_flush(cx);
  if (!result) return STATUS_ERROR;
  for (const RequiredFile *file = cx->required_files; file; file = file->next)
    refuse_to_overwrite(output, file->path);
  int mode = command->emit == EMIT_EXECUTABLE ? 0777 : 0666;
  if (!(output ? replace_file(output, result, mode) : write_all(STDOUT_FILENO, result)))
    fail("cannot write %s: %s", output ? output : "standard output", g_strerror(errno));
  return STATUS_OK;
}

// A descriptor of the program's executable, or -1 after reporting errors.
static int find_or_compile(Ctx *cx, const Command *command, const Source *source) {
  const char *key = cache_key(cx, source);
  const char *warnings = "";
  int cached = command->explain || source->is_damaged ? -1 : cache_open(cx, key, &warnings);
  if (cached >= 0) {
    fputs(warnings, stderr);
    return cached;
  }
  g_autoptr(GBytes) executable = compile(cx, command, source);
  warnings = diag_flush(cx);
  if (!executable) return -1;
  if (!command->explain) cache_store(cx, key, executable, warnings);
  return memory_file(executable, false);
}

// The program replaces this process, and so has its streams, its signals and its exit status.
static int run(Ctx *cx, const Command *command) {
  int executable = find_or_compile(cx, command, read_input(cx, command->input));
  if (executable < 0) return STATUS_ERROR;
  g_autoptr(GStrvBuilder) argv = g_strv_builder_new();
  g_strv_builder_add(argv, command->input);
  g_strv_builder_addv(argv, (const char **)command->program_arguments);
  fexecve(executable, g_strv_builder_end(argv), environ);
  fail("cannot run the compiled program: %s", g_strerror(errno));
}

static void *perform(void *data) {
  char **argv = data;
  if (!g_strcmp0(argv[1], "check")) return GINT_TO_POINTER(check_command(argv + 1));
  if (!g_strcmp0(argv[1], "rules")) return GINT_TO_POINTER(rules_command(argv + 1));
  Command command = parse_command(argv);
  Ctx cx = {.options = command.options};
  return GINT_TO_POINTER(command.run ? run(&cx, &command) : build(&cx, &command));
}

int main(int argc G_GNUC_UNUSED, char **argv) {
  setlocale(LC_CTYPE, "C.UTF-8"); // so that GLib prints all text as it is
  pthread_t thread;
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  for (size_t size = LARGEST_STACK; size >= SMALLEST_STACK; size /= 4) {
    pthread_attr_setstacksize(&attributes, size);
    if (pthread_create(&thread, &attributes, perform, argv) != 0) continue;
    void *status = NULL;
    pthread_join(thread, &status);
    return GPOINTER_TO_INT(status);
  }
  fail("out of memory for the compiler's stack");
}

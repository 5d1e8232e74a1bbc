// Running a program to its end, and saying briefly how it differs from what was expected.
#include "harness.h"

#include <gio/gio.h>
#include <string.h>

enum { SIGNAL_STATUS = 128 };

// A NUL would hide the rest of the output from a comparison.
static const char *as_text(GBytes *bytes) {
  size_t size = 0;
  const char *data = g_bytes_get_data(bytes, &size);
  GString *text = g_string_sized_new(size);
  for (size_t i = 0; i < size; i++)
    data[i] ? g_string_append_c(text, data[i]) : g_string_append(text, "\\0");
  return g_string_free(text, false);
}

Outcome run_program(const char *const *argv, const char *input) {
  GError *error = NULL;
  GSubprocessFlags pipes = G_SUBPROCESS_FLAGS_STDOUT_PIPE | G_SUBPROCESS_FLAGS_STDERR_PIPE |
                           (input ? G_SUBPROCESS_FLAGS_STDIN_PIPE : 0);
  g_autoptr(GSubprocess) child = g_subprocess_newv(argv, pipes, &error);
  g_autoptr(GBytes) in = input ? g_bytes_new_static(input, strlen(input)) : NULL;
  g_autoptr(GBytes) out = NULL;
  g_autoptr(GBytes) err = NULL;
  if (!child || !g_subprocess_communicate(child, in, NULL, &out, &err, &error))
    ck_abort_msg("%s", error->message);
  int status = g_subprocess_get_if_exited(child) ? g_subprocess_get_exit_status(child)
                                                 : SIGNAL_STATUS + g_subprocess_get_term_sig(child);
  return (Outcome){status, as_text(out), as_text(err)};
}

Outcome run_weft(const char *const *arguments, const char *input) {
  g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
  g_strv_builder_add(builder, project_path("build/weft"));
  g_strv_builder_addv(builder, (const char **)arguments);
  g_auto(GStrv) argv = g_strv_builder_end(builder);
  return run_program((const char *const *)argv, input);
}

Outcome run_launched(Launch launch, const char *const *argv) {
  g_setenv("WEFT_THREADS", launch.threads, true);
  g_setenv("WEFT_SHUFFLE", launch.shuffle ? launch.shuffle : "0", true);
  g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
  const char *command = g_strdup_printf(
      "mpirun --allow-run-as-root --oversubscribe --bind-to none -n %d --mca pml ob1 "
      "--mca btl self,%s --mca btl_tcp_if_include lo --mca oob_tcp_if_include lo "
      "--mca odls_base_sigkill_timeout %d",
      launch.ranks, launch.transport, launch.is_patient);
  g_strv_builder_addv(builder, (const char **)g_strsplit(command, " ", -1));
  g_strv_builder_addv(builder, (const char **)argv);
  return run_program((const char *const *)g_strv_builder_end(builder), "");
}

char *read_file(const char *path) {
  char *text = NULL;
  g_file_get_contents(path, &text, NULL, NULL);
  return text;
}

void write_file(const char *path, const char *text) {
  ck_assert(g_file_set_contents_full(path, text, -1, G_FILE_SET_CONTENTS_CONSISTENT, 0666, NULL));
}

void expect_status(const char *what, Outcome outcome, int status) {
  ck_assert_msg(outcome.status == status, "%s: status %d, not %d\n%.800s", what, outcome.status,
                status, outcome.err);
}

static const char *first_line(const char *text) {
  size_t length = strcspn(text, "\n");
  if (!*text) return "(the end)";
  return g_strdup_printf("%.*s%s", (int)MIN(length, 400), text, text[length] ? "" : "(no newline)");
}

void expect_text(const char *what, const char *actual, const char *expected) {
  int line = 1;
  size_t line_start = 0;
  for (size_t i = 0; actual[i] == expected[i]; i++) {
    if (!actual[i]) return;
    if (actual[i] != '\n') continue;
    line++;
    line_start = i + 1;
  }
  ck_abort_msg("%s: line %d differs\n  expected: %s\n  actual:   %s", what, line,
               first_line(expected + line_start), first_line(actual + line_start));
}

void expect_part(const char *what, const char *text, const char *part) {
  ck_assert_msg(strstr(text, part), "%s: no `%s` in:\n%.800s", what, part, text);
}

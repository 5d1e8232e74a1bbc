// What the commands share.
#include "driver/tools.h"

#include "driver/command.h"
#include "driver/files.h"

#include <errno.h>

char **parse_tool_options(char **words, const char *operands, const char *summary,
                          const GOptionEntry *entries) {
  char **rest = NULL;
  g_set_prgname("weft");
  g_autofree char *usage = g_strdup_printf("%s %s", words[0], operands);
  g_autoptr(GOptionContext) context = g_option_context_new(usage);
  g_option_context_set_summary(context, summary);
  g_option_context_add_main_entries(context, entries, NULL);
  const GOptionEntry remaining[] = {
      {G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &rest, NULL, NULL},
      G_OPTION_ENTRY_NULL};
  g_option_context_add_main_entries(context, remaining, NULL);
  int count = (int)g_strv_length(words);
  GError *error = NULL;
  if (!g_option_context_parse(context, &count, &words, &error)) fail_usage("%s", error->message);
  return rest ? rest : g_new0(char *, 1);
}

const Source *read_input(Ctx *cx, const char *path) {
  bool is_stdin = g_str_equal(path, "-");
  g_autoptr(GBytes) bytes = read_whole(is_stdin ? NULL : path);
  if (!bytes) fail("cannot read %s: %s", is_stdin ? "standard input" : path, g_strerror(errno));
  size_t size = 0;
  const char *text = g_bytes_get_data(bytes, &size);
  return source_new(cx, is_stdin ? "<stdin>" : path, text, size, false);
}

// The options, and the rules for combining them. docs/command-line.md describes them for users.
#include "driver/command.h"

#include "codegen/codegen.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// What the options said, before defaults are filled in.
typedef struct {
  Command command;
  enum { THREADS_BY_LEVEL, THREADS_ON, THREADS_OFF } threads;
  gboolean reassociate, debug_info, mpi, version;
  char **operands;
} Said;

static _Noreturn void exit_saying(int status, const char *format, va_list arguments) {
  fprintf(stderr, "weft: error: %s\n", g_strdup_vprintf(format, arguments));
  if (status == STATUS_USAGE) fputs("hint: `weft --help` lists the commands and options\n", stderr);
  exit(status);
}

void fail(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  exit_saying(STATUS_ERROR, format, arguments);
}

void fail_usage(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  exit_saying(STATUS_USAGE, format, arguments);
}

// ---- Options that need more than a flag ----

static gboolean set_level(const char *option G_GNUC_UNUSED, const char *value, void *data,
                          GError **error G_GNUC_UNUSED) {
  if (value[0] < '0' || value[0] > '3' || value[1])
    fail_usage("there is no level -O%s; the levels are -O0, -O1, -O2 and -O3", value);
  ((Said *)data)->command.options.level = value[0] - '0';
  return true;
}

static gboolean set_threads(const char *option, const char *value G_GNUC_UNUSED, void *data,
                            GError **error G_GNUC_UNUSED) {
  ((Said *)data)->threads = g_str_equal(option, "--sequential") ? THREADS_OFF : THREADS_ON;
  return true;
}

static gboolean set_explain(const char *option G_GNUC_UNUSED, const char *value, void *data,
                            GError **error G_GNUC_UNUSED) {
  bool json = g_str_equal(value, "json");
  if (!json && !g_str_equal(value, "text"))
    fail_usage("--explain-rewrites takes `text` or `json`, not `%s`", value);
  ((Said *)data)->command.explain = json ? EXPLAIN_AS_JSON : EXPLAIN_AS_TEXT;
  return true;
}

static gboolean set_emit(const char *option G_GNUC_UNUSED, const char *value, void *data,
                         GError **error G_GNUC_UNUSED) {
  static const char *const names[] = {
      [EMIT_NORMAL] = "normal", [EMIT_REWRITTEN] = "rewritten", [EMIT_DOT] = "dot",
      [EMIT_LLVM] = "llvm",     [EMIT_ASSEMBLY] = "asm",        [EMIT_OBJECT] = "obj"};
  for (Emit form = EMIT_NORMAL; form <= EMIT_OBJECT; form++) {
    if (!g_str_equal(value, names[form])) continue;
    ((Said *)data)->command.emit = form;
    return true;
  }
  fail_usage("--emit takes normal, rewritten, dot, llvm, asm or obj, not `%s`", value);
}

// Names and paths are taken as bytes, so that they do not depend on the locale.
static GOptionEntry *option_table(Said *said) {
  Command *command = &said->command;
  const GOptionEntry entries[] = {
      {"output", 'o', 0, G_OPTION_ARG_FILENAME, &command->output,
       "Where to write; by default FILE's name without its extension", "OUT"},
      {"level", 'O', 0, G_OPTION_ARG_CALLBACK, set_level,
       "0: the reference; 1: fused; 2: also SIMD and threads (default); 3: optimised longer", "N"},
      {"parallel", 'P', G_OPTION_FLAG_NO_ARG, G_OPTION_ARG_CALLBACK, set_threads,
       "Use threads, at any level", NULL},
      {"sequential", 0, G_OPTION_FLAG_NO_ARG, G_OPTION_ARG_CALLBACK, set_threads,
       "Use one thread, at any level", NULL},
      {"explain-rewrites", 0, 0, G_OPTION_ARG_CALLBACK, set_explain,
       "Show each rule that fired, loop made and chance missed; =FORM may be left out",
       "text|json"},
      {"emit", 0, 0, G_OPTION_ARG_CALLBACK, set_emit,
       "Write normal, rewritten, dot, llvm, asm or obj, to OUT or standard output", "FORM"},
      {"rules", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &command->options.rule_files,
       "Also apply the rules in this file, once they are proved; may be repeated", "FILE"},
      {"disable-rule", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &command->options.disabled_rules,
       "Never apply this rule; may be repeated", "NAME"},
      {"reassociate", 0, 0, G_OPTION_ARG_NONE, &said->reassociate,
       "Let every float fold regroup its operands", NULL},
      {"cpu", 0, 0, G_OPTION_ARG_FILENAME, &command->options.cpu,
       "Compile for this CPU, such as x86-64-v3, not for this machine's", "NAME"},
      {"mpi", 0, 0, G_OPTION_ARG_NONE, &said->mpi,
       "Under mpirun, spread groups of actors and long pipelines over the ranks", NULL},
      {"debug", 'g', 0, G_OPTION_ARG_NONE, &said->debug_info, "Keep debugging information", NULL},
      {"version", 0, 0, G_OPTION_ARG_NONE, &said->version, "Show the version", NULL},
      {G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &said->operands, NULL, NULL},
      G_OPTION_ENTRY_NULL,
  };
  return g_memdup2(entries, sizeof entries);
}

// ---- Telling weft's words from the program's ----

// GLib knows neither a value joined to a short option nor one that is allowed only after `=`.
static char *spell_out(char *word) {
  if (g_str_has_prefix(word, "-O")) return g_strconcat("--level=", word + 2, NULL);
  return g_str_equal(word, "--explain-rewrites") ? "--explain-rewrites=text" : word;
}

// How many words the option that starts with `word` takes up, or 0 if it is not one of weft's.
static int option_width(const GOptionEntry *table, const char *word) {
  for (const GOptionEntry *entry = table; *entry->long_name; entry++) {
    g_autofree char *name = g_strconcat("--", entry->long_name, NULL);
    const char letter[] = {'-', entry->short_name, '\0'};
    bool is_flag = entry->arg == G_OPTION_ARG_NONE || entry->flags & G_OPTION_FLAG_NO_ARG;
    if (g_str_equal(word, name) || (entry->short_name && g_str_equal(word, letter)))
      return is_flag ? 1 : 2;
    if (g_str_has_prefix(word, name) && word[strlen(name)] == '=') return 1;
  }
  return 0;
}

// Moves weft's words to `ours` and returns the rest. For `run`, those start after a `--` that
// follows FILE, or at the first word after FILE that is not an option of weft.
static char **take_words(const GOptionEntry *table, char **words, GPtrArray *ours, bool *run) {
  int operands = 0;
  bool options_ended = false;
  for (bool first = true; *words; words++) {
    char *word = options_ended ? *words : spell_out(*words);
    int width = options_ended ? 0 : option_width(table, word);
    if (*run && operands > 0 && width == 0) return words + g_str_equal(word, "--");
    bool is_operand = options_ended || word[0] != '-' || !word[1];
    if (is_operand && first && !options_ended) {
      first = false;
      *run = g_str_equal(word, "run");
      if (*run || g_str_equal(word, "build")) continue;
    }
    operands += is_operand;
    options_ended |= g_str_equal(word, "--");
    g_ptr_array_add(ours, word);
    if (width == 2 && words[1]) g_ptr_array_add(ours, *++words);
  }
  return words;
}

// ---- The whole command ----

static void parse_options(Said *said, char **argv) {
  g_autofree GOptionEntry *table = option_table(said);
  g_autoptr(GPtrArray) ours = g_ptr_array_new();
  g_ptr_array_add(ours, "weft");
  said->command.program_arguments = take_words(table, argv + 1, ours, &said->command.run);
  int count = (int)ours->len;
  char **words = (char **)ours->pdata;

  g_autoptr(GOptionContext) context = g_option_context_new("[build|run] FILE");
  g_option_context_set_summary(context,
                               "Compiles Racket and Qi to fused, SIMD, parallel native code.\n\n"
                               "  weft [build] FILE [-o OUT]     compile to an executable\n"
                               "  weft run FILE [--] [ARG ...]   compile and run\n"
                               "  weft check FILE ...            look for defects without running\n"
                               "  weft rules [--prove] [FILE]    list, or prove, rewrite rules\n\n"
                               "FILE may be - for standard input.");
  GOptionGroup *group = g_option_group_new("weft", "", "", said, NULL);
  g_option_group_add_entries(group, table);
  g_option_context_set_main_group(context, group);
  GError *error = NULL;
  if (!g_option_context_parse(context, &count, &words, &error)) fail_usage("%s", error->message);
}

static const char *default_output(const char *input) {
  if (g_str_equal(input, "-")) return "a.out";
  char *name = g_path_get_basename(input);
  char *dot = strrchr(name, '.');
  if (!dot || dot == name) return g_strconcat(name, ".out", NULL);
  *dot = '\0';
  return name;
}

static void check_combination(const Command *command, char **operands) {
  if (!operands) fail_usage("no FILE to compile");
  if (operands[1])
    fail_usage("one FILE at a time, but got `%s` and `%s`", operands[0], operands[1]);
  if (command->run && (command->output || command->emit != EMIT_EXECUTABLE))
    fail_usage("`weft run` writes no file, so it takes neither -o nor --emit; "
               "put -- before arguments that are meant for the program");
  const char *cpu = command->options.cpu;
  if (cpu && !codegen_knows_cpu(cpu))
    fail_usage("unknown CPU `%s`; try x86-64, x86-64-v2, x86-64-v3 or x86-64-v4", cpu);
}

Command parse_command(char **argv) {
  Said said = {.command = {.emit = EMIT_EXECUTABLE, .options.level = 2}};
  parse_options(&said, argv);
  if (said.version) {
    puts("weft " WEFT_VERSION);
    exit(STATUS_OK);
  }
  Command command = said.command;
  Options *options = &command.options;
  if (!g_strcmp0(options->cpu, "native")) options->cpu = NULL;
  check_combination(&command, said.operands);

  options->parallel = said.threads ? said.threads == THREADS_ON : options->level >= 2;
  options->reassociate = said.reassociate;
  options->debug_info = said.debug_info;
  options->mpi = said.mpi;
  command.input = said.operands[0];
  if (!command.output && command.emit == EMIT_EXECUTABLE)
    command.output = default_output(command.input);
  else if (!g_strcmp0(command.output, "-"))
    command.output = NULL;
  return command;
}

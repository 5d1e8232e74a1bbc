// What the suites of random programs read from the environment.
#include "harness.h"

int setting(const char *name, int fallback) {
  const char *text = g_getenv(name);
  return text && *text ? (int)g_ascii_strtoll(text, NULL, 10) : fallback;
}

GRand *seeded_random(int index) {
  return g_rand_new_with_seed_array((guint32[]){setting("SEED", 1), index}, 2);
}

void write_random_program(int index, const char *text) {
  write_file("random.weft", text);
  if (g_getenv("KEEP")) write_file(g_strdup_printf("%s/%d.weft", g_getenv("KEEP"), index), text);
}

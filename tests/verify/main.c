// The suite for `weft check` and `weft rules`.
#include "cases.h"
#include "syntax/read.h"

#include <string.h>

const Datum *read_forms(const char *relative) {
  static Ctx cx;
  const char *text = read_file(project_path(relative));
  return read_source(&cx, source_new(&cx, relative, text, strlen(text), true));
}

json_t *report_of(Outcome outcome, int status) {
  expect_status("weft check", outcome, status);
  json_t *report = json_loads(outcome.out, 0, NULL);
  ck_assert_msg(report, "this is not JSON: %.500s", outcome.out);
  return report;
}

static void add_cases(void) {
  add_defect_cases();
  add_sharing_cases();
  add_rule_cases();
}

int main(int argc G_GNUC_UNUSED, char **argv) { return run_suite("verify", add_cases, argv + 1); }

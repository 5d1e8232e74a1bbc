// `make install` and `make uninstall`, at a path that a shell would take apart.
#include "cases.h"

#define STAGE "it's a \"stage\""
#define ROOT STAGE "/opt/my weft"

static void make(const char *target) {
  g_unsetenv("MAKEFLAGS");
  char *destination = g_strconcat("DESTDIR=", g_get_current_dir(), "/" STAGE, NULL);
  expect_status(target,
                run_program(WORDS("make", "-C", project_path("."), "--assume-old=build/weft",
                                  target, destination, "PREFIX=/opt/my weft"),
                            NULL),
                0);
}

START_TEST(install_and_uninstall) {
  make("install");
  const char *weft = ROOT "/bin/weft", *example = ROOT "/share/doc/weft/examples/odd-squares.weft";
  const char *output = STAGE "/odd 'squares'";
  expect_prints(run_program(WORDS(weft, example, "-o", output), NULL), "");
  expect_prints(run_program(WORDS(output), NULL), "166666666666500000\n");
  expect_part("the man page", read_file(ROOT "/share/man/man1/weft.1"), "reassociate");
  ck_assert_int_eq(count_files(ROOT "/share/bash-completion/completions"), 1);

  make("uninstall");
  const char *root = ROOT;
  expect_prints(run_program(WORDS("find", root, "-type", "f"), NULL), "");
}
END_TEST

void add_install_cases(void) { ADD_TEST(install_and_uninstall); }

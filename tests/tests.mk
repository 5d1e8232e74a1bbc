# The test suites and the lint. docs/testing.md describes them.

TEST_FLAGS := $(COMPILER_FLAGS) $(LINK_FLAGS) -Itests/support -Iruntime $(call package_cflags,check libpng)
TEST_LIBS := $(COMPILER_LIBS) $(RUNTIME_LIBS) $(shell pkg-config --libs check)
objects_of = $(patsubst %.c,build/%.o,$(wildcard $(1)))
# The paths in $(2) that go on, after $(1), with a word of ONLY; without ONLY, all of them.
chosen = $(filter $(or $(foreach start,$(ONLY),$(1)$(start)%),%),$(2))
UNIT_TESTS := $(patsubst %.c,build/%,$(wildcard tests/unit/*.c))
SUITES := semantics rewrite driver random programs verify

.PHONY: test test-unit test-races $(SUITES:%=test-%) search names lint format

# Each suite uses every core, so they take turns.
test: build/weft $(UNIT_TESTS) $(SUITES:%=build/tests/%/run)
	@$(MAKE) --no-print-directory -j1 --keep-going test-unit $(SUITES:%=test-%)

$(SUITES:%=test-%): test-%: build/tests/%/run build/weft
	@$< $(ONLY)

test-unit: $(call chosen,build/tests/unit/,$(UNIT_TESTS))
	@status=0; for test in $^; do $$test || status=1; done; exit $$status

# Needs Racket. The seed is printed, so that a failure can be repeated.
search: SEED := $(shell date +%s)
search:
	@echo SEED=$(SEED)
	@$(MAKE) --no-print-directory -j1 test-programs test-random \
	  SEED=$(SEED) PROGRAMS=2000 PIPELINES=20000 RACKET=racket

test-races: build/races/tasks
	@TSAN_OPTIONS=halt_on_error=1 setarch -R $<

names: build/tests/unit/prelude
	$< --write-names

build/tests/%.o: tests/%.c
	$(call step,CC) $(CC) -std=gnu17 $(TEST_FLAGS) -MMD -MP -c -o $@ $<

# As archives, so that a test takes only what it uses.
build/tests/libcompiler.a: $(filter-out build/src/driver/main.o,$(COMPILER_OBJECTS))
build/tests/libharness.a: $(call objects_of,tests/support/*.c)
build/tests/lib%.a:
	$(call step,AR) rm -f $@ && $(AR) qcs --thin $@ $^

$(foreach suite,$(SUITES),$(eval build/tests/$(suite)/run: $(call objects_of,tests/$(suite)/*.c)))
$(UNIT_TESTS): %: %.o build/libweft.a
$(UNIT_TESTS) build/tests/rewrite/run build/tests/verify/run: build/tests/libcompiler.a
$(UNIT_TESTS) $(SUITES:%=build/tests/%/run): build/tests/libharness.a
	$(call step,LINK) $(CC) $(LINKER) -o $@ $(filter %.o,$^) $(filter %.a,$^) \
	  -Wl,--gc-sections,--as-needed $(TEST_LIBS)

# The parts of the runtime that the stress tests use, under ThreadSanitizer.
RACE_SOURCES := $(wildcard runtime/*.c runtime/tables/*.c) tests/unit/tasks.c tests/support/races.c
RACE_OBJECTS := $(patsubst %.c,build/races/%.o,$(filter-out %/main.c %/environment.c,$(RACE_SOURCES)))

build/races/%.o: %.c
	$(call step,CC) $(CC) -std=gnu17 $(RUNTIME_FLAGS) $(TEST_FLAGS) -O1 -fsanitize=thread -MMD -MP -c -o $@ $<

build/races/tasks: $(RACE_OBJECTS) build/tests/libharness.a build/libweft.a
	$(call step,LINK) $(CC) $(LINKER) -fsanitize=thread -o $@ $^ -Wl,--gc-sections,--as-needed \
	  $(filter-out -lmimalloc,$(TEST_LIBS))

-include $(RACE_OBJECTS:.o=.d) $(wildcard build/tests/*/*.d)

# ---- The lint ----

# bench/peers is exempt: docs/benchmarks.md says why.
C_FILES := $(call chosen,,$(shell find src runtime tests -name '*.[ch]' -o -name '*.cc'))
TIDY_STAMPS := $(patsubst %,build/lint/%.ok,$(filter-out %.h,$(C_FILES)))

lint: $(TIDY_STAMPS)
	@clang-format-$(LLVM_VERSION) --dry-run --Werror $(C_FILES)

format:
	@clang-format-$(LLVM_VERSION) -i $(C_FILES)

build/lint/src/%: TIDY_FLAGS = $(COMPILER_FLAGS) $(LLVM_CFLAGS) $(MPI_CFLAGS) $(LINK_FLAGS)
build/lint/runtime/%: TIDY_FLAGS = $(RUNTIME_FLAGS)
build/lint/tests/%: TIDY_FLAGS = $(TEST_FLAGS)
build/lint/%.ok: % .clang-tidy $(filter %.h %.def,$(wildcard src/*/* src/*/*/* runtime/* tests/*/*))
	$(call step,TIDY) clang-tidy-$(LLVM_VERSION) --quiet $< -- $(TIDY_FLAGS) \
	  -fno-caret-diagnostics && touch $@

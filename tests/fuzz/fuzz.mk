# `make fuzz` runs each target for FUZZ_SECONDS, under AddressSanitizer and UBSan.

FUZZ_SECONDS ?= 60
FUZZERS := $(filter-out entry,$(basename $(notdir $(wildcard tests/fuzz/*.c))))
# An empty array is NULL, and adding 0 to that is harmless.
FUZZ_CC := clang-$(LLVM_VERSION) -fsanitize=fuzzer,address,undefined -fno-sanitize=pointer-overflow
FUZZED_SOURCES := $(filter-out src/codegen/% src/driver/% src/check/%,$(COMPILER_SOURCES))
FUZZED_OBJECTS := $(patsubst %.c,build/fuzz/%.o,$(FUZZED_SOURCES) build/grammar.c)

.PHONY: fuzz
fuzz: $(addprefix fuzz-,$(call chosen,,$(FUZZERS)))

fuzz-%: FUZZ_SEEDS = tests/semantics
fuzz-rules: FUZZ_SEEDS = rules
fuzz-%: export UBSAN_OPTIONS ?= halt_on_error=1
fuzz-%: export ASAN_OPTIONS ?= detect_leaks=0
fuzz-%: build/fuzz/%
	@mkdir -p $<-corpus
	$< -max_total_time=$(FUZZ_SECONDS) -max_len=2000 -timeout=20 \
	  -close_fd_mask=3 -verbosity=0 -print_final_stats=1 -artifact_prefix=$<- $<-corpus $(FUZZ_SEEDS)

build/fuzz/%.o: %.c
	$(call step,CC) $(FUZZ_CC) -std=gnu17 $(COMPILER_FLAGS) -w -MMD -MP -c -o $@ $<

build/fuzz/libcompiler.a: $(FUZZED_OBJECTS) build/embedded/prelude.o build/embedded/rules.o
	$(call step,AR) rm -f $@ && $(AR) qcs --thin $@ $^

$(FUZZERS:%=build/fuzz/%): build/fuzz/%: build/fuzz/tests/fuzz/%.o build/fuzz/tests/fuzz/entry.o \
  build/fuzz/libcompiler.a
	$(call step,LINK) $(FUZZ_CC) $(LINKER) -o $@ $^ $(shell pkg-config --libs $(COMPILER_PACKAGES))

-include $(FUZZED_OBJECTS:.o=.d) $(wildcard build/fuzz/tests/fuzz/*.d)

# `make` builds build/weft: one file that holds the compiler, the prelude, the rules and the runtime.

LLVM_VERSION ?= 19
OPTIMIZE ?= -O2 -g

LLVM_CONFIG := llvm-config-$(LLVM_VERSION)
LLVM_COMPONENTS := x86codegen x86asmparser x86desc x86info passes bitwriter irreader linker native
LLVM_CFLAGS := -isystem $(shell $(LLVM_CONFIG) --includedir)
LLVM_LIBS := $(shell $(LLVM_CONFIG) --link-static --ldflags --libs $(LLVM_COMPONENTS)) \
  -lz -l:libzstd.so.1 -static-libgcc -l:libstdc++.a
LINKER := -fuse-ld=lld -B$(shell $(LLVM_CONFIG) --bindir) -no-pie

package_cflags = $(patsubst -I%,-isystem %,$(shell pkg-config --cflags $(1)))
COMMON_FLAGS := -D_GNU_SOURCE -Wall -Wextra -Werror -fno-pie

# What a compiled program may need. The linker keeps only those that it uses.
RUNTIME_LIBS := -l:libjpeg.a -l:libpng16.a -l:libz.a -l:libutf8proc.a -l:libpcre2-32.a \
  -l:libpcre2-8.a -l:libstdc++.a -lmimalloc -lsleef -lm
# Without Open MPI, all but --mpi and `mpirun weft check` still works.
MPI_LIBS := $(strip $(shell pkg-config --silence-errors --libs ompi-c))
MPI_CFLAGS := $(if $(MPI_LIBS),$(call package_cflags,ompi-c))
LINK_FLAGS := -DRUNTIME_LIBS='"$(RUNTIME_LIBS)"' -DMPI_LIBS='"$(MPI_LIBS)"'
RUNTIME_FLAGS := $(COMMON_FLAGS) -O2 -g -march=x86-64 -ftls-model=local-exec -ffp-contract=off \
  -fno-strict-aliasing -ffunction-sections -fdata-sections -Iruntime $(call package_cflags,libpng) \
  $(MPI_CFLAGS)

COMPILER_PACKAGES := glib-2.0 gio-2.0 jansson libutf8proc z3
COMPILER_LIBS := $(LLVM_LIBS) $(shell pkg-config --libs $(COMPILER_PACKAGES)) -lmimalloc -lsleef -lm
COMPILER_FLAGS := $(COMMON_FLAGS) $(OPTIMIZE) -Isrc -I. -Ibuild \
  $(call package_cflags,$(COMPILER_PACKAGES))

COMPILER_SOURCES := $(wildcard src/*/*.c)
RUNTIME_SOURCES := $(filter-out $(if $(MPI_LIBS),,runtime/ranks/%), \
  $(wildcard runtime/*.c runtime/*.cc runtime/*/*.c runtime/*/*.cc))
PRELUDE := $(sort $(wildcard prelude/*.weft))
RULES := $(sort $(wildcard rules/*.rules))

COMPILER_OBJECTS := $(COMPILER_SOURCES:%.c=build/%.o) $(patsubst %.leg,build/%.o,$(wildcard *.leg)) \
  build/embedded/prelude.o build/embedded/rules.o build/embedded/runtime.o
RUNTIME_OBJECTS := $(patsubst %,build/%.o,$(basename $(RUNTIME_SOURCES)))

MAKEFLAGS += --no-builtin-rules
.DELETE_ON_ERROR:
.SECONDARY:
.PHONY: all clean

# Prints one short line for each step, or the whole command under `make V=1`.
step = @mkdir -p $(@D) && $(if $(V),set -x,echo "  $(1) $@") &&

all: build/weft

clean:
	rm -rf build

# ---- The compiler ----

build/weft: $(COMPILER_OBJECTS)
	$(call step,LINK) $(CC) $(LINKER) -o $@ $^ -Wl,--as-needed $(COMPILER_LIBS)

build/src/codegen/%.o: COMPILER_FLAGS += $(LLVM_CFLAGS)
build/src/check/ranks.o: COMPILER_FLAGS += $(MPI_CFLAGS)
build/src/driver/link.o: COMPILER_FLAGS += $(LINK_FLAGS)
build/src/driver/link.o: Makefile

build/src/%.o: src/%.c
	$(call step,CC) $(CC) -std=gnu17 $(COMPILER_FLAGS) -MMD -MP -c -o $@ $<

build/grammar.c: grammar.leg
	$(call step,LEG) leg -o $@ $<

# leg's own code has unused parameters, labels and functions.
build/grammar.o: build/grammar.c
	$(call step,CC) $(CC) -std=gnu17 $(COMPILER_FLAGS) -Wno-unused -Wno-unused-parameter \
	  -MMD -MP -c -o $@ $<

# A folder is a prerequisite so that removing a file from it counts as a change.
build/embedded/prelude.o: $(PRELUDE) $(wildcard prelude)
build/embedded/rules.o: $(RULES) $(wildcard rules)
build/embedded/runtime.o: build/libweft.a
build/embedded/%.o: scripts/embed
	$(call step,EMBED) scripts/embed embedded_$* $(filter %.weft %.rules %.a,$^) | $(AS) -o $@

# ---- The runtime ----

build/libweft.a: $(RUNTIME_OBJECTS) runtime
	$(call step,AR) rm -f $@ && $(AR) qcs $@ $(RUNTIME_OBJECTS)

build/runtime/%.o: runtime/%.c
	$(call step,CC) $(CC) -std=gnu17 $(RUNTIME_FLAGS) -MMD -MP -c -o $@ $<

build/runtime/%.o: runtime/%.cc
	$(call step,CXX) $(CXX) -std=gnu++17 -fno-exceptions $(RUNTIME_FLAGS) -MMD -MP -c -o $@ $<

-include $(COMPILER_OBJECTS:.o=.d) $(RUNTIME_OBJECTS:.o=.d)

include tests/tests.mk
include tests/fuzz/fuzz.mk
include packaging/packaging.mk
include bench/bench.mk

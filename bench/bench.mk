# The benchmarks, and the programs that weft is measured against. docs/benchmarks.md describes them.

BENCHMARKS := check pipelines shapes tasks programs costs actors files
ROUNDS ?= 3

.PHONY: bench $(BENCHMARKS:%=bench-%)

# Nothing else may run while one is timed.
bench: build/weft
	@$(MAKE) --no-print-directory -j1 --keep-going $(BENCHMARKS:%=bench-%)

$(BENCHMARKS:%=bench-%): bench-%: build/weft
	@python3 bench/$*.py --rounds $(ROUNDS) $(ONLY)

# bench/pipelines.py asks for these as build/bench/CPU/PROGRAM.
PEER_FLAGS = -O3 -march=$* -ffp-contract=off -Wall
PEER_CRATES := /usr/share/cargo/registry

build/bench/%/gcc: bench/peers/openmp.c bench/peers/harness.h
	$(call step,CC) gcc $(PEER_FLAGS) -fopenmp -o $@ $< -lm

build/bench/%/clang: bench/peers/openmp.c bench/peers/harness.h
	$(call step,CC) clang-$(LLVM_VERSION) $(PEER_FLAGS) -Wno-pass-failed -fopenmp -o $@ $< -lm

build/bench/%/limit-gcc: bench/peers/limit.c bench/peers/harness.h
	$(call step,CC) gcc $(PEER_FLAGS) -pthread -o $@ $< -lsleef -lm

build/bench/%/limit-clang: bench/peers/limit.c bench/peers/harness.h
	$(call step,CC) clang-$(LLVM_VERSION) $(PEER_FLAGS) -pthread -o $@ $< -lsleef -lm

# Built offline from Debian's crates, in a copy so that Cargo's own files stay under build/.
build/bench/%/rayon: bench/peers/rayon/Cargo.toml bench/peers/rayon/src/main.rs
	$(call step,CARGO) cp -RT bench/peers/rayon $@-project && \
	  RUSTFLAGS='-C target-cpu=$*' cargo build --quiet --release --offline \
	    --manifest-path $@-project/Cargo.toml --target-dir $@-project/target \
	    --config 'source.crates-io.replace-with="debian"' \
	    --config 'source.debian.directory="$(PEER_CRATES)"' && \
	  cp $@-project/target/release/yardstick-rayon $@

build/bench/%/weft: bench/workloads.weft bench/harness.weft build/weft
	$(call step,WEFT) build/weft --cpu $* -o $@ $<

# Nothing there reads errno, and sqrt does not vectorise while it must be set.
build/bench/%/shapes-gcc: bench/peers/shapes.c bench/peers/harness.h
	$(call step,CC) gcc $(PEER_FLAGS) -fno-math-errno -fopenmp -o $@ $< -lm

build/bench/%/shapes-clang: bench/peers/shapes.c bench/peers/harness.h
	$(call step,CC) clang-$(LLVM_VERSION) $(PEER_FLAGS) -fno-math-errno -Wno-pass-failed -fopenmp -o $@ $< -lm

build/bench/%/shapes-weft: bench/shapes.weft bench/harness.weft build/weft
	$(call step,WEFT) build/weft --cpu $* -o $@ $<

build/bench/%/tasks-gcc: bench/peers/tasks.c bench/peers/harness.h
	$(call step,CC) gcc $(PEER_FLAGS) -fopenmp -o $@ $< -lm

build/bench/%/tasks-clang: bench/peers/tasks.c bench/peers/harness.h
	$(call step,CC) clang-$(LLVM_VERSION) $(PEER_FLAGS) -fopenmp -o $@ $< -lm

build/bench/%/tasks-weft: bench/tasks.weft bench/harness.weft build/weft
	$(call step,WEFT) build/weft --cpu $* -o $@ $<

build/bench/%/sequential: bench/workloads.weft bench/harness.weft build/weft
	$(call step,WEFT) build/weft --cpu $* --sequential -o $@ $<

build/bench/%/round_trip_threads: bench/peers/round_trip_threads.c
	$(call step,CC) gcc $(PEER_FLAGS) -pthread -o $@ $<

build/bench/%/round_trip_mpi: bench/peers/round_trip_mpi.c
	$(call step,CC) gcc $(PEER_FLAGS) $(MPI_CFLAGS) -o $@ $< $(MPI_LIBS)

build/bench/%/jacobi_mpi: bench/peers/jacobi_mpi.c
	$(call step,CC) gcc $(PEER_FLAGS) -fopenmp-simd $(MPI_CFLAGS) -o $@ $< $(MPI_LIBS)

build/bench/threshold: bench/peers/threshold.c
	$(call step,CC) gcc -O3 -march=native -Wall -fopenmp -o $@ $< -ljpeg

"""Times the kernels of shapes.weft, which are unlike those of workloads.weft, beside OpenMP."""
from pipelines import ARRAY, Suite, main

WORKLOADS = {
    "options": [(100_000, 50), (20_000_000, 2)],
    "monte-carlo": [(100_000, 500), (200_000_000, 2)],
    "primes": [(20_000, 50), (3_000_000, 2)],
    "energy": [(500, 100), (10_000, 2)],
    "smooth": ARRAY,
    "lookup": ARRAY,
    "nearest": ARRAY,
    "coprimes": [(20_000, 100), (10_000_000, 2)],
    "multiply": [(10_000, 100), (1_000_000, 2)],
    "rot13": ARRAY,
}

if __name__ == "__main__":
    main(__doc__, Suite("shapes", "shapes-", WORKLOADS, ["gcc", "clang"], ["native"]))

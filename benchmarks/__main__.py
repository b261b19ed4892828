import os
import sys
import tempfile
from importlib import import_module

SECTIONS = (
    "release",
    "solving",
    "colnew",
    "searching",
    "sweeping",
    "processes",
    "training",
    "examples",
    "regions",
    "marching",
    "tables",
    "studies",
    "deriving",
    "scaling",
    "accuracy",
    "survey",
    "models",
    "manufactured",
    "constants",
)

if __name__ == "__main__":
    chosen = sys.argv[1:] or SECTIONS
    if set(chosen) - set(SECTIONS):
        sys.exit(f"The sections are: {', '.join(SECTIONS)}")
    # Both sides of each comparison get one thread. This must be set before NumPy or PyTorch loads.
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1", DDE_BACKEND="pytorch")
    with tempfile.TemporaryDirectory() as cache:
        os.environ["LNSGEN_CACHE"] = cache
        for section in chosen:
            print(f"\n## {section}\n", flush=True)
            import_module(f"benchmarks.{section}").main()

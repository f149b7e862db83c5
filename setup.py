"""Compiles every `*_kernel.py`. With ASSAY_CHECKED=1, the kernels check each index."""

import os
import sys
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_py import build_py

CHECKED = os.environ.get("ASSAY_CHECKED") == "1"
SHARED_RUNTIME = "assay.core._cython_runtime"
GENERATED = "build/checked" if CHECKED else "build/fast"
# A fused multiply-add rounds differently, and figures must be the same on every processor.
FLAGS = (
    ["/O2", "/fp:precise"]
    if sys.platform == "win32"
    else ["-O3", "-g0", "-ffp-contract=off", "-fno-math-errno"]
)


def extension(name: str, source: str) -> Extension:
    return Extension(
        name,
        [source],
        extra_compile_args=FLAGS,
        define_macros=[("Py_LIMITED_API", "0x030B0000")],
        py_limited_api=True,
    )


class BuildWithoutKernelSources(build_py):
    """Ships kernels compiled only, so that none can ever run interpreted."""

    def build_module(self, module, module_file, package):
        if not module.endswith("_kernel"):
            super().build_module(module, module_file, package)


kernels = [
    extension(".".join(path.with_suffix("").parts[1:]), path.as_posix())
    for path in sorted(Path("src").rglob("*_kernel.py"))
]
setup(
    ext_modules=cythonize(
        [extension(SHARED_RUNTIME, "src/assay/core/_cython_runtime.c"), *kernels],
        build_dir=GENERATED,
        include_path=["src"],
        shared_utility_qualified_name=SHARED_RUNTIME,
        compiler_directives={
            "language_level": 3,
            "boundscheck": CHECKED,
            "initializedcheck": CHECKED,
            "wraparound": False,
            "cdivision": True,
        },
    ),
    cmdclass={"build_py": BuildWithoutKernelSources},
    options={"bdist_wheel": {"py_limited_api": "cp311"}, "build": {"build_base": GENERATED}},
)

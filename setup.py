"""Build the Cython kernels: portable ones once, those under simd/ once per instruction set."""

import os
import platform
import shutil
import sys
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

KERNELS = Path("fastmargin/_kernels")
GENERATED = Path("build/cython")
# One copy of Cython's memoryview code serves every kernel, which halves the build.
RUNTIME = "fastmargin._kernels.cython_runtime"

MSVC = sys.platform == "win32"
X86 = platform.machine().lower() in {"x86_64", "amd64"}
AVX2 = ["-mavx2", "-mbmi", "-mbmi2", "-mpopcnt"]
AVX512 = [*AVX2, "-mavx512f", "-mavx512bw", "-mavx512dq", "-mavx512vl", "-mprefer-vector-width=512"]
VECTOR_PATHS = {
    "avx2": ["/arch:AVX2"] if MSVC else AVX2,
    "avx512": ["/arch:AVX512"] if MSVC else AVX512,
}
# A fused multiply-add rounds differently, so contraction would make the paths disagree.
EXACT_FLOATS = ["-ffp-contract=off", "-fno-trapping-math", "-fno-math-errno"]
FLAGS = ["/O2", "/fp:precise"] if MSVC else ["-O3", "-g0", "-fno-wrapv", "-fno-strict-aliasing", *EXACT_FLOATS]
DIRECTIVES = {
    "language_level": 3,
    "boundscheck": False,
    "wraparound": False,
    "initializedcheck": False,
    "cdivision": True,
    "auto_pickle": False,
}


def kernel_sources() -> list[Path]:
    return sorted(KERNELS.rglob("*.pyx"))


def extension(name: str, source: Path, flags: list[str]) -> Extension:
    return Extension(
        name,
        [source.as_posix()],
        include_dirs=[KERNELS.as_posix()],
        extra_compile_args=FLAGS + flags,
        depends=[header.as_posix() for header in sorted(KERNELS.glob("*.h"))],
    )


def vector_variant(baseline: Extension, path: str) -> Extension:
    """The same generated C under another module name, for one more instruction set."""
    source = Path(baseline.sources[0])
    copy = shutil.copy2(source, source.with_stem(f"{source.stem}_{path}"))
    variant = extension(f"{baseline.name}_{path}", Path(copy), VECTOR_PATHS[path])
    variant.define_macros.append((f"PyInit_{source.stem}", f"PyInit_{source.stem}_{path}"))
    return variant


def extensions(sources: list[Path]) -> list[Extension]:
    modules = [extension(".".join(source.with_suffix("").parts), source, []) for source in sources]
    modules.append(extension(RUNTIME, KERNELS / "cython_runtime.c", []))
    modules = cythonize(
        modules,
        build_dir=str(GENERATED),
        compiler_directives=DIRECTIVES,
        shared_utility_qualified_name=RUNTIME,
    )
    vectorised = [module for module in modules if X86 and ".simd." in module.name]
    return modules + [vector_variant(m, path) for m in vectorised for path in VECTOR_PATHS]


class BuildKernels(build_ext):
    def build_extensions(self) -> None:
        self.parallel = os.cpu_count()
        for module in self.extensions:
            if module.name.endswith(".team"):  # the only kernel that calls OpenMP
                module.extra_compile_args.append("/openmp" if MSVC else "-fopenmp")
                module.extra_link_args += [] if MSVC else ["-fopenmp"]
        super().build_extensions()


if __name__ == "__main__":
    setup(ext_modules=extensions(kernel_sources()), cmdclass={"build_ext": BuildKernels})

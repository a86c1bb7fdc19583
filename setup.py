"""Build the Cython kernels: portable ones once, vectorised ones once per instruction set.

docs/install.md lists the FASTMARGIN_* environment variables that steer the build.
"""

import multiprocessing
import os
import re
import shutil
import sys
import sysconfig
import tempfile
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Command, Distribution, Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.errors import CompileError, LinkError, OptionError, PlatformError

KERNELS = Path("fastmargin/_kernels")
GENERATED = Path("build/cython")
IN_PLACE = Path("build/in_place")  # kept between builds, so that unchanged kernels are not compiled
# One copy of Cython's memoryview code serves every kernel, which halves the build.
RUNTIME = "fastmargin._kernels.cython_runtime"
START_UP = "fastmargin/accel/fastmargin_accel.pth"
THREADED = "fastmargin._kernels.runtime.team"  # the only kernel that calls OpenMP


def switch(name: str) -> bool | None:
    value = os.environ.get(name, "")
    if value not in {"", "0", "1"}:
        raise OptionError(f"{name} must be 0 or 1, not {value!r}.")
    return value == "1" if value else None


OPENMP = switch("FASTMARGIN_OPENMP")
STABLE_ABI = bool(switch("FASTMARGIN_ABI3"))
SANITIZE = switch("FASTMARGIN_SANITIZE")

MSVC = sysconfig.get_platform().startswith("win")
MACOS = sys.platform == "darwin"
# The machine that the build is for, which in a cross build is not the one that runs it.
TARGET = (MACOS and os.environ.get("ARCHFLAGS")) or sysconfig.get_platform()
X86 = any(machine in TARGET for machine in ("x86_64", "amd64", "universal2"))

AVX2 = ["-mavx2", "-mbmi", "-mbmi2", "-mpopcnt"]
AVX512 = [*AVX2, "-mavx512f", "-mavx512bw", "-mavx512dq", "-mavx512vl", "-mprefer-vector-width=512"]
VECTOR_PATHS = {
    "avx2": ["/arch:AVX2"] if MSVC else AVX2,
    "avx512": ["/arch:AVX512"] if MSVC else AVX512,
}
# A fused multiply-add rounds differently, so contraction would make the paths disagree.
EXACT_FLOATS = ["-ffp-contract=off", "-fno-trapping-math", "-fno-math-errno"]
SANITIZERS = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"] if SANITIZE else []
OPTIMISE = ["-O1", "-g1", "-fno-omit-frame-pointer"] if SANITIZE else ["-O3", "-g0"]
GNU_FLAGS = [*OPTIMISE, "-fno-wrapv", "-fno-strict-aliasing", *EXACT_FLOATS, *SANITIZERS]
FLAGS = ["/O2", "/fp:precise"] if MSVC else GNU_FLAGS
DIRECTIVES = {
    "language_level": 3,
    "boundscheck": False,
    "wraparound": False,
    "initializedcheck": False,
    "cdivision": True,
    "auto_pickle": False,
}
OPENMP_PROBE = """
#include <omp.h>
#ifndef _OPENMP
#error The compiler ignored the flag.
#endif
int main(void) { return omp_get_max_threads() < 1; }
"""


def kernel_sources() -> list[Path]:
    return sorted(KERNELS.rglob("*.pyx"))


def extension(name: str, source: Path) -> Extension:
    return Extension(
        name,
        [source.as_posix()],
        include_dirs=[KERNELS.as_posix()],
        define_macros=[("Py_LIMITED_API", "0x030B0000")] if STABLE_ABI else [],
        py_limited_api=STABLE_ABI,
        extra_compile_args=list(FLAGS),
        extra_link_args=list(SANITIZERS),
    )


def vector_variant(baseline: Extension, path: str) -> Extension:
    """The same kernel under another module name, for one more instruction set."""
    source = Path(baseline.sources[0])
    variant = extension(f"{baseline.name}_{path}", source)
    variant.define_macros.append((f"PyInit_{source.stem}", f"PyInit_{source.stem}_{path}"))
    for flag in VECTOR_PATHS[path]:
        # The Arm half of a universal binary must not see these flags.
        variant.extra_compile_args += ["-Xarch_x86_64", flag] if MACOS else [flag]
    return variant


def is_vectorised(module: Extension) -> bool:
    return "def compiled_path" in Path(module.sources[0]).read_text("utf-8")


def extensions(sources: list[Path]) -> list[Extension]:
    modules = [extension(".".join(source.with_suffix("").parts), source) for source in sources]
    vectorised = [module for module in modules if X86 and is_vectorised(module)]
    variants = [vector_variant(module, path) for module in vectorised for path in VECTOR_PATHS]
    return [extension(RUNTIME, KERNELS / "cython_runtime.c"), *modules, *variants]


def generate_c(modules: list[Extension]) -> None:
    """Point each module at its C. A variant gets a copy, so that it has its own object file."""
    originals = [m for m in modules if m.name.rpartition("_")[2] not in VECTOR_PATHS]
    # A spawned worker cannot import this script from inside a build frontend.
    can_fork = multiprocessing.get_start_method() == "fork"
    translated = cythonize(
        originals,
        build_dir=str(GENERATED),
        compiler_directives=DIRECTIVES,
        shared_utility_qualified_name=RUNTIME,
        nthreads=os.cpu_count() if can_fork else 0,
    )
    c_files = {module.name: Path(module.sources[0]) for module in translated}
    for module in modules:
        if module.name not in c_files:
            baseline, _, path = module.name.rpartition("_")
            source = c_files[baseline]
            copy = c_files[module.name] = source.with_stem(f"{source.stem}_{path}")
            if not copy.exists() or copy.stat().st_mtime < source.stat().st_mtime:
                shutil.copy2(source, copy)
        module.sources = [str(c_files[module.name])]
        module.depends = sorted(map(str, headers_of(c_files[module.name])))


def headers_of(source: Path) -> set[Path]:
    """Those of our headers that a C file includes, directly or through another."""
    names = re.findall(r'^#include "(.+)"', source.read_text("utf-8"), re.MULTILINE)
    direct = {KERNELS / name for name in names if (KERNELS / name).exists()}
    return direct.union(*map(headers_of, direct))


def record_of_switches() -> str:
    """A file that is rewritten whenever the environment asks for another kind of build."""
    steering = re.compile(r"CC|C(PP)?FLAGS|LDFLAGS|LDSHARED|ARCHFLAGS|FASTMARGIN_.*")
    text = repr(sorted(item for item in os.environ.items() if steering.fullmatch(item[0])))
    record = GENERATED / "switches.txt"
    if not record.exists() or record.read_text("utf-8") != text:
        record.write_text(text, "utf-8")
    return str(record)


def openmp_candidates() -> list[tuple[list[str], list[str]]]:
    """Pairs of compiler and linker flags that may turn OpenMP on, the likeliest first."""
    if MSVC:
        return [(["/openmp"], [])]
    candidates = [(["-fopenmp"], ["-fopenmp"])]
    if MACOS:  # Apple's clang knows the pragmas, but comes without the runtime
        pragmas = ["-Xpreprocessor", "-fopenmp"]
        candidates.append((pragmas, ["-lomp"]))
        for libomp in ("/opt/homebrew/opt/libomp", "/usr/local/opt/libomp"):
            candidates.append(([*pragmas, f"-I{libomp}/include"], [f"-L{libomp}/lib", "-lomp"]))
    return candidates


class BuildKernels(build_ext):
    def build_extensions(self) -> None:
        self.parallel = self.parallel or os.cpu_count()
        generate_c(self.extensions)
        shared_inputs = ["setup.py", record_of_switches()]
        for module in self.extensions:
            module.depends += shared_inputs
            if module.name == THREADED and OPENMP is not False:
                self.add_openmp(module)
        super().build_extensions()

    def run(self) -> None:
        if self.inplace:
            self.build_lib = str(IN_PLACE)  # pip would offer a temporary folder
        else:
            self.force = True  # a wheel takes nothing from an earlier build
        super().run()

    def add_openmp(self, module: Extension) -> None:
        for compile_flags, link_flags in openmp_candidates():
            if self.links_openmp(compile_flags, link_flags):
                module.extra_compile_args += compile_flags
                module.extra_link_args += link_flags
                return
        if OPENMP:
            raise PlatformError("FASTMARGIN_OPENMP=1, but the compiler has no working OpenMP.")
        self.warn("The compiler has no working OpenMP, so fastmargin will run on one thread.")

    def links_openmp(self, compile_flags: list[str], link_flags: list[str]) -> bool:
        with tempfile.TemporaryDirectory() as folder:
            source = Path(folder, "probe.c")
            source.write_text(OPENMP_PROBE)
            # link_executable does not pass LDFLAGS on by itself.
            link_flags = [*os.environ.get("LDFLAGS", "").split(), *link_flags]
            try:
                objects = self.compiler.compile([str(source)], folder, extra_postargs=compile_flags)
                self.compiler.link_executable(objects, "probe", folder, extra_postargs=link_flags)
            except (CompileError, LinkError):
                return False
        return True


class InstallBesidePackage(Command):
    """Python runs a .pth file only from the folder that holds the package."""

    user_options = []  # noqa: RUF012

    def initialize_options(self) -> None:
        self.install_dir: str | None = None

    def finalize_options(self) -> None:
        self.set_undefined_options("install", ("install_lib", "install_dir"))

    def run(self) -> None:
        self.mkpath(self.install_dir)
        self.copy_file(START_UP, self.install_dir)

    def get_outputs(self) -> list[str]:
        return [os.path.join(self.install_dir, os.path.basename(START_UP))]


class DistributionWithData(Distribution):
    has_data = Distribution.has_data_files  # the name by which an editable install asks


if __name__ == "__main__":
    setup(
        ext_modules=extensions(kernel_sources()),
        distclass=DistributionWithData,
        data_files=[("", [START_UP])],
        cmdclass={"build_ext": BuildKernels, "install_data": InstallBesidePackage},
        options={"bdist_wheel": {"py_limited_api": "cp311"}} if STABLE_ABI else {},
    )

"""Builds the kernels once per CPU tier. FASTMETRIC_PURE_PYTHON=1 leaves them out."""

import os
import runpy
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from glob import glob

from setuptools import Extension, find_packages, setup
from setuptools.command.build_ext import build_ext
from setuptools.errors import BaseError, CCompilerError, CompileError

AVX2 = ["-mavx2", "-mfma"]
AVX512 = [*AVX2, "-mavx512f", "-mavx512dq", "-mavx512bw", "-mavx512vl", "-mprefer-vector-width=512"]
X86_TIERS = {
    "avx2": AVX2,
    "avx512": AVX512,
    "avx512vnni": [*AVX512, "-mavx512vpopcntdq", "-mavx512vnni"],
}
# Contraction stays off: multiply-adds fused at the compiler's whim would break symmetry.
GNU_FLAGS = ["-O3", "-g0", "-fno-math-errno", "-ffp-contract=off", "-fno-strict-aliasing"]
ALWAYS_INLINE = ("CYTHON_INLINE", "inline __attribute__((always_inline))")
CHECKED = os.environ.get("FASTMETRIC_BOUNDSCHECK") == "1"
DIRECTIVES = {
    "language_level": 3,
    "cdivision": True,
    "boundscheck": CHECKED,
    "wraparound": False,
    "auto_pickle": False,
    "binding": False,
}


class BuildKernels(build_ext):
    """Compiles the tiers side by side, with the flags of the compiler at hand."""

    def build_extensions(self) -> None:
        try:
            with ThreadPoolExecutor(os.process_cpu_count()) as pool:
                list(pool.map(self.build_tier, self.extensions))
        except (BaseError, CCompilerError) as error:
            raise CompileError(
                f"{error}\nfastmetric's kernels did not compile. Install a C compiler, or set "
                "FASTMETRIC_PURE_PYTHON=1 for a much slower install that uses NumPy alone."
            ) from error

    def build_tier(self, extension: Extension) -> None:
        if self.compiler.compiler_type == "msvc":
            extension.extra_compile_args = [
                "/O2",
                "/fp:precise",
                "/std:c11",
                "/experimental:c11atomics",
            ]
        else:
            extension.define_macros.append(ALWAYS_INLINE)
        self.build_extension(extension)


def extensions() -> list[Extension]:
    import numpy
    from Cython.Build import cythonize

    version = runpy.run_path("fastmetric/version.py")["__version__"]
    # MSVC has no vector extensions, so wider tiers would gain nothing on Windows.
    tiers = X86_TIERS if sysconfig.get_platform().endswith("x86_64") else {}
    modules = [
        Extension(
            f"_fastmetric.{name}",
            [f"src/_fastmetric/{name}.pyx"],
            include_dirs=["src", numpy.get_include()],
            depends=glob("src/*.h"),
            define_macros=[
                ("FASTMETRIC_VERSION", f'"{version}"'),
                ("NPY_NO_DEPRECATED_API", "NPY_2_0_API_VERSION"),
                ("NPY_TARGET_VERSION", "NPY_2_0_API_VERSION"),
            ],
            extra_compile_args=[*GNU_FLAGS, *flags],
        )
        for name, flags in {**tiers, "baseline": [], "cpu": []}.items()
    ]
    return cythonize(modules, build_dir="build", compiler_directives=DIRECTIVES)


if __name__ == "__main__":
    compiled = os.environ.get("FASTMETRIC_PURE_PYTHON") != "1"
    setup(
        packages=find_packages(include=["fastmetric*"]) + ["_fastmetric"] * compiled,
        package_dir={"_fastmetric": "src/_fastmetric"},
        package_data={"fastmetric": ["py.typed"]},
        include_package_data=False,
        ext_modules=extensions() if compiled else [],
        cmdclass={"build_ext": BuildKernels},
    )

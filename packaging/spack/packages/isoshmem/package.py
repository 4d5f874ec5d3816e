"""Spack's recipe for the checkout that holds this file."""

from pathlib import Path

from spack.package import CMakePackage, conflicts, depends_on, license, variant, version


class Isoshmem(CMakePackage):
    """An OpenSHMEM 1.6 library for C, C++ and Fortran, with C++ containers and a race detector."""

    git = Path(__file__).resolve().parents[4].as_uri()

    license("BSD-3-Clause")

    version("main", branch="main")

    variant("ucx", default=True, description="InfiniBand and RoCE, through UCX")
    variant("ofi", default=True, description="Slingshot, Omni-Path and EFA, through libfabric")
    variant("fortran", default=True, description="The Fortran interface and oshfort")
    variant("tests", default=False, description="Build the tests, the examples and the benchmarks")

    depends_on("c", type="build")
    depends_on("cxx", type="build")
    depends_on("fortran", type="build", when="+fortran")
    depends_on("cmake@3.22:", type="build")
    depends_on("pkgconfig", type="build")
    depends_on("cli11@2.1:", type="build")
    depends_on("nlohmann-json@3.9:", type="build")
    depends_on("catch2@2.13:", type="build", when="+tests")
    depends_on("cereal@1.3.1:", type="build", when="+tests")

    # Spack's UCX has no RDMA transport unless it is asked for.
    depends_on("ucx@1.13: +verbs +rc +ud +dc +mlx5_dv +thread_multiple", when="+ucx")
    depends_on("libfabric@1.17:", when="+ofi")
    depends_on("pmix@4.1.3:")
    depends_on("hwloc@2:")
    depends_on("jemalloc@5:")
    depends_on("elfutils@0.170:")
    depends_on("libsodium@1.0.12:")
    depends_on("fmt@9: +pic")
    depends_on("libarchive@3.3.3:")
    depends_on("zlib-api")
    depends_on("libcsv@3:")

    conflicts("%gcc@:10", msg="Isoshmem needs the C++20 of GCC 11 or later")
    conflicts("%clang@:15", msg="Isoshmem needs the C++20 of Clang 16 or later")
    conflicts("+tests", when="~ucx", msg="The tests need UCX")

    def cmake_args(self) -> list[str]:
        return [
            self.define_from_variant("ISOSHMEM_UCX", "ucx"),
            self.define_from_variant("ISOSHMEM_OFI", "ofi"),
            self.define_from_variant("ISOSHMEM_TESTS", "tests"),
            self.define_from_variant("ISOSHMEM_EXAMPLES", "tests"),
            self.define("ISOSHMEM_NVCC", False),
            # oshcc and its kin record the compilers, and Spack's wrappers work only during a build.
            self.define("ISOSHMEM_WRAPPED_CC", self.compiler.cc),
            self.define("ISOSHMEM_WRAPPED_CXX", self.compiler.cxx),
            self.define("ISOSHMEM_FORTRAN", self.compiler.fc if self.spec.satisfies("+fortran") else False),
        ]

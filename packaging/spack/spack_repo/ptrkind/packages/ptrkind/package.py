# Unchecked: Spack has not been run on this package. It is written for Spack 1.0.
from pathlib import Path

from spack.package import SkipTest, depends_on, license, requires, variant, version, which
from spack_repo.builtin.build_systems.cmake import CMakePackage

CHECKOUT = Path(__file__).resolve().parents[6]


class Ptrkind(CMakePackage):
    """Tells host, pinned, managed and device memory apart on CUDA, ROCm and Level Zero."""

    git = CHECKOUT.as_uri()

    license("BSD-3-Clause")

    version("main", branch="main")

    variant("shared", default=True, description="Build shared libraries")
    variant("tools", default=True, description="Build the command, the test kit and the emulators")
    # No backend needs its vendor's SDK.
    variant("cuda", default=True, description="Build the CUDA backend")
    variant("rocm", default=True, description="Build the ROCm backend")
    variant("level_zero", default=True, description="Build the Level Zero backend")

    requires("platform=linux")

    depends_on("c", type="build")
    depends_on("cxx", type="build")
    depends_on("cmake@3.21:", type="build")

    def cmake_args(self) -> list[str]:
        return [
            self.define("BUILD_TESTING", False),
            self.define_from_variant("BUILD_SHARED_LIBS", "shared"),
            self.define_from_variant("PTRKIND_BUILD_TOOLS", "tools"),
            self.define_from_variant("PTRKIND_WITH_CUDA", "cuda"),
            self.define_from_variant("PTRKIND_WITH_HIP", "rocm"),
            self.define_from_variant("PTRKIND_WITH_ZE", "level_zero"),
        ]

    def test_selftest(self) -> None:
        """Check every kind of memory on the emulated drivers."""
        if self.spec.satisfies("~tools"):
            raise SkipTest("the selftest needs +tools")
        which(self.prefix.bin.ptrkind, required=True)("selftest", "--drivers=emulated")

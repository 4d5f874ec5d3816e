"""A dependency of Isoshmem's that Spack's own repository lacks."""

from spack.package import AutotoolsPackage, depends_on, license, version


class Libcsv(AutotoolsPackage):
    """A small C library that reads and writes CSV."""

    homepage = "https://github.com/rgamble/libcsv"
    git = "https://github.com/rgamble/libcsv.git"
    force_autoreconf = True

    license("LGPL-2.1-or-later")

    version("3.0.3", commit="b1d5212831842ee5869d99bc208a21837e4037d5")

    depends_on("c", type="build")
    depends_on("autoconf", type="build")
    depends_on("automake", type="build")
    depends_on("libtool", type="build")

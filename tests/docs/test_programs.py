"""Compiles the C and C++ of the manual, and runs its programs. docs/testing.md has the conventions."""

import os
import re
import shutil
import tempfile
import unittest
from pathlib import Path

from manual import Block, pages, run

COMPILERS = {
    "c": ("oshcc", "-std=gnu11", ".c"),
    "cpp": ("oshc++", "-std=c++20", ".cpp"),
    "c++": ("oshc++", "-std=c++20", ".cpp"),
}
OTHER_LANGUAGES = {"cmake", "console", "cuda", "json", "make", "python", "sh", "text"}

MPI_COMPILERS = {"SHMEM_CC": "mpicc.openmpi", "SHMEM_CXX": "mpicxx.openmpi"}
MPI_IN_SHARED_MEMORY = {"OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "self,vader"}


def is_program(block: Block) -> bool:
    return re.search(r"\bint main\(", block.code) is not None


def source_of(block: Block, page_name: str) -> str:
    code = f'#line {block.line} "{page_name}"\n{block.code}'
    given = block.notes.get("given", "")
    if is_program(block) or "#include" in block.code:
        return f"{given}\n{code}"
    headers = ["shmemx.h", "stdio.h", "stdlib.h"]
    if block.language != "c":
        headers.append("shmem/pgas.hpp" if "shmem::" in given + code else "vector")
    includes = "".join(f"#include <{header}>\n" for header in headers)
    return f"{includes}{given}\nvoid fragment(void) {{\n{code}}}\n"


class Programs(unittest.TestCase):
    def test_each_block_names_a_language_and_only_known_notes(self) -> None:
        for page in pages():
            for block in page.blocks():
                with self.subTest(f"{page.name}:{block.line}"):
                    self.assertIn(block.language, OTHER_LANGUAGES | COMPILERS.keys())
                    self.assertLessEqual(block.notes.keys(), {"given", "not run"})

    def test_code_compiles_and_programs_run(self) -> None:
        languages = {
            name for name, (compiler, _, _) in COMPILERS.items() if compiler == os.environ["TEST_COMPILER"]
        }
        blocks = [(page, block) for page in pages() for block in page.blocks() if block.language in languages]
        self.assertTrue(any(is_program(block) and block.output for _, block in blocks))
        for page, block in blocks:
            with self.subTest(f"{page.name}:{block.line}"), tempfile.TemporaryDirectory() as directory:
                self.check(block, page.name, Path(directory) / "program")

    def check(self, block: Block, page_name: str, program: Path) -> None:
        compiler, standard, suffix = COMPILERS[block.language]
        source = program.with_suffix(suffix)
        source.write_text(source_of(block, page_name), "utf-8")

        flags = [standard, "-Wall", "-Wextra", "-Werror"]
        flags += ["-o", str(program)] if is_program(block) else ["-fsyntax-only", "-Wno-unused"]
        if re.search(r"<omp\.h>|#pragma omp", block.code):
            flags.append("-fopenmp")
        variables = {}
        if "<mpi.h>" in block.code:
            if not shutil.which(MPI_COMPILERS["SHMEM_CC"]) or os.environ.get("TEST_SANITIZE"):
                reason = f"{page_name}:{block.line} needs Open MPI, and a build with no sanitizer."
                print(f"Skipped: {reason}")
                self.skipTest(reason)
            variables = MPI_COMPILERS | MPI_IN_SHARED_MEMORY
        built = run(compiler, source, *flags, **variables)
        self.assertEqual(built.returncode, 0, built.stderr)

        if is_program(block) and "not run" not in block.notes:
            job = run("oshrun", "-n", "4", "--virtual-nodes", "2", "--timeout", "120", program, **variables)
            self.assertEqual(job.returncode, 0, job.stderr)
            if block.output is not None:
                self.assertCountEqual((job.stdout + job.stderr).splitlines(), block.output.splitlines())

"""usage: expand_headers.py C_COMPILER INCLUDE_DIRECTORY OUTPUT_DIRECTORY

Writes the C headers as Doxygen can read them. The real ones stamp their routines out of tables, and have
one plain comment for a paragraph. Here each name has its own declaration and comment, and routines that
differ only in their type are one, with TYPE and TYPENAME as in the specification.
"""

import re
import shutil
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

# These declare no name that another header lacks.
INTERNAL = {"declare.h", "inline.h", "inline_table.h", "overloads.h", "types.h", "volatile.h"}

# The types whose spelling is not also that of some other parameter, by their TYPENAME.
DISTINCTIVE = {"longlong": "long long", "double": "double"}


@dataclass(frozen=True)
class Paragraph:
    header: str
    comment: str
    code: str


def paragraphs_of(path: Path) -> list[Paragraph]:
    found = []
    for text in path.read_text("utf-8").replace("\\\n", " ").split("\n\n"):
        leading = re.match(r"/\*(.*?)\*/\n?", text, re.DOTALL)
        comment = re.sub(r"\n \*", "\n", leading[1]).strip() if leading else ""
        code = text[leading.end() :] if leading else text
        found.append(Paragraph(path.name, "" if comment.startswith("clang-format") else comment, code))
    return found


def documented(comment: str, declaration: str) -> str:
    text = re.sub(r"[<>]", r"\\\g<0>", comment)
    return f"/** {text} */\n{declaration}\n" if comment else f"{declaration}\n"


def with_markers(paragraph: Paragraph, number: int) -> str:
    """Brackets each table and routine, so that the preprocessor's output tells where a name has come from."""
    brackets = rf"\1 BEGIN {number}; \2 END;"
    code = re.sub(r"^(#define \w+\(F\b[^)]*\))(.*)", brackets, paragraph.code, flags=re.MULTILINE)
    return re.sub(r"^()(ISOSHMEM_.*(?:\n .*)*)", brackets, code, flags=re.MULTILINE)


def routines(compiler: str, include: Path) -> Iterator[Paragraph]:
    """Each prototype, with the comments of the paragraphs that have made it."""
    paragraphs: list[Paragraph] = []
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(include, folder, dirs_exist_ok=True)
        for path in Path(folder).glob("shmem/**/*.h"):
            if path.name not in INTERNAL:
                own = paragraphs_of(path)
                marked = (with_markers(each, len(paragraphs) + i) for i, each in enumerate(own))
                path.write_text("\n".join(marked), "utf-8")
                paragraphs += own
        command = [compiler, "-E", "-P", "-std=c99", "-DSHMEM_OLD_NAMES", f"{folder}/shmemx.h"]
        expanded = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    origins: list[Paragraph] = []
    for statement in (" ".join(text.split()) for text in expanded.split(";")):
        if begin := re.search(r"\bBEGIN (\d+)$", statement):
            origins.append(paragraphs[int(begin[1])])
        elif statement == "END":
            origins.pop()
        elif (
            origins
            and statement.startswith("extern")
            and not re.search(r"\b(p_?(sh|start|my|num)|isoshmem_)\w+ ?\(", statement)
        ):
            comment = "\n\n".join(dict.fromkeys(each.comment for each in origins if each.comment))
            prototype = re.sub(r"extern |__attribute__\(\(.*?\)\)+ ", "", statement)
            yield Paragraph(origins[0].header, comment, prototype)


def merge_types(prototypes: Iterator[Paragraph], typenames: set[str]) -> Iterator[Paragraph]:
    families: dict[str, dict[str, Paragraph]] = defaultdict(dict)
    for each in prototypes:
        typed = re.search(r"\b(shmemx?(?:_ctx)?)_([a-z0-9]+)(_\w+) ?\(", each.code)
        if typed and typed[2] in typenames:
            families[typed[1] + typed[3]][typed[2]] = each
        else:
            yield each
    for members in families.values():
        typename = next(name for name in DISTINCTIVE if name in members)
        model = members[typename]
        code = re.sub(
            rf"\b{DISTINCTIVE[typename]}\b", "TYPE", model.code.replace(f"_{typename}_", "_TYPENAME_")
        )
        yield Paragraph(model.header, f"{model.comment}\n\nTYPENAME is one of {', '.join(members)}.", code)


def other_names(paragraph: Paragraph) -> Iterator[str]:
    """The constants, types, type-generic macros and inline functions."""
    for name, rest in re.findall(r"^#define (_?SHMEMX?_\w+|shmemx?_\w+)(.*)", paragraph.code, re.MULTILINE):
        if rest.startswith("("):
            family = name.replace("_", "_TYPENAME_", 1)
            yield documented(
                paragraph.comment or f"The type-generic form of {family}().", f"#define {name}(...)"
            )
        elif rest:
            yield documented(paragraph.comment, f"#define {name}")
    for definition in re.findall(
        r"^(?:typedef [^{\n]*;|(?:typedef |enum )[^;]*?\{.*?^\}.*?;)",
        paragraph.code,
        re.MULTILINE | re.DOTALL,
    ):
        yield documented(paragraph.comment, definition.replace("/*", "/**<"))
    for prototype in re.findall(
        r"^(?:static inline )?(\w+ shmemx_\w+\(.*\)) \{", paragraph.code, re.MULTILINE
    ):
        yield documented(paragraph.comment, f"{prototype};")


def main(compiler: str, include: Path, output: Path) -> None:
    typenames = set(re.findall(r", _(\w+)\)", (include / "shmem/types.h").read_text("utf-8")))
    declared = list(merge_types(routines(compiler, include), typenames))
    shutil.rmtree(output, ignore_errors=True)
    output.mkdir(parents=True)
    for path in include.glob("shmem/**/*.h"):
        if path.name not in INTERNAL:
            introduction, *rest = paragraphs_of(path)
            parts = [documented(f"@file\n{introduction.comment}", "")]
            parts += [name for paragraph in rest for name in other_names(paragraph)]
            parts += [
                documented(each.comment, f"{each.code};") for each in declared if each.header == path.name
            ]
            (output / path.name).write_text("\n".join(parts), "utf-8")


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]))

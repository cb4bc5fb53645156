"""Checks that the manual covers the public headers, and that its links lead somewhere.

Run it with `.ci/run reference`. It needs Universal Ctags, and builds nothing.

A new C function needs an entry like this one, on the page of its topic. Related functions may
share an entry.

    ### ptrkind_example

    ```c
    ptrkind_status ptrkind_example(const void *ptr, ptrkind_attr *out);
    ```

    What it does and what it returns or writes, naming each argument, as `ptr` and `out`.

    - **Statuses:** needed if it returns a ptrkind_status.
    - **Threads and fork:** unless the top of the page, or of the enclosing section, says it.
    - **Cost:** in driver calls, locks and allocations.

For a PTRKIND_PURE function, the word *Pure.* stands for the last two. The declaration must be the
header's. Every other C name must appear in backticks on a page that has entries: a type, an
enumerator or a macro anywhere, a field under a heading that names its struct, and a status as a row
of docs/api.md's table. A C++ name must appear in docs/languages.md, unless it is a C name less the
prefix. The names in <ptrkind/testing/...> must appear in docs/testing.md.
"""

import json
import re
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
HEADERS = ROOT / "include/ptrkind"
FUNCTIONS = ("function", "prototype")
CTAGS = [
    "ctags",
    "--output-format=json",
    "--language-force=C++",
    "--kinds-C++=+p-n",
    "--fields=+SaZ",
    "-DPTRKIND_ENUM(name)=typedef enum name",
    "-DPTRKIND_BYTE_ENUM(name)=typedef enum name",
    "-IPTRKIND_BEGIN_C,PTRKIND_END_C,PTRKIND_DETAIL_BRIDGE_ENUM+,PTRKIND_DETAIL_BRIDGE_BITS+",
]
NOT_PUBLIC = re.compile(
    r"(?i)detail|__anon|^reserved|^internal$|^operator|^~|^PTRKIND_\w+_(H|HPP|API)$"
)
SPECIFIER = re.compile(r"^typename:(PTRKIND_[A-Z]+ )?")
SECTION = re.compile(r"^(#+) (.+)\n((?:(?!#+ ).*\n)*)", re.MULTILINE)
THREADS = "**Threads and fork:**"


@dataclass(frozen=True)
class Name:
    """Something that a header declares."""

    header: Path
    name: str
    kind: str
    scope: str
    type: str
    parameters: str


def public_names() -> Iterator[Name]:
    headers = [path for path in sorted(HEADERS.rglob("*.h*")) if path.parent.name != "detail"]
    tags = subprocess.run([*CTAGS, *headers], check=True, stdout=subprocess.PIPE, text=True)
    for tag in map(json.loads, tags.stdout.splitlines()):
        scope = tag.get("scope", "")
        if tag.get("access", "public") != "public" or tag.get("scopeKind") == "function":
            continue
        if not NOT_PUBLIC.search(tag["name"]) and not NOT_PUBLIC.search(scope):
            declared = tag.get("typeref", ""), tag.get("signature", "")
            yield Name(Path(tag["path"]), tag["name"], tag["kind"], scope, *declared)


def read(*pages: str) -> str:
    return "\n".join(path.read_text() for page in pages for path in sorted(ROOT.glob(page)))


def words_in_code(text: str) -> set[str]:
    spans = re.findall(r"```.*?```|`[^`]+`", text, re.DOTALL)
    return set(re.findall(r"\w+", " ".join(spans)))


def squeezed(code: str) -> str:
    return re.sub(r"\s+", "", code)


@dataclass(frozen=True)
class Section:
    """A heading with its text, and the text under the headings that enclose it."""

    heading: str
    text: str
    context: str


def sections_of(page: str) -> Iterator[Section]:
    enclosing: list[tuple[int, str]] = []
    for marks, heading, text in SECTION.findall(page):
        enclosing = [outer for outer in enclosing if outer[0] < len(marks)]
        yield Section(heading, text, "".join(outer for _, outer in enclosing))
        enclosing.append((len(marks), text))


def declarations_in(text: str) -> list[str]:
    """A C block with no #include holds declarations. The others are compiled as samples."""
    blocks = re.findall(r"^```c\n(.*?)```", text, re.DOTALL | re.MULTILINE)
    return [
        f"{declaration.strip()};"
        for block in blocks
        if "#include" not in block
        for declaration in block.split(";")
        if declaration.strip()
    ]


class Reference:
    def __init__(self) -> None:
        pages = [path.read_text() for path in sorted(ROOT.glob("docs/*.md"))]
        pages = [page for page in pages if declarations_in(page)]
        self.text = "\n".join(pages)
        self.sections = [section for page in pages for section in sections_of(page)]
        self.words = words_in_code(self.text)
        self.cxx_words = words_in_code(read("docs/languages.md"))
        self.testing_words = words_in_code(read("docs/testing.md"))

    def check_function(self, function: Name) -> Iterator[str]:
        declaration = f"{SPECIFIER.sub('', function.type)} {function.name}{function.parameters};"
        entries = [
            section
            for section in self.sections
            if squeezed(declaration) in map(squeezed, declarations_in(section.text))
        ]
        if len(entries) != 1:
            yield f"needs one entry that declares {declaration} but has {len(entries)}"
            return
        entry = entries[0]
        description = re.sub(r"```.*?```", "", entry.text, flags=re.DOTALL)
        if not re.search(r"^(?!- \*\*| )\S", description, re.MULTILINE):
            yield "lacks a description"
        needed = ["Statuses"] if declaration.startswith("ptrkind_status ") else []
        if "*Pure.*" not in description:
            needed.append("Cost")
            if THREADS not in entry.context + entry.text:
                yield f"lacks {THREADS}"
        elif "PTRKIND_PURE" not in function.type:
            yield "is not pure"
        yield from (f"lacks **{field}:**" for field in needed if f"**{field}:**" not in description)
        described = words_in_code(description)
        for argument in re.findall(r"(\w+)(?:\[\w*\])?[,)]", function.parameters):
            if argument != "void" and argument not in described:
                yield f"does not describe `{argument}`"

    def check(self, name: Name, c_names: set[str]) -> Iterator[str]:
        if name.header.parent.name == "testing":
            # The members of the test kit's types are described in its headers alone.
            is_outermost = name.scope in ("", "ptrkind::testing")
            if is_outermost and name.kind != "variable" and name.name not in self.testing_words:
                yield "is not in docs/testing.md"
        elif name.header.suffix == ".hpp":
            outer = name.scope.removeprefix("ptrkind::")
            in_c = {name.name, f"ptrkind_{name.name}", f"ptrkind_{outer}_{name.name}"} & c_names
            is_c_enumerator = name.kind == "enumerator" and any(
                c_name.endswith(f"_{name.name.upper()}") for c_name in c_names
            )
            if not in_c and not is_c_enumerator and name.name not in self.cxx_words:
                yield "is not in docs/languages.md"
        elif name.kind in FUNCTIONS:
            yield from self.check_function(name)
        elif name.kind == "member":
            own = [
                each.text for each in self.sections if name.scope in re.split(r"\W", each.heading)
            ]
            if name.name not in words_in_code("".join(own)):
                yield f"is not under a heading that names {name.scope}"
        elif name.name not in self.words:
            yield "is not in the reference"

    def check_statuses(self) -> Iterator[str]:
        statuses = re.findall(r'X\((\w+), +\w+, +(\d+), "(.+)"\)', read("include/ptrkind/status.h"))
        if not statuses:
            yield "status.h lists no status"
        for name, number, text in statuses:
            row = f"| `{name}` ({number}) | {text[0].upper()}{text[1:]} |"
            if row not in self.text:
                yield f"docs/api.md lacks the row {row}"

    def check_leftovers(self) -> Iterator[str]:
        headers = squeezed(read("include/ptrkind/**/*.h"))
        for declaration in declarations_in(self.text):
            if squeezed(declaration).removesuffix(";") not in headers:
                yield f"{declaration} has an entry, but no header declares it"


def anchors_of(page: Path) -> set[str]:
    headings = (section.heading.lower() for section in sections_of(page.read_text()))
    return {re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings}


def check_links() -> Iterator[str]:
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        prose = re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)
        for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose):
            file, _, anchor = link.partition("#")
            target = page.parent / file if file else page
            if not target.exists() or (anchor and anchor not in anchors_of(target)):
                yield f"{page.relative_to(ROOT)}: the link to {link} leads nowhere"


def main() -> int:
    reference = Reference()
    names = list(public_names())
    c_names = {name.name for name in names if name.header.suffix == ".h"}
    problems = {
        f"{name.header.relative_to(ROOT)}: {name.name} {problem}"
        for name in names
        for problem in reference.check(name, c_names)
    }
    problems.update(reference.check_statuses(), reference.check_leftovers(), check_links())
    for problem in sorted(problems):
        print(problem)
    print(f"{len(names)} public names, {len(problems)} problems")
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())

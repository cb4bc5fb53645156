"""Checks that the reference, docs/api.md and docs/api/*.md, covers the public headers.

Run it with `.ci/run reference`. It needs Universal Ctags, and builds nothing.

A new C function needs an entry like this one, on the page of its topic. Functions that have the
same text may share an entry.

    ### ptrkind_example

    ```c
    ptrkind_status ptrkind_example(const void *ptr, ptrkind_attr *out);
    ```

    What it does.

    - **Arguments:** each by name, as `ptr` and `out`. Not needed if there are none.
    - **Result:** what it returns or writes, on failure too.
    - **Statuses:** needed if it returns a ptrkind_status.
    - **Threads and fork:** "as a query" where docs/api.md's rules hold.
    - **Cost:** in driver calls, locks and allocations.

For a PTRKIND_PURE function, the word *Pure.* stands for the last two. The declaration must be the
header's. Every other C name must appear in backticks: a type, an enumerator or a macro anywhere, a
field under a heading that names its struct, and a status as a row of docs/api.md's table. A C++
name must appear in docs/api/cxx.md, unless it is a C name less the prefix. The names in
<ptrkind/testing/...> must appear in docs/api/testing.md.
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


class Reference:
    def __init__(self) -> None:
        self.text = read("docs/api.md", "docs/api/*.md")
        self.sections = re.split(r"^#+ ", self.text, flags=re.MULTILINE)
        self.words = words_in_code(self.text)
        self.cxx_words = words_in_code(read("docs/api/cxx.md"))
        self.testing_words = words_in_code(read("docs/api/testing.md"))

    def check_function(self, function: Name) -> Iterator[str]:
        declaration = f"{SPECIFIER.sub('', function.type)} {function.name}{function.parameters};"
        entries = [text for text in self.sections if squeezed(declaration) in squeezed(text)]
        if len(entries) != 1:
            yield f"needs one entry that declares {declaration} but has {len(entries)}"
            return
        entry = entries[0]
        fields = dict(re.findall(r"^- \*\*(.+?):\*\* (.+(?:\n  .+)*)", entry, re.MULTILINE))
        needed = ["Result"]
        if declaration.startswith("ptrkind_status "):
            needed.append("Statuses")
        if "*Pure.*" not in entry:
            needed += ["Threads and fork", "Cost"]
        elif "PTRKIND_PURE" not in function.type:
            yield "is not pure"
        yield from (f"lacks **{field}:**" for field in needed if field not in fields)
        described = words_in_code(fields.get("Arguments", ""))
        for argument in re.findall(r"(\w+)(?:\[\w*\])?[,)]", function.parameters):
            if argument != "void" and argument not in described:
                yield f"lacks `{argument}` under **Arguments:**"

    def check(self, name: Name, c_names: set[str]) -> Iterator[str]:
        if name.header.parent.name == "testing":
            # The members of the test kit's types are described in its headers alone.
            is_outermost = name.scope in ("", "ptrkind::testing")
            if is_outermost and name.kind != "variable" and name.name not in self.testing_words:
                yield "is not in docs/api/testing.md"
        elif name.header.suffix == ".hpp":
            outer = name.scope.removeprefix("ptrkind::")
            in_c = {name.name, f"ptrkind_{name.name}", f"ptrkind_{outer}_{name.name}"} & c_names
            is_c_enumerator = name.kind == "enumerator" and any(
                c_name.endswith(f"_{name.name.upper()}") for c_name in c_names
            )
            if not in_c and not is_c_enumerator and name.name not in self.cxx_words:
                yield "is not in docs/api/cxx.md"
        elif name.kind in FUNCTIONS:
            yield from self.check_function(name)
        elif name.kind == "member":
            own = [text for text in self.sections if name.scope in re.split(r"\W", heading(text))]
            if name.name not in words_in_code("".join(own)):
                yield f"is not under a heading that names {name.scope}"
        elif name.name not in self.words:
            yield "is not in the reference"

    def check_statuses(self) -> Iterator[str]:
        statuses = re.findall(r'X\((\w+), +\w+, +(\d+), "(.+)"\)', read("include/ptrkind/status.h"))
        if not statuses:
            yield "status.h lists no status"
        for name, number, text in statuses:
            row = f"| {number} | `{name}` | {text[0].upper()}{text[1:]} |"
            if row not in self.text:
                yield f"docs/api.md lacks the row {row}"

    def check_leftovers(self, known: set[str]) -> Iterator[str]:
        for name in re.findall(r"^[\w *]+[ *](ptrkind_\w+)\([^;{]*\);", self.text, re.MULTILINE):
            if name not in known:
                yield f"{name} has an entry, but no header declares it"


def heading(section: str) -> str:
    return section.partition("\n")[0]


def main() -> int:
    reference = Reference()
    names = list(public_names())
    c_names = {name.name for name in names if name.header.suffix == ".h"}
    problems = {
        f"{name.header.relative_to(ROOT)}: {name.name} {problem}"
        for name in names
        for problem in reference.check(name, c_names)
    }
    problems.update(reference.check_statuses(), reference.check_leftovers(c_names))
    for problem in sorted(problems):
        print(problem)
    print(f"{len(names)} public names, {len(problems)} problems")
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())

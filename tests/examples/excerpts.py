"""Checks that each C, C++, Java or Rust block of the manual is an excerpt of a tested file.

Indentation and blank lines do not count, and a line of just `// ...` skips ahead.
"""

import re
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = [*ROOT.glob("README.md"), *sorted(ROOT.glob("docs/*.md"))]


def blocks(page: Path, *languages: str) -> list[str]:
    fenced = re.findall(r"^ *```(\S*)\n(.*?)^ *```$", page.read_text(), re.DOTALL | re.MULTILINE)
    return [code for language, code in fenced if language in languages]


def normalised(code: str) -> str:
    return "".join(f"\n{line.strip()}\n" for line in code.splitlines() if line.strip())


def sources(*suffixes: str) -> list[str]:
    tops = ("api", "bindings/rust/examples", "bindings/rust/tests", "host", "plugins", "tests")
    files = (f for top in tops for f in (ROOT / top).rglob("*"))
    current = (file for file in files if "frozen-1.0" not in file.parts)
    return [normalised(file.read_text()) for file in current if file.suffix in suffixes]


def is_excerpt(code: str, source: str) -> bool:
    for part in re.split(r"\n(?://|#) \.\.\.\n", normalised(code)):
        if part not in source:
            return False
        source = source[source.index(part) + len(part) :]
    return True


def main() -> int:
    compiled = sources(".c", ".cpp", ".h", ".hpp", ".java", ".rs")
    languages = ("c", "cpp", "c++", "java", "rust")
    found = [(page, code) for page in PAGES for code in blocks(page, *languages)]
    strays = [(p, code) for p, code in found if not any(is_excerpt(code, s) for s in compiled)]
    for page, code in strays:
        print(f"{page.relative_to(ROOT)}: no source file holds this block:\n{code}")
    print(f"{len(found) - len(strays)} of {len(found)} blocks are excerpts")
    return 1 if strays or not found else 0


if __name__ == "__main__":
    sys.exit(main())

"""Turns the C++ blocks of a page into one program, and their comments into what it prints.

usage: snippets.py PAGE PROGRAM EXPECTED
"""

import re
import sys
from pathlib import Path

page, program, expected = map(Path, sys.argv[1:])
blocks = re.findall(r"```cpp\n(.*?)```", page.read_text(), re.DOTALL)
everything = "".join(blocks)
include = re.compile(r"^#include .*\n", re.MULTILINE)
scopes = "".join(f"{{\n{include.sub('', block)}}}\n" for block in blocks)
program.write_text(f"{''.join(include.findall(everything))}int main() {{\n{scopes}}}\n")
expected.write_text("".join(re.findall(r"fmt::print.*; // (.*\n)", everything)))

"""Turns the C++ blocks of some pages into one program, and their comments into what it prints.

usage: snippets.py PROGRAM EXPECTED PAGE...
"""

import re
import sys
from pathlib import Path

program, expected, *pages = map(Path, sys.argv[1:])
blocks = re.findall(r"```cpp\n(.*?)```", "".join(map(Path.read_text, pages)), re.DOTALL)
everything = "".join(blocks)
include = re.compile(r"^#include .*\n", re.MULTILINE)
scopes = "".join(f"{{\n{include.sub('', block)}}}\n" for block in blocks)
program.write_text(f"{''.join(include.findall(everything))}int main() {{\n{scopes}}}\n")
expected.write_text("".join(re.findall(r"fmt::print.*; // (.*\n)", everything)))

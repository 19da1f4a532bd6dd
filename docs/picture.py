"""picture.py TROUPE: prints an SVG of the live view, from a real run in tmux."""

import os
import re
import subprocess
import sys
import tempfile
import time
from html import escape
from pathlib import Path

COLUMNS = 100
CELL_WIDTH, CELL_HEIGHT, MARGIN = 8.4, 20, 18
PLAIN = 'fill="#e6edf3"'
STYLES = {
    "1": f'{PLAIN} font-weight="bold"',
    "2": 'fill="#8b949e"',
    "31": 'fill="#ff7b72"',
    "32": 'fill="#3fb950"',
    "33": 'fill="#d29922"',
    "36": 'fill="#56d4dd"',
}


def screen_halfway(troupe: Path, folder: str) -> str:
    def tmux(*words: str) -> str:
        return subprocess.check_output(
            ["tmux", "-u", "-f", os.devnull, "-S", f"{folder}/socket", *words],
            cwd=Path(__file__).parent.parent,
            env={
                "PATH": f"{troupe.parent}:{os.environ['PATH']}",
                "HOME": folder,
                "LANG": "C.UTF-8",
            },
            text=True,
        )

    tmux("new-session", "-d", "-x", str(COLUMNS), "PS1='$ ' exec bash --norc")
    try:
        tmux("send-keys", "troupe examples/wide.yaml", "Enter")
        halfway = ""
        for _ in range(600):
            screen = tmux("capture-pane", "-p", "-e")
            if halfway and "troupe report" in screen:
                return halfway[halfway.rindex("$ troupe") :]
            if not halfway and re.search(r" [5-9]\d\d/1,000", screen):
                halfway = screen
            time.sleep(0.1)
        sys.exit("the run never showed its progress")
    finally:
        tmux("kill-server")


def as_svg(screen: str) -> str:
    rows = screen.rstrip().split("\n")
    texts, style = [], PLAIN
    for number, row in enumerate(rows, 1):
        column = 0
        # Each word is placed by its cell, since the reader's font is unknown.
        for codes, spaces, word in re.findall(r"\x1b\[([\d;]*)m|( +)|([^\x1b ]+)", row):
            if word:
                texts.append(
                    f'<text x="{MARGIN + column * CELL_WIDTH:.1f}" '
                    f'y="{MARGIN + number * CELL_HEIGHT - 6}" '
                    f'textLength="{len(word) * CELL_WIDTH:.1f}" '
                    f'lengthAdjust="spacingAndGlyphs" {style}>{escape(word)}</text>'
                )
            elif not spaces:
                last = codes.split(";")[-1]
                ends_colour = last == "39" and style not in (STYLES["1"], STYLES["2"])
                style = STYLES.get(
                    last, PLAIN if ends_colour or "0" in codes else style
                )
            column += len(spaces + word)
    width = 2 * MARGIN + COLUMNS * CELL_WIDTH
    height = 2 * MARGIN + len(rows) * CELL_HEIGHT
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width:.0f}" '
            f'height="{height}" font-size="14" '
            'font-family="DejaVu Sans Mono, Menlo, Consolas, monospace">',
            '<rect width="100%" height="100%" rx="8" fill="#0d1117"/>',
            *texts,
            "</svg>",
        ]
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        print(as_svg(screen_halfway(Path(sys.argv[1]).resolve(), scratch)))

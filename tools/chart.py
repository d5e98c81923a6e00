"""Draws docs/speed.svg from the tables in docs/performance.md. It needs Matplotlib."""

import re
from pathlib import Path

from matplotlib import pyplot

DOCS = Path(__file__).resolve().parent.parent / "docs"
SECTIONS = ("Transforms", "Products and solves")
# | `case` | ... | ratio | target |
ROW = re.compile(r"^\| `([^`]+)` \|.*\| \**([\d.]+)\** \| ([\d.]+) \|$", re.MULTILINE)


def rows_of(section: str) -> list[tuple[str, float, float]]:
    text = (DOCS / "performance.md").read_text().split(f"\n## {section}\n")[1].split("\n## ")[0]
    return [(case, float(ratio), float(target)) for case, ratio, target in ROW.findall(text)]


def main() -> None:
    tables = [rows_of(section) for section in SECTIONS]
    pyplot.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "kiln", "font.size": 9})
    figure, panels = pyplot.subplots(
        len(tables), sharex=True, figsize=(8, 10), height_ratios=[len(rows) for rows in tables]
    )
    for panel, section, rows in zip(panels, SECTIONS, tables, strict=True):
        cases, ratios, targets = zip(*rows, strict=True)
        panel.barh(cases, ratios, color=["#2b7bba" if r >= 1 else "#d9822b" for r in ratios])
        panel.plot(targets, cases, "k|", label="target")
        panel.axvline(1, color="grey", linewidth=0.8)
        panel.set(title=section, ylim=(len(rows) - 0.4, -0.6))
    panels[0].legend()
    panels[-1].set_xlabel("Kiln's speed over the fastest peer's, on an H100")
    figure.savefig(DOCS / "speed.svg", bbox_inches="tight", metadata={"Date": None})


if __name__ == "__main__":
    main()

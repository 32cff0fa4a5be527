"""Writes the two files that are made from the blocks: `python docs/generate.py`.

They are the block reference, and the stub that shows `flowbss.blocks` to editors.
"""

from pathlib import Path

from flowbss.authoring import registry
from flowbss.authoring.reference import describe

ROOT = Path(__file__).resolve().parent.parent
STAGES = (
    "sources",
    "mixing",
    "faults",
    "preprocessing",
    "spectral",
    "activity",
    "instantaneous",
    "frequency",
    "directions",
    "networks",
    "routing",
    "metrics",
    "sinks",
)


def reference() -> str:
    blocks = [describe(block) for block in registry.builtin_types().values()]
    stages = {stage: [] for stage in STAGES}
    for about in blocks:
        stages[about["stage"]].append(about)
    lines = [
        "# Blocks",
        "",
        "`flowbss blocks TYPE` prints the same. `python docs/generate.py` writes this from the",
        "blocks' declarations. In Python, each is a class in `flowbss.blocks`.",
        "",
        "| stage | blocks |",
        "|---|---|",
    ]
    for stage, members in stages.items():
        links = ", ".join(f"[{about['type']}](#{about['type']})" for about in members)
        lines.append(f"| {stage} | {links} |")
    for stage, members in stages.items():
        lines += ["", f"## {stage.capitalize()}"]
        for about in members:
            lines += section(about)
    return "\n".join(lines) + "\n"


def section(about: dict) -> list[str]:
    lines = [
        "",
        f"### {about['type']}",
        "",
        about["description"],
        "",
        f"- Class: `{about['class']}`",
    ]
    if about["gpu"]:
        lines.append("- Runs on a [GPU](gpu.md)")
    for side in ("inputs", "outputs"):
        if ports := ", ".join(f"`{name}` ({kind})" for name, kind in about[side].items()):
            lines.append(f"- {side.capitalize()}: {ports}")
    if about["parameters"]:
        lines += ["", "| parameter | takes | default | meaning |", "|---|---|---|---|"]
    for name, field in about["parameters"].items():
        cells = (text.replace("|", r"\|") for text in field.values())
        lines.append(f"| `{name}` | {' | '.join(cells)} |")
    return lines


def stub() -> str:
    imports = sorted(
        f"from {block.__module__} import {block.__name__} as {block.__name__}\n"
        for block in registry.builtin_types().values()
    )
    return "# Written by docs/generate.py.\n" + "".join(imports)


GENERATED = {ROOT / "docs/blocks.md": reference, ROOT / "blocks/__init__.pyi": stub}

if __name__ == "__main__":
    for path, make in GENERATED.items():
        path.write_text(make(), encoding="utf-8")

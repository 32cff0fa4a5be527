"""For commands whose result is one text, which `-o` sends to a file."""

from pathlib import Path

from flowbss.authoring.run import Run


def print_or_write(text: str, path: Path | None, force: bool, *read: Path) -> None:
    """Print `text`, or write it to `path` unless that is one of the files that were `read`."""
    if path is None:
        print(text)
        return
    with Run(force=force) as run, run.step("write") as context:
        for each in read:
            run.staging.protect(each)
        context.output_file(path).write_text(f"{text}\n", encoding="utf-8")
    print(f"wrote {path}")

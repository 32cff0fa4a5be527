"""The text of a graph file while it is edited here, and perhaps in another editor too."""

import os
import shutil
import time
from contextlib import closing
from itertools import count
from pathlib import Path

from flowbss.errors import FlowError
from flowbss.io.staging import Staging
from flowbss.wiring import yaml_text
from flowbss.workbench.merging import MARK, merged

PAUSE_SECONDS = 1  # typing without such a pause is one step to undo


class Document:
    """The file at `path`, or if there is none yet, a copy of the text `template`."""

    def __init__(self, path: Path, template: str = "") -> None:
        self.path = path
        self._content = self._last_seen = self._read()  # the file's bytes, as last taken in
        self._saved = template if self._content is None else self._decoded(self._content)
        self.text = self._saved
        self.past: list[str] = []
        self.future: list[str] = []
        self._typed_at = -float("inf")

    @property
    def is_saved(self) -> bool:
        return self._content is not None and self.text == self._saved

    def replace(self, text: str) -> None:
        """Change the text, as one step to undo."""
        if text != self.text:
            self.past.append(self.text)
            self.text, self.future, self._typed_at = text, [], -float("inf")

    def type(self, text: str) -> None:
        """The same for a keystroke, which joins the step of those just before it."""
        if time.monotonic() - self._typed_at > PAUSE_SECONDS:
            self.replace(text)
        self.text, self._typed_at = text, time.monotonic()

    def undo(self) -> None:
        self._step(self.past, self.future)

    def redo(self) -> None:
        self._step(self.future, self.past)

    def _step(self, source: list[str], target: list[str]) -> None:
        if source:
            target.append(self.text)
            self.text, self._typed_at = source.pop(), -float("inf")

    def follow(self) -> str | None:
        """Take in what another editor has saved, and say so. Call it several times a second.

        An editor may empty a file and then fill it. So an empty one does not count, and any other
        change counts once it is seen twice.
        """
        before, self._last_seen = self._last_seen, self._read()
        return self._take_in(before) if before == self._last_seen != b"" else None

    def save(self) -> None:
        """Write the file, in its own encoding and line ends, unless it has changed meanwhile."""
        old, target = self._content or b"", Path(os.path.realpath(self.path))
        encoding = yaml_text.encoding_of(old)
        was = old.decode(encoding)
        text = self.text.replace("\n", "\r\n") if "\r\n" in was else self.text
        content = ("\ufeff" * was.startswith("\ufeff") + text).encode(encoding, "replace")
        if target.exists() and not os.access(target, os.W_OK):
            raise FlowError(f"cannot write {self.path}: it is read-only")
        with closing(Staging(Path(), force=True)) as staging:
            (temporary := staging.stage(target)).write_bytes(content)
            if news := self._take_in(self._read()):
                raise FlowError(f"{news} Nothing was saved: look at the text, and save again.")
            if self._content is not None:
                shutil.copymode(target, temporary)
            staging.commit(recorded=False)
        self._content, self._saved = content, self.text

    def rescue(self) -> Path | None:
        """Write any changes that were not saved to a new file beside this one."""
        if self.text == self._saved:
            return None
        paths = (self.path.with_stem(f"{self.path.stem}.unsaved-{n}") for n in count(1))
        path = next(path for path in paths if not os.path.lexists(path))
        path.write_text(self.text, encoding="utf-8", errors="replace")
        return path

    def _take_in(self, content: bytes | None) -> str | None:
        if content is None or content == self._content:
            self._content = content
            return None
        theirs = self._decoded(content)
        is_edited = self.text != self._saved
        text, clashed = merged(self._saved, self.text, theirs) if is_edited else (theirs, False)
        self.replace(text)
        self._content, self._saved = content, theirs
        clash = f" Where you changed the same lines, yours follow `{MARK.strip()}`." * clashed
        return f"`{self.path.name}` was changed in another editor, and that is shown here.{clash}"

    def _read(self) -> bytes | None:
        try:
            with self.path.open("rb") as file:
                return file.read(yaml_text.MAX_BYTES + 1)
        except FileNotFoundError:
            return None
        except OSError as error:
            raise FlowError(f"cannot read {self.path}: {error.strerror}") from None

    def _decoded(self, content: bytes) -> str:
        if len(content) > yaml_text.MAX_BYTES:
            raise FlowError(f"{self.path} is over the limit of {yaml_text.MAX_BYTES:,} bytes")
        try:
            return yaml_text.decoded(content)
        except UnicodeError:
            raise FlowError(f"{self.path} is not text in UTF-8 or UTF-16: save it so") from None

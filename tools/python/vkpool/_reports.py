"""The program's JSON as objects. The classes name the common fields, and the rest work too."""

from __future__ import annotations

import html
import json
import os
import typing
from collections.abc import Iterator
from typing import Any

from ._program import Command, Error


class Record(typing.Mapping[str, Any]):
    """A JSON object, whose fields are both keys and attributes."""

    def __init__(self, data: dict[str, Any]) -> None:
        self._data = data

    def __getitem__(self, name: str) -> Any:
        return _wrap(self._data[name], _CLASSES.get(name, Record))

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name not in self._data:
            raise AttributeError(f"{type(self).__name__} has no field {name!r}")
        return self[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._data)

    def __len__(self) -> int:
        return len(self._data)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self._data]

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._data!r})"

    def to_dict(self) -> dict[str, Any]:
        """The JSON itself."""
        return self._data


class Caveat(Record):
    """Something that the trace cannot show."""

    trace: str
    kind: str
    text: str


class Result(Record):
    """The figures of one policy on one trace."""

    trace: str
    policy: str
    device: str
    status: str
    message: str | None
    requests: int
    allocations: int
    reuse_rate: float
    steady_reuse_rate: float | None
    bind_rate: float
    steady_bind_rate: float | None
    peak_live_bytes: int
    peak_reserved_bytes: int
    footprint_mb: float


class Recommendation(Record):
    """What to use. `policy` is "recorded" for "keep what you have", and None for no advice."""

    policy: str | None
    text: str


class Suggestion(Record):
    """A change to the program. `option` and `value` give it to `what-if`, as `command` does."""

    kind: str
    text: str
    option: str
    value: str
    command: str
    saving_bytes: int


_CLASSES: dict[str, type[Record]] = {
    "caveats": Caveat, "results": Result, "recommendation": Recommendation,
    "suggestions": Suggestion, "worth_checking": Suggestion}


def _wrap(value: Any, kind: type[Record]) -> Any:
    if isinstance(value, list):
        return [_wrap(item, kind) for item in value]
    return kind(value) if isinstance(value, dict) else value


class Document(Record):
    """A command's whole answer. It prints as text, and shows as its page in a notebook."""

    caveats: list[Caveat]

    def __init__(self, command: Command) -> None:
        done = command.run("json")
        try:
            super().__init__(json.loads(done.stdout))
        except ValueError:
            raise Error(f"{done.args[0]} printed no report. Is it vkpool?") from None
        self.exit_code: int = done.returncode
        self.messages: list[str] = done.stderr.splitlines()
        self._command = command
        self._rendered = {"json": done.stdout}

    @property
    def passed(self) -> bool:
        """Whether every limit holds."""
        return self.exit_code == 0

    def render(self, format: str = "text") -> str:
        """The report in one of the program's formats, for which the command runs again."""
        if format not in self._rendered:
            self._rendered[format] = self._command.run(format, again=True).stdout
        return self._rendered[format]

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the report in the format that the file's extension names."""
        extension = os.path.splitext(path)[1][1:].lower()
        formats = {"": "text", "txt": "text", "md": "markdown", "h": "header"}
        text = self.render(formats.get(extension, extension))
        with open(path, "w", encoding="utf-8") as file:
            file.write(text)

    def __str__(self) -> str:
        return self.render()

    def __repr__(self) -> str:
        return f"<vkpool.{type(self).__name__} with {', '.join(self)}>"

    def _repr_html_(self) -> str:
        # A frame keeps the page's styles and scripts apart from the notebook's.
        return ('<iframe title="vkpool report" sandbox="allow-scripts" '
                'style="width:100%;height:720px;border:0" '
                f'srcdoc="{html.escape(self.render("html"))}"></iframe>')


class Report(Document):
    """The answer of `replay`, `compare` or `gate`. Only `compare` recommends."""

    results: list[Result]
    recommendation: Recommendation


class Profile(Document):
    """The answer of `profile`. Each `peak_by_` row has `bytes`, `count` and its own name."""

    requests: int
    peak_live_bytes: int
    peak_event: int
    peak_by_tag: list[Record]
    peak_by_role: list[Record]
    peak_by_module: list[Record]
    peak_by_line: list[Record]
    live_at_end: Record
    verdict: Record
    suggestions: list[Suggestion]
    worth_checking: list[Suggestion]


class WhatIf(Document):
    """The answer of `what-if`. Each of `results` has a policy's figures `before` and `after`."""

    saving_bytes: int
    before: Record
    after: Record
    changes: list[Record]
    results: list[Record]
    findings: list[Record]


class Plan(Document):
    """The answer of `plan`."""

    arena_bytes: int
    lower_bound_bytes: int
    optimal: bool
    buffers: list[Record]

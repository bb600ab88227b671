"""Prompts: fixed instructions first, which servers can cache, then quoted data that is cut or split to fit.

No prompt holds an id or a row number. Candidates are numbered from 1 within their prompt.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from string import Template

from llard.errors import LlardError
from llard.knowledge.llm.forms import Form
from llard.knowledge.settings import LLMSettings
from llard.knowledge.text import clip
from llard.settings import require_known

BUILT_IN = Path(__file__).with_name("instructions")
# English has about four, and Chinese about three.
BYTES_PER_TOKEN = 3
_BYTES_FOR_A_RETRY_NOTE = 120
_LEAST_ROOM = 600


@dataclass(frozen=True, slots=True)
class Prompt:
    instructions: str
    data: str
    form: Form


def estimated_tokens(text: str) -> int:
    return len(text.encode()) // BYTES_PER_TOKEN + 1


def instruction_files(settings: LLMSettings) -> dict[str, Path]:
    """The file in use for each kind of prompt."""
    files = {file.stem: file for file in sorted(BUILT_IN.glob("*.txt"))}
    if settings.prompts is None:
        return files
    own = {file.stem: file for file in Path(settings.prompts).expanduser().glob("[!.]*.txt")}
    if not own:
        raise LlardError(f"llm.prompts: there is no .txt file in {settings.prompts}. Start from a copy of {BUILT_IN}.")
    for kind in own:
        require_known(kind, files, "prompt file")
    return files | own


class Writer:
    """Writes the prompts of one kind, each within the token budget."""

    def __init__(self, kind: str, settings: LLMSettings) -> None:
        file = instruction_files(settings)[kind]
        try:
            template = Template(file.read_text("utf-8-sig").strip())
        except (OSError, UnicodeError) as error:
            raise LlardError(f"Cannot read {file} as UTF-8 text: {error}") from error
        self.instructions = template.safe_substitute(domain=settings.domain, picks=settings.picks)
        if "JSON" not in self.instructions:
            raise LlardError(f"{file} must describe the reply and call it JSON, as the built-in file does.")
        budget = settings.prompt_tokens * BYTES_PER_TOKEN
        self.room = budget - len(self.instructions.encode()) - _BYTES_FOR_A_RETRY_NOTE
        if self.room < _LEAST_ROOM:
            raise LlardError(f"{file} leaves too little room for data. Shorten it, or raise llm.prompt_tokens.")

    def quote(self, text: str, most_bytes: int) -> str:
        """One of several texts in a prompt. Any four of them fit together."""
        return _quoted(text, min(most_bytes, self.room // 5))

    def about(self, label: str, text: str, form: Form) -> Prompt:
        """A prompt whose data is a single text."""
        return Prompt(self.instructions, f"{label}: {_quoted(text, self.room - len(label) - 4)}", form)

    def listings(self, heading: str, entries: Iterable[str], most: int) -> Iterator[tuple[str, int]]:
        """Number the entries under `heading`, in as many parts as it takes. Yields each part and its entry count."""
        lines, size = [heading], len(heading.encode())
        for entry in entries:
            needed = len(entry.encode()) + len(f"\n{most}. ")
            if len(lines) > most or size + needed > self.room:
                yield "\n".join(lines), len(lines) - 1
                lines, size = [heading], len(heading.encode())
            lines.append(f"{len(lines)}. {entry}")
            size += needed
        if len(lines) > 1:
            yield "\n".join(lines), len(lines) - 1


def _quoted(text: str, most_bytes: int) -> str:
    """The text can neither close its quotes, nor start a line, nor spell a chat template's <|control|> token."""
    return '"' + clip(text, most_bytes).replace('"', "'").replace("<|", "< ") + '"'

"""Where the knowledge comes from, and how each source is set up."""

from dataclasses import dataclass
from typing import Literal

from llard.settings import SettingError, Settings, setting

Choice = Literal["auto", "none", "encoder", "published", "llm"]


@dataclass(frozen=True, kw_only=True)
class KnowledgeSettings(Settings):
    preference: Choice = setting("auto", "Source of the text vectors. auto is encoder where there is text, else none.")
    relation: Choice = setting("auto", "Source of the four steps. auto is encoder where items have text, else none.")
    encoder: str = setting(
        "sentence-transformers/all-MiniLM-L6-v2", "A sentence-transformers model: its name on the Hub, or its folder."
    )
    user_text: bool = setting(
        True, "Use the users' own text. Turn it off when that text was written from another log than the training one."
    )
    candidates: int = setting(
        20, "How many users, and how many new items, each user is offered.", at_least=1, at_most=200
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.preference == "published" and not self.user_text:
            raise SettingError("published vectors are made of the users' text. Use preference: encoder", "user_text")

"""How to read a log and its catalogues. None of it is needed for a file with usual column names."""

from dataclasses import dataclass

from llard.settings import SettingError, Settings, setting

NO_COLUMN = "none"


@dataclass(frozen=True, kw_only=True)
class ReadingSettings(Settings):
    min_rating: float | None = setting(None, "The lowest rating that counts as liking. 3 on a five-star scale.")
    user_column: str | None = setting(None, "The column of user ids.")
    item_column: str | None = setting(None, "The column of item ids.")
    rating_column: str | None = setting(None, "The column of ratings, or `none` to count every row.")
    time_column: str | None = setting(None, "The column of times, or `none`.")
    review_column: str | None = setting(None, "The column of review texts, or `none`.")
    header: str | None = setting(None, "Column names for a log that has none, such as `user,item,rating,time`.")
    day_first: bool | None = setting(None, "Whether 01/02/2024 is in February, where the file does not show it.")
    id_column: str | None = setting(None, "The item catalogue's column of ids.")
    title_column: str | None = setting(None, "The item catalogue's column of titles, or `none`.")
    text_columns: str | None = setting(None, "The item catalogue's columns that describe an item, with commas between.")
    max_text_length: int = setting(2000, "Characters kept of each review and description.", at_least=1)
    quotes: bool = setting(True, 'Whether " encloses a field. Turn it off for a file in which it is plain text.')
    encoding: str = setting("utf-8", "The encoding of text files, such as cp1252 or utf-16.")

    def __post_init__(self) -> None:
        super().__post_init__()
        try:
            "a".encode(self.encoding)
        except LookupError:
            raise SettingError(f"{self.encoding!r} is not a text encoding", "encoding") from None

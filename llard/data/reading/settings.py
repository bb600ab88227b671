"""What a user may say about their files, and what was settled on in reading them."""

from dataclasses import dataclass, field

from llard.settings import SettingError, Settings, setting

NO_COLUMN = "none"


@dataclass(frozen=True, kw_only=True)
class ReadingSettings(Settings):
    """None of these is needed for a file with usual names and values."""

    min_rating: float | None = setting(None, "The lowest rating that counts as liking. 3 on a five-star scale.")
    event_weights: dict[str, float] | None = setting(
        None, "What event types count, as in `view=0.1,buy=1,hide=-1`. Below 0 is against the item, and 0 drops a row."
    )
    user_column: str | None = setting(None, "The column of user ids.")
    item_column: str | None = setting(None, "The column of item ids.")
    rating_column: str | None = setting(None, "The column of ratings, or `none`.")
    event_column: str | None = setting(None, "The column of event types, or `none`.")
    quantity_column: str | None = setting(None, "The column that is negative for a return, or `none`.")
    cancelled_column: str | None = setting(None, "The column that marks cancelled or returned rows, or `none`.")
    time_column: str | None = setting(None, "The column of times, or `none`.")
    review_column: str | None = setting(None, "The column of review texts, or `none`.")
    header: str | None = setting(None, "Column names for a log that has none, such as `user,item,rating,time`.")
    day_first: bool | None = setting(None, "Whether 01/02/2024 is in February, where the file does not show it.")
    id_column: str | None = setting(None, "The item catalogue's column of ids.")
    title_column: str | None = setting(None, "The item catalogue's column of titles, or `none`.")
    text_columns: str | None = setting(None, "The item catalogue's columns that describe an item, with commas between.")
    max_text_length: int = setting(2000, "Characters kept of each review and description.", at_least=1)
    sheet: str | None = setting(None, "Which sheets of a workbook to read, with commas between, if several would do.")
    quotes: bool | None = setting(None, 'true if " always encloses a field, and false if it is plain text.')
    encoding: str = setting("utf-8", "The encoding of those text files that are not UTF-8, such as cp1252 or utf-16.")

    def __post_init__(self) -> None:
        super().__post_init__()
        try:
            "a".encode(self.encoding)
        except LookupError:
            raise SettingError(f"{self.encoding!r} is not a text encoding", "encoding") from None

    def column(self, role: str) -> str | None:
        return getattr(self, f"{role}_column", None)


@dataclass(frozen=True)
class Schema:
    """How a log was read. A model keeps it, and later files are read the same way as far as they allow.

    Attributes:
        columns: The log's name for each role that it has.
        unused: Its other columns, which get no role in a later file either.
        min_rating: The threshold that was applied, if any.
        weights: What each event type counts, by `weights.kind_key`.
        day_first: The order of day and month, if the log had such dates.
        counters: Whether its times only give an order.
        catalogue_id: The item catalogue's name for its ids.
    """

    columns: dict[str, str] = field(default_factory=dict)
    unused: list[str] = field(default_factory=list)
    min_rating: float | None = None
    weights: dict[str, float] = field(default_factory=dict)
    day_first: bool | None = None
    counters: bool = False
    catalogue_id: str | None = None

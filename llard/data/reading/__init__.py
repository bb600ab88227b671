"""Users' own logs and catalogues, as people really save them, read into events and texts.

`sources` turns any input into tables of text. `columns` says which column is which, and `ids`, `times` and `weights`
what the values mean. `log` and `catalogue` put these together.
"""

from llard.data.reading.catalogue import Catalogue, read_items, read_users
from llard.data.reading.copying import copy_without, require_copyable
from llard.data.reading.inputs import Inputs, read_inputs
from llard.data.reading.log import Log, read_log
from llard.data.reading.settings import ReadingSettings, Schema
from llard.data.reading.sources import TableSource, rlmrec_folder

__all__ = [
    "Catalogue",
    "Inputs",
    "Log",
    "ReadingSettings",
    "Schema",
    "TableSource",
    "copy_without",
    "read_inputs",
    "read_items",
    "read_log",
    "read_users",
    "require_copyable",
    "rlmrec_folder",
]

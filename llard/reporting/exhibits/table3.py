"""Table 3: the size of each dataset."""

from llard.reporting.exhibits import Exhibit
from llard.reporting.findings import Findings
from llard.reporting.tables import Cell, Table

_COUNTS = {
    **{"users": "Users", "items": "Items", "interactions": "Interactions"},
    **{"training": "Training", "validation": "Validation", "test": "Test"},
}
_NOTE = (
    "Users and items are those that a model knows. Interactions are the pairs of all three parts, "
    "and density is their number over users × items."
)


def exhibit(findings: Findings) -> Exhibit | None:
    if findings.sizes.empty:
        return None
    frame = findings.sizes[["dataset", *_COUNTS]].astype(dict.fromkeys(_COUNTS, int)).sort_values("dataset")
    density = frame["interactions"] / frame["users"] / frame["items"]
    rows = [
        [Cell(row["dataset"]), *(Cell(f"{row[name]:,}") for name in _COUNTS), Cell(f"{share:.3%}")]
        for row, share in zip(frame.to_dict("records"), density, strict=True)
    ]
    table = Table("After filtering.", ["Dataset"], {"": [*_COUNTS.values(), "Density"]}, rows, [_NOTE])
    return Exhibit("Table 3. Datasets", frame.assign(density=density.map("{:.4g}".format)), [table])

"""The sizes past which input is refused. Each lies well above the largest public dumps."""

MAX_FILE_BYTES = 100 * 2**30
MAX_ROWS = 1_000_000_000
MAX_LINE_LENGTH = 16 * 2**20
MAX_ID_LENGTH = 4096

"""The functions that the rules call. Each reads its inputs, calls the library and writes its outputs."""

from llard.files import Format

TRAINING = Format("training record", 1)

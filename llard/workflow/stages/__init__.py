"""What the rules run: functions that take a `Job`, read its inputs, call the library and write its outputs."""

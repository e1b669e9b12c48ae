"""The C ABI in Python's terms: errors, warnings, dtypes, arguments, streams, structs, handles."""

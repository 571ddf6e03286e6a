"""The object map: what was seen and where, kept with no query known, and asked afterwards."""

"""Running a model fast: preprocessing, the back ends, their cache, and validation."""

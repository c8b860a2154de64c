# Measurement tables, scoring and fitting.

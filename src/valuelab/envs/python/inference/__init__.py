"""What exploring shows of a Python environment: its ranges, its model, its goal and its grid."""

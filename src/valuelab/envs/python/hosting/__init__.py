"""Running a Python environment: opening it, adapting its API, and stepping it from the compiled loop."""

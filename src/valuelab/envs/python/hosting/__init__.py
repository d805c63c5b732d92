"""Running a Python environment: opening it, adapting its API, and stepping it from the compiled loop.

Opening    loading.py makes a `Source` (source.py), which copies the environment or has builder.py build it
Stepping   adapter.py gives it Gymnasium's API, with goal.py; reader.py makes numbers of its
           answers; host.py serves the compiled loop, and plain_env.py and rendering.py serve users
Isolating  workspace.py gives it its own folder, generators (seeding.py) and display (displays.py)
Reading    inspection.py looks through its wrappers; snapshot.py saves and restores its data; constants.py
           finds the numbers in its code
"""

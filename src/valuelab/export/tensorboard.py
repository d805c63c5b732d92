"""A run's curves as a TensorBoard event file."""

import io
import math
import time
from pathlib import Path

from valuelab.atomic import write_atomically
from valuelab.errors import ValuelabError, require
from valuelab.training.run import Run

EVENTS_FILE = "events.out.tfevents.valuelab"


def check(out: object) -> None:
    """Meet any obstacle before training rather than after."""
    require("tensorboard", "Logging for TensorBoard")
    if out is None:
        raise ValuelabError("TensorBoard's logs go in the run folders, so name a folder with out=.")


def log(run: Run) -> None:
    """Write into the run's folder. The library's own writer would start a thread, and name the host."""
    from tensorboard.compat.proto.event_pb2 import Event
    from tensorboard.summary.writer.record_writer import RecordWriter

    file, now, curves = io.BytesIO(), time.time(), run.curves._asdict()
    records = RecordWriter(file)
    records.write(Event(wall_time=now, file_version="brain.Event:2").SerializeToString())
    for moment, step in enumerate(curves.pop("steps")):
        event = Event(wall_time=now, step=int(step))
        for tag, values in curves.items():
            if math.isfinite(values[moment]):
                event.summary.value.add(tag=tag, simple_value=values[moment])
        records.write(event.SerializeToString())
    write_atomically(Path(run.path or "", EVENTS_FILE), file.getvalue())

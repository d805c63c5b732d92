"""What a tab has asked of its training. The session writes it, and the scheduler reads it between chunks."""

import dataclasses

from valuelab.studio.editing.design import TabDesign
from valuelab.studio.solved_maze import SolvedMaze
from valuelab.training.run import Run


@dataclasses.dataclass
class Requests:
    design: TabDesign
    optimum: SolvedMaze | None = None  # Training waits until this is the design's.
    restarts: int = 0  # How often training has been asked to start afresh.
    saved: Run | None = None  # A run to show after the latest restart.
    is_running: bool = False
    held: int | None = None  # The badges to show values for. None is Auto.
    rewound_to: int | None = None  # Steps. None is the present.

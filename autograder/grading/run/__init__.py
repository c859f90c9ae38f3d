"""Stage 3: from a notebook to its outputs, and to what each probe saw.

Three kinds of process take part. The supervisor, in the command, sends the cells one at a time and
enforces the limits. A warden, one for each notebook, owns the scratch folder and ends whatever the
notebook started. Its child confines itself (`confine`) and runs the student's code (`shells`).

This module imports no large library, so that the command can start the warm parent first.
"""

from autograder.grading.run.plan import Limits
from autograder.grading.run.runner import Runner, open_runner

__all__ = ["Limits", "Runner", "open_runner"]

"""nbgrader's settings for this course. The `course` command reads them too."""

from pathlib import Path

from autograder.core.layout import default_workdir, use_workdir
from autograder.marking import configure
from autograder.plain import use_judges

c = get_config()
root = Path(__file__).resolve().parent
workdir = default_workdir(root)

c.CourseDirectory.course_id = "binary-classification"
c.CourseDirectory.source_directory = "solutions"
use_workdir(c, root, workdir)

# On a JupyterHub, name a folder that the students can reach.
c.Exchange.root = str(workdir / "exchange")
c.Exchange.cache = str(workdir / "exchange-cache")
workdir.mkdir(mode=0o700, parents=True, exist_ok=True)
Path(c.Exchange.root).mkdir(parents=True, exist_ok=True)

# A placeholder that does not raise, so that an untouched handout runs from top to bottom.
c.ClearSolutions.code_stub = {"python": "# YOUR CODE HERE\npass"}

# A picture that was pasted into a model answer stays out of the handout.
c.GenerateAssignment.preprocessors.append("autograder.core.leftovers.ClearLeftovers")

# Seconds for each cell. `course grade --timeout` overrides it.
c.Execute.timeout = 60

# Plain `nbgrader autograde` scores with the same judges as `course grade`.
use_judges(c, root)

# Formgrader shows the rubric beside each answer, works offline, and runs no student's script.
configure(c)

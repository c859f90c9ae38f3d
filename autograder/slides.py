"""A reveal.js deck for each lecture, in build/slides/."""

import shutil
import sys
from pathlib import Path

from nbconvert import SlidesExporter

from autograder.base.errors import CourseError
from autograder.base.files import write_whole
from autograder.publish.colab import without_colab
from autograder.publish.links import relinked
from autograder.publish.material import read_lectures, title_of

# The lectures' cells are cut to fit a slide of this size.
WIDTH, HEIGHT = 1440, 810


def build_slides(root: Path) -> Path:
    lectures, folder = read_lectures(root), root / "build" / "slides"
    if not lectures:
        raise CourseError(f"{root} has no lectures/ with notebooks. Change to the course's folder.")
    exporter = SlidesExporter(
        reveal_width=str(WIDTH),
        reveal_height=str(HEIGHT),
        reveal_number="c/t",
        exclude_input_prompt=True,
        exclude_output_prompt=True,
    )
    decks = {path: path.removesuffix(".ipynb") + ".slides.html" for path in lectures}
    shutil.rmtree(folder, ignore_errors=True)
    for path, lecture in lectures.items():
        notebook = without_colab(lecture)
        notebook.metadata.title = title_of(path, notebook)
        for cell in (each for each in notebook.cells if each.cell_type == "markdown"):
            cell.source = relinked(cell.source, path, lambda target: decks.get(target, target))
        write_whole(folder / Path(decks[path]).name, exporter.from_notebook_node(notebook)[0])
    return folder


if __name__ == "__main__":
    try:
        print(f"The decks are in {build_slides(Path.cwd())}")
    except CourseError as error:
        sys.exit(str(error))

"""The libraries that the warm parent imports and exercises once, so that no notebook has to.

The list is fixed. A notebook can cause one of them to be loaded, and nothing else.
"""

import contextlib
import importlib
import io
import re
import warnings
from collections.abc import Callable
from functools import cache


def _pandas() -> None:
    import pandas as pd

    table = pd.read_csv(io.StringIO("a,b,c\n1,x,0.5\n0,y,\n1,x,2"))
    for shown in (table, table.describe(), table.groupby("b").a.mean(), pd.crosstab(table.a, table.b)):
        repr(shown)
    pd.get_dummies(table)._repr_html_()


def _matplotlib() -> None:
    import matplotlib.pyplot as plt
    from IPython.core.pylabtools import print_figure

    figure, axes = plt.subplots(figsize=(2, 2), layout="constrained")
    axes.plot([0, 1], label=r"$\sigma(z)$")
    axes.set_title("Title", weight="bold")
    axes.legend()
    print_figure(figure)
    plt.close(figure)


def _sympy() -> None:
    import sympy

    z = sympy.Symbol("z", real=True)
    result = sympy.simplify(sympy.diff(sympy.log(1 + sympy.exp(z)), z, 2))
    sympy.latex(result)
    sympy.lambdify(z, result, "mpmath")


def _seaborn() -> None:
    import matplotlib.pyplot as plt
    import seaborn as sns

    sns.histplot({"x": [0, 1], "class": ["a", "b"]}, x="x", hue="class")
    plt.close("all")


def _sklearn() -> None:
    import pandas as pd
    from sklearn.linear_model import LogisticRegression
    from sklearn.metrics import confusion_matrix

    features, labels = pd.DataFrame({"x": [0, 1]}), pd.Series([0, 1])
    model = LogisticRegression().fit(features, labels)
    confusion_matrix(labels, model.predict(features))
    model._repr_mimebundle_()


SKLEARN = (
    "compose ensemble impute linear_model metrics model_selection neighbors pipeline preprocessing svm tree"
)
EXERCISES: dict[str, Callable[[], None]] = {
    "pandas": _pandas,
    "matplotlib": _matplotlib,
    "seaborn": _seaborn,
    "sympy": _sympy,
    "sklearn": _sklearn,
}
KNOWN = (
    *("numpy", "pandas", "matplotlib", "seaborn", "sympy", "ipywidgets"),
    *(
        "scipy",
        "scipy.optimize",
        "scipy.special",
        "scipy.stats",
        "statsmodels.api",
        "statsmodels.formula.api",
    ),
    *("sklearn", *(f"sklearn.{part}" for part in SKLEARN.split())),
)


def libraries_in(code: str) -> list[str]:
    """Those with every part of their name in one import statement."""
    statements = [set(re.findall(r"\w+", line)) for line in re.findall(r"\b(?:import|from) .*", code)]
    return [name for name in KNOWN if any(words.issuperset(name.split(".")) for words in statements)]


@cache
def load(name: str) -> None:
    # If it is missing or broken, the notebook will meet the error itself.
    with contextlib.suppress(Exception):
        importlib.import_module(name)
        if name in EXERCISES:
            with warnings.catch_warnings(action="ignore"):
                EXERCISES[name]()

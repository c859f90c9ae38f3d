import nbformat
import pytest
from bs4 import BeautifulSoup
from hypothesis import given, settings
from hypothesis import strategies as st

from autograder.grading.report.rendering import (
    MAX_DEPTH,
    MAX_TYPESET_CHARACTERS,
    MAX_USES,
    TOO_INTRICATE,
    clean,
    code_html,
    outputs_html,
    prose,
    with_additions,
)
from tests.grading.report.graded_class import shown, text
from tests.grading.report.hostile import markups

HOSTILE = markups("http://127.0.0.1:9")
PIECES = [
    *HOSTILE,
    *"$`\\{}^_&<>'x#*",
    *("$$", "```", r"\frac", r"\left(", r"\text{", r"\begin{aligned}", r"\end{aligned}"),
    "\n",
    '"',
    "\ud800",
]
MIXTURES = st.lists(st.sampled_from(PIECES), max_size=12).map("".join)


def parsed(html):
    return BeautifulSoup(html, "html.parser")


def assert_inert(html):
    for tag in parsed(html).find_all(True):
        assert tag.name not in {
            "script",
            "style",
            "svg",
            "iframe",
            "object",
            "link",
            "meta",
            "base",
            "form",
            "input",
        }
        assert not [name for name in tag.attrs if name.startswith("on") or name in ("id", "srcset", "poster")]
        assert tag.get("src", "data:image/").startswith("data:image/")
        assert tag.name == "a" or "href" not in tag.attrs
        assert tag.get("href", "http://").startswith("http://")
        assert "url" not in tag.get("style", "") and "position" not in tag.get("style", "")
    assert html.count("<div") == html.count("</div>")


@pytest.mark.parametrize(
    "kind", ["text_html", "text_markdown", "text_latex", "image_svg_xml", "image_png", "text_plain"]
)
def test_no_kind_of_output_can_run_or_fetch(kind):
    assert_inert(outputs_html(shown(**{kind: markup}) for markup in HOSTILE))


@settings(derandomize=True, max_examples=100, deadline=None)
@given(MIXTURES)
def test_any_markdown_gives_inert_html(mixture):
    assert_inert(prose(mixture))


@settings(derandomize=True, max_examples=100, deadline=None)
@given(MIXTURES)
def test_colouring_leaves_code_as_it_was_typed(mixture):
    source = "x" + mixture.replace("\n", "\ny").replace("\ud800", "")
    page = parsed(code_html(source))
    assert page.get_text() == source and {tag.name for tag in page.find_all(True)} <= {"pre", "span"}


def test_code_is_coloured_by_kind():
    page = parsed(code_html("if x2 > 1.5: y = '# no'  # it's so"))
    assert [(span["class"][0], span.text) for span in page.select("span")] == [
        ("keyword", "if"),
        ("number", "1.5"),
        ("string", "'# no'"),
        ("remark", "# it's so"),
    ]


@pytest.mark.parametrize(
    ("source", "formulas"),
    [
        ("$a_1 * b_2$ and $c*d$", ["a1*b2", "c*d"]),
        ("It costs $5, or $10 later.", []),
        (r"It costs $5 or $10, and $\Delta = 1$", ["Δ=1"]),
        ("At $5 a month ($c$), $(a+b)$ is $2.5k, or $-1$.", ["c", "(a+b)", "−1"]),
        ("US$ 5 or US$ 10, and in $ terms $x$", ["x"]),
        ("5$ or 10$, and $x$", ["x"]),
        ("$ 1 - p $, $2x $ and $ k $-fold, the $2$nd of $5$-$n$", ["1−p", "2x", "k", "2", "5", "n"]),
        (r"\$x\$ and `$y$`", []),
        ("```\n$x$\n```\n$y$", ["y"]),
        ("a $ sign\n\nand a $ sign", []),
        ("$$\na\n- b\n$$", ["a−b"]),
        (r"\\(x\\) and \\[y\\]", ["x", "y"]),
        (r"\begin{equation}x<y\end{equation}", ["x<y"]),
        ("| a |\n|---|\n| $|x|$ |", ["|x|"]),
    ],
)
def test_maths_is_found_where_jupyter_finds_it(source, formulas):
    assert [each.get_text().replace("∗", "*") for each in parsed(prose(source)).select("math")] == formulas


def test_a_derivation_is_laid_out_in_rows():
    page = parsed(
        prose(r"$\displaystyle \begin{aligned} a &= b && \text{why} \\[1ex] &= \log c \end{aligned}$")
    )
    assert [[cell.get_text() for cell in row.select("mtd")] for row in page.select("mtr")] == [
        ["a", "=b", "", "why"],
        ["", "=logc"],
    ]
    assert page.find("mi", string="log").find_next_sibling().name == "mspace"


@pytest.mark.parametrize("tex", [r"\frac{1}{", r"\def\a{{\a}{\a}}\a", "{" * 3000 + "}" * 3000])
def test_tex_that_cannot_be_typeset_is_shown_as_typed(tex):
    assert parsed(prose(f"${tex}$")).code.text == tex


def test_a_large_picture_pasted_in_colab_shows():
    address = "data:image/png;base64," + "A" * 400_000
    assert parsed(prose(f"![working]({address}) So $x=1$.")).img["src"] == address


def test_a_picture_is_not_copied_without_end():
    page = parsed(prose("![](a.png)" * 100, {"a.png": "data:image/png;base64,AAAA"}))
    assert len(page.select("img[src]")) == MAX_USES


@pytest.mark.parametrize(
    "source",
    [
        "[a]: data:image/png;base64,AAAA\n\n" + "![a] " * (MAX_USES + 1),
        f"[a]: http://127.0.0.1/{'a' * 5000}\n\n" + "[a] " * 200,
        "<p>" + "".join(f"<b title={each}>" for each in range(50)) + "<p>x" * 500,
    ],
    ids=["picture", "link", "open tags"],
)
def test_markup_that_multiplies_itself_is_left_out(source):
    assert prose(source) == TOO_INTRICATE


def test_nesting_has_a_limit():
    assert "deep" in clean("<div>" * MAX_DEPTH + "deep</div>").striptags()[:4]
    for tag in ("<div>", "<b></i>", "<mrow>", "<li><ul>"):
        assert clean(tag * (MAX_DEPTH + 1)) == TOO_INTRICATE


def test_text_past_the_typesetting_limit_is_plain():
    half = "x" * (MAX_TYPESET_CHARACTERS // 2 - 1)
    code = nbformat.v4.new_code_cell(outputs=[shown(text_latex="$x^2$", text_plain="x**2")])
    notebook = nbformat.NotebookNode(cells=[*(nbformat.v4.new_markdown_cell(half) for _ in range(3)), code])
    assert [cell.cell_type for (cell,) in with_additions(notebook)] == ["markdown", "markdown", "raw", "code"]
    assert text(parsed(outputs_html(code.outputs))) == "x**2"


def test_terminal_output_reads_as_it_did_on_screen():
    stream = nbformat.v4.new_output("stream", text="\x1b[31m10%\r100%\x1b[0m\r\ndone\n")
    assert parsed(outputs_html([stream])).pre.text == "100%\ndone"


def test_a_diagram_that_needs_script_gives_way_to_its_text():
    output = shown(text_html="<div><input type=checkbox>Parameters</div>", text_plain="LogisticRegression()")
    assert text(parsed(outputs_html([output]))) == "LogisticRegression()"

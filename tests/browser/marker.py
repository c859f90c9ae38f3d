"""What a marker does on the site and in formgrader. `view` is a page, or formgrader's frame in JupyterLab."""

from playwright.sync_api import expect


def open_question(page, address, question):
    page.goto(address.replace("?", f"question?name={question}&"))
    expect(page.locator("#answer")).to_be_visible()


def press(page, *keys):
    """Each key is carried out, or has failed, before the next."""
    for key in keys:
        page.keyboard.press(key)
        page.evaluate("actions")


def open_first_submission(view, notebook):
    view.get_by_role("link", name=notebook, exact=True).click()
    view.get_by_role("link", name="Submission #1").click()
    expect(view.locator("#progress")).to_contain_text("mark")
    expect(view.locator(".comment").first).to_have_attribute(
        "placeholder", "Comment for the student (Markdown and $maths$)"
    )


def enter(page, field, value):
    with page.expect_response(
        lambda response: response.request.method == "PUT" and "/formgrader/" in response.url
    ) as saved:
        field.fill(value)
        field.blur()
    assert saved.value.ok

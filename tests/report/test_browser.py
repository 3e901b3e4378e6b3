"""The report in real headless Chromium."""

import os
import shutil
from pathlib import Path
from unittest import mock

import pytest
from playwright.sync_api import expect, sync_playwright

import crosscheck
from crosscheck.diagnosis.known import reproduction_of
from crosscheck.report.run.folder import write_run
from crosscheck.report.text import printable
from tests.report.samples import ODD, ODD_NAME

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not (CHROMIUM or os.environ.get("CI")), reason="there is no chromium on PATH"),
]
each_width = pytest.mark.parametrize("width", [390, 1280])
IS_IN_SIGHT = """() => {
  const box = document.activeElement.getBoundingClientRect();
  return document.activeElement.contains(document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2));
}"""


@pytest.fixture(scope="module")
def repaired(tmp_path_factory):
    out = tmp_path_factory.mktemp("repaired")
    with mock.patch.dict(os.environ, CROSSCHECK_REPAIR_TIME="60"):
        write_run(crosscheck.validate(Path(__file__).parents[2] / "examples/plain_code/my_hmm.py").run, out)
    return out


@pytest.fixture(scope="module")
def browser():
    assert CHROMIUM, "CI must install chromium"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def visit(browser):
    """Opens a folder's report. The test fails if the page complains, or asks for anything but itself."""
    page, faults = browser.new_page(), []
    page.on("console", lambda message: message.type in ("error", "warning") and faults.append(message.text))
    page.on("pageerror", faults.append)
    page.on("dialog", lambda dialog: faults.append(dialog.message) or dialog.dismiss())
    page.on("request", lambda request: request.is_navigation_request() or faults.append(request.url))

    def opened(folder, fragment=""):
        page.goto((folder / "report.html").as_uri() + fragment)
        page.wait_for_selector("html[data-ready]", state="attached")
        return page

    yield opened
    page.close()
    assert not faults


def cell(page, check, target):
    return page.locator(f'.cell[data-check="{check}"][data-target="{target}"]')


def test_filters_change_the_cells_and_a_cell_opens_its_cases(visit, folder, run):
    page = visit(folder)
    scaling = cell(page, "log_likelihood", "hmmlearn-scaling")
    expect(scaling).to_contain_text("1 wrong")
    page.get_by_label("Tier").select_option("core")
    expect(scaling).to_contain_text("pass4 cases")
    page.get_by_label("Family").select_option("poisson")
    expect(scaling).to_contain_text("pass2 cases")
    page.get_by_label("Tier").select_option("extreme")
    expect(page.locator("#no-cases")).to_be_visible()
    page.get_by_label("Family").select_option("")

    scaling.click()
    (wrong,) = [r for r in run.results if (r.check, r.verdict) == ("log_likelihood", "wrong")]
    expect(page.locator("dialog tbody th")).to_contain_text([wrong.fixture])
    values = page.locator("dialog .value").all_text_contents()
    assert list(map(float, values)) == [wrong.digits, wrong.expected, wrong.actual]
    page.get_by_text("See the finding").click()
    expect(page.locator("dialog")).to_be_hidden()
    expect(page.locator(".finding:target dl")).to_be_visible()


def test_the_keyboard_opens_and_closes_a_cell(visit, folder):
    page = visit(folder)
    cell(page, "viterbi", "hmmlearn-log").press("Enter")
    expect(page.get_by_role("dialog", name="viterbi in hmmlearn-log")).to_be_visible()
    page.keyboard.press("Escape")
    expect(cell(page, "viterbi", "hmmlearn-log")).to_be_focused()


def test_a_link_opens_its_finding_and_its_reproduction_is_saved_whole(visit, board):
    page = visit(board, "#finding-hmmlearn-lost-mass")
    expect(page.locator(".card:visible h3")).to_contain_text("hmmlearn")
    with page.expect_download() as saving:
        page.locator(".finding:target .save").click()
    assert saving.value.path().read_bytes() == reproduction_of("hmmlearn", "lost-mass").read_bytes()


def test_back_and_a_shared_link_keep_the_page_the_filters_and_the_cell(visit, board):
    page = visit(board)
    page.get_by_role("link", name="hmmlearn 0").click()
    page.wait_for_selector("html[data-ready]", state="attached")
    expect(cell(page, "viterbi", "ownimpl")).to_be_hidden()
    page.get_by_label("Tier").select_option("extreme")
    cell(page, "log_likelihood", "hmmlearn-scaling").click()
    shared = "?" + page.url.partition("?")[2]
    page.go_back()
    expect(page.locator("dialog")).to_be_hidden()
    expect(page.get_by_label("Tier")).to_have_value("extreme")
    page.go_back()
    expect(page.get_by_label("Tier")).to_have_value("")
    page.go_back()
    expect(page.locator(".scoreboard")).to_be_visible()

    page = visit(board, shared)
    expect(page.get_by_role("dialog", name="log_likelihood in hmmlearn-scaling")).to_be_visible()
    expect(page.locator("dialog tbody th")).to_contain_text(["lost-mass-slowly"])


def test_the_scoreboard_is_searched_by_library_and_by_fault(visit, board):
    page = visit(board)
    for words, count in (("ownimpl", 1), ("far behind", 5), ("copy2 behind", 1), ("no such words", 0)):
        page.get_by_label("Find").fill(words)
        expect(page.locator(".scoreboard tbody:visible")).to_have_count(count)
    page.reload()
    expect(page.locator("#not-found")).to_be_visible()


@each_width
@pytest.mark.parametrize("address", ["", "?library=hmmlearn"])
def test_nothing_is_cut_off(visit, board, width, address):
    page = visit(board, address)
    page.set_viewport_size({"width": width, "height": 800})
    page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    edges = page.locator(".cell:visible, img:visible, .scoreboard .verdict:visible").evaluate_all(
        "parts => parts.map(part => part.getBoundingClientRect().right)"
    )
    assert edges and max(edges) <= width
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 4


@pytest.mark.parametrize("address", ["", "?library=hmmlearn"])
def test_focus_is_never_under_the_heading(visit, board, address):
    page = visit(board, address)
    page.set_viewport_size({"width": 1280, "height": 420})
    cells = page.locator(".cell:visible")
    cells.last.focus()
    page.evaluate("scrollBy(0, document.activeElement.getBoundingClientRect().top - 1)")
    for _ in range(cells.count() - 1):
        page.keyboard.press("Shift+Tab")
        assert page.evaluate(IS_IN_SIGHT)


@each_width
def test_a_validation_has_its_verdict_line_and_diff_on_the_first_screen(visit, repaired, width):
    page = visit(repaired)
    page.set_viewport_size({"width": width, "height": 800})
    for part in (".lead strong", ".fault h3", ".fault del", ".fault ins"):
        expect(page.locator(part).first).to_be_in_viewport(ratio=1)


def test_without_a_line_the_cause_and_its_fix_are_on_the_first_screen(visit, tmp_path):
    mistaken = Path(__file__).parents[2] / "examples/tutorial_mistakes/transposed_matrix_before.py"
    write_run(crosscheck.validate(mistaken, tiers="core").run, tmp_path)
    page = visit(tmp_path)
    page.set_viewport_size({"width": 390, "height": 800})
    expect(page.locator(".fault").get_by_text("transition[previous][next]").first).to_be_in_viewport(ratio=1)


def test_users_text_stays_text(visit, odd_folder):
    page = visit(odd_folder)
    expect(page.locator(".card h3")).to_have_text(ODD_NAME)
    page.locator(".cell").first.click()
    expect(page.locator("dialog tbody")).to_contain_text(printable(ODD.partition("\n")[0]))
    assert page.locator("i, img[onerror]").count() == 0

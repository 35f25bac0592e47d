import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.scripted_cli import MARKUP
from tests.synthetic import scenes, write_video

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not chromium:
        pytest.skip("needs Chromium on PATH (on Debian: apt install chromium)")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture
def page(browser):
    # Without the page's content policy, so that markup which got through would run and be noticed.
    page, faults = browser.new_page(bypass_csp=True), []
    page.on("pageerror", faults.append)
    page.on(
        "request", lambda sent: sent.url.startswith(("http://127.0.0.1", "data:")) or faults.append(sent.url)
    )
    yield page
    page.close()
    assert not faults


def ask(page, question):
    expect(page.locator("#chats option").first).to_be_attached()
    page.fill("#question", question)
    page.press("#question", "Enter")


def test_evidence_seeks_the_player_and_the_chat_survives_a_reload(page, serve):
    page.goto(serve())
    ask(page, "Where is the green wall?")
    expect(page.locator(".answer")).to_have_count(1)
    [turn] = page.evaluate("fetch('/api/chats/' + location.hash.slice(1)).then(reply => reply.json())")
    best = turn["answer"]["evidence"][0]
    assert 8 <= best["frame_times_s"][0] < best["frame_times_s"][-1] < 16
    page.locator(".frames").first.locator(".frame").last.click()
    page.wait_for_function("document.querySelector('video').readyState > 1")
    assert page.evaluate("document.querySelector('video').currentTime") == pytest.approx(
        best["frame_times_s"][-1], abs=0.01
    )
    page.locator("#marks button").first.press("Enter")
    expect(page.locator("#time")).to_have_text(f"0:{int(best['start_s']):02} / 0:24")
    frame, box = (page.locator(name).first.bounding_box() for name in (".frame:has(.box)", ".box"))
    assert box["width"] / frame["width"] == pytest.approx(0.7, abs=0.02)
    page.click(".trace summary")
    expect(page.locator(".trace p")).to_contain_text("model calls")

    page.reload()
    ask(page, "and at 0:20?")
    expect(page.locator(".reading")).to_contain_text("Where is the green wall? (0:17\u20130:22)")
    expect(page.locator(".question")).to_have_count(2)


def test_markup_stays_text(page, serve, folder):
    (folder / "colours.mp4").rename(folder / f"{MARKUP} #1 & 50%.mp4")
    page.goto(serve())
    ask(page, f"Where is the green wall? {MARKUP}")
    expect(page.locator(".answer")).to_have_text(MARKUP)
    page.fill("#query", f"green {MARKUP}")
    page.press("#query", "Enter")
    for place in (
        ".question",
        "#videos .name",
        "#playing",
        "#chats",
        ".evidence",
        ".trace",
        "#results-title",
    ):
        expect(page.locator(place).first).to_contain_text(MARKUP)
    page.wait_for_function("document.querySelector('#videos img')?.naturalWidth")
    assert page.evaluate("[window.hacked, document.querySelector('img[src=x]')]") == [None, None]


def test_search_by_keyboard_in_a_narrow_window_finds_a_format_that_will_not_play(page, serve, folder):
    write_video(folder / "old.avi", scenes(("white", 3), ("yellow", 3)), codec="mpeg4")
    (folder / "torn.mp4").write_text("not a video")
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(serve())
    page.click("#index")
    expect(page.locator("#videos")).to_contain_text("torn.mp4 ")
    expect(page.locator("#videos li").nth(1)).to_contain_text("0:06 · indexed")
    page.keyboard.type("syellow\n")
    page.locator("#moments .frame").first.press("Enter")
    expect(page.locator("#player-note")).to_contain_text("cannot play")
    page.wait_for_function(
        "/time_s=4/.test(still.src) && still.complete && still.naturalWidth && !still.hidden"
    )
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_escape_cancels_and_gives_the_question_back(page, serve):
    page.goto(serve())
    ask(page, "Why does the green wall move slowly?")
    expect(page.locator(".stages li").first).to_contain_text("parse")
    page.keyboard.press("Escape")
    expect(page.locator("article")).to_contain_text("Cancelled.")
    expect(page.locator("#question")).to_have_value("Why does the green wall move slowly?")

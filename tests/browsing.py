"""A real browser for the tests of the pages."""

from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from scenarios.watch.rig import DEADLINE
from support import tool

DESKTOP = {"viewport": {"width": 1366, "height": 768}}
PHONE = {"viewport": {"width": 375, "height": 667}, "has_touch": True, "is_mobile": True}


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update", "--no-proxy-server"]
        browser = playwright.chromium.launch(executable_path=tool("chromium"), args=quiet)
        expect.set_options(timeout=1000 * DEADLINE)
        yield browser
        browser.close()


@contextmanager
def tab(browser, url, screen=DESKTOP, **options):
    """A page on which no script may fail, and which may load nothing from outside `url`."""
    with browser.new_context(**screen, **options) as context:
        context.set_default_timeout(1000 * DEADLINE)
        page, errors, requests = context.new_page(), [], []
        page.on("pageerror", lambda error: errors.append(error))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(url)
        yield page
        assert (errors, [one for one in requests if not one.startswith(url)]) == ([], [])

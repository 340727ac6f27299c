import re
import shutil
from base64 import b64encode

import pytest
from playwright.sync_api import sync_playwright

OUTSIDE = re.compile(r"^(?!http://127\.0\.0\.1:\d+/)")
_NO_GPU = ["--disable-gpu", "--disable-software-rasterizer"]
"""Else it emulates one, on the CPU."""


@pytest.fixture
def new_page():
    """Opens a page that can reach nothing but loopback. It takes a browser context's options."""

    def new(**options):
        if login := options.get("http_credentials"):
            # The console sends a browser to its login page, and never asks it for HTTP Basic.
            pair = b64encode("{username}:{password}".format(**login).encode()).decode()
            options["extra_http_headers"] = {"Authorization": f"Basic {pair}"}
        context = browser.new_context(reduced_motion="reduce", **{"locale": "en-US"} | options)
        context.set_default_timeout(120_000)
        context.route(OUTSIDE, lambda route: route.abort())
        return context.new_page()

    with sync_playwright() as playwright:
        # Without Debian's, Playwright takes its own.
        program = shutil.which("chromium-headless-shell")
        browser = playwright.chromium.launch(executable_path=program, args=_NO_GPU)
        yield new
        browser.close()


@pytest.fixture
def page(new_page):
    return new_page()

import re

import pytest
from playwright.sync_api import sync_playwright

OUTSIDE = re.compile(r"^(?!http://127\.0\.0\.1:\d+/)")
_NO_GPU = ["--disable-gpu", "--disable-software-rasterizer"]
"""Else it emulates one, on the CPU."""


@pytest.fixture
def page():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path="/usr/bin/chromium", args=_NO_GPU)
        context = browser.new_context(reduced_motion="reduce")
        context.set_default_timeout(120_000)
        context.route(OUTSIDE, lambda route: route.abort())
        yield context.new_page()
        browser.close()

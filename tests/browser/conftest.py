import re

import pytest
from playwright.sync_api import sync_playwright

OUTSIDE = re.compile(r"^(?!http://127\.0\.0\.1:\d+/)")


@pytest.fixture
def page():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path="/usr/bin/chromium")
        context = browser.new_context()
        context.set_default_timeout(120_000)
        context.route(OUTSIDE, lambda route: route.abort())
        yield context.new_page()
        browser.close()

"""Posts of every kind, in the real block editor and on the real page."""

import re

import pytest
from playwright.sync_api import expect

from tests.stand import showcase

# The editor calls a block valid if it fits some outdated form, and then only logs that.
COMPLAINT = re.compile("Block validation|Updated Block")
WRONG_BLOCKS = (
    '<!-- wp:paragraph --><p title="taken as outdated">x</p><!-- /wp:paragraph -->',
    '<!-- wp:heading --><h2 dir="rtl">Invalid</h2><!-- /wp:heading -->',
)
NATIVE_BLOCKS = {
    *("paragraph", "heading", "list", "list-item", "quote", "pullquote", "code", "table", "group"),
    *("image", "gallery", "video", "audio", "file", "embed", "buttons", "button", "separator"),
    *("html", "columns", "column"),
}

# Opening the editor takes seconds, so it opens once and loads each post as it would at its start.
LOAD_EACH_POST = """async ids => {
    const flatten = blocks => blocks.flatMap(block => [block, ...flatten(block.innerBlocks)]);
    const found = [];
    const path = `/wp/v2/posts?context=edit&per_page=100&include=${ids}`;
    for (const post of await wp.apiFetch({path})) {
        wp.data.dispatch('core/block-editor').resetBlocks(wp.blocks.parse(post.content.raw));
        found.push(...flatten(wp.data.select('core/block-editor').getBlocks()).map(block => (
            {post: post.id, name: block.name, isValid: block.isValid, html: block.originalContent}
        )));
    }
    return found;
}"""


@pytest.mark.slow
def test_posts_of_every_kind_work_for_editors_and_readers(relay, channel, wordpress, page):
    # WordPress filters an Author's HTML, so what survives here also does for an Editor.
    author = wordpress.accounts["author"]
    relay.configure(sites={"blog": wordpress.settings("author")})
    relay.configure_mirror(
        **showcase.ROUTE, link_to_telegram=True, footer_template="From <b>{{ channel }}</b>"
    )
    updates = showcase.post_every_kind(channel, queue=False)
    relay.submit(updates)
    messages = [update["channel_post"] for update in updates]
    posts = wordpress.posts("publish")
    assert len(posts) == len({each.get("media_group_id", each["message_id"]) for each in messages})
    richest = next(post for post in posts if "wp:pullquote" in post.content)

    page.goto(f"{wordpress.url}/wp-login.php")
    login = {"log": author.username, "pwd": author.login_password}
    page.request.post(f"{wordpress.url}/wp-login.php", form=login, max_redirects=0)
    page.goto(f"{wordpress.url}/wp-admin/post.php?action=edit&post={richest.id}")
    page.locator(".wp-block-pullquote").wait_for()
    assert page.locator(".block-editor-warning").count() == 0

    logged = []
    page.on("console", lambda message: logged.append(message.text))
    blocks = page.evaluate(LOAD_EACH_POST, [post.id for post in posts])
    assert [block for block in blocks if not block["isValid"]] == []
    assert {block["post"] for block in blocks} == {post.id for post in posts}
    assert {block["name"] for block in blocks} == {f"core/{name}" for name in NATIVE_BLOCKS}
    assert not any(map(COMPLAINT.search, logged))
    for wrong in WRONG_BLOCKS:
        with page.expect_console_message(lambda message: bool(COMPLAINT.search(message.text))):
            page.evaluate("html => void wp.blocks.parse(html)", wrong)

    reader = page.context.new_page()
    reader.set_viewport_size({"width": 360, "height": 740})
    reader.goto(next(post.link for post in posts if "untying" in post.title))
    secret = reader.get_by_text("a young otter")
    expect(secret).to_be_hidden()
    reader.get_by_text("Show the spoiler").click()
    expect(secret).to_be_visible(timeout=60_000)

    wide = [post for post in posts if "wp:columns" in post.content]
    assert len(wide) >= 3
    for link in (richest.link, *(post.link for post in wide), wordpress.url):
        reader.goto(link)
        reader.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
        assert reader.evaluate("document.documentElement.scrollWidth") <= 360, link

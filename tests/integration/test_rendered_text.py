"""What a reader gets from the real WordPress, after its filters have run."""

import pytest
from selectolax.lexbor import LexborHTMLParser

TYPED = "<b>x</b> <script>x()</script> &amp; [gallery] [audio src=a.mp3] [probe] \\n"
FILTERED = 'Run --force -- a.test/1920x1080/a...b/it\'s "2x4" 8-) :) :cool: Wordpress (tm) ``a'
COMMENT = "<!-- wp:search /-->"
ADDRESS = "https://video.test/1"

# A shortcode and an embed that leave a mark if they run, and ask no other host.
PROBES = """
add_shortcode('probe', fn() => 'IT-RAN');
add_action('init', fn() => wp_embed_register_handler('probe', '#video\\.test#', fn() => 'IT-RAN'));
"""


def entity(kind, text, words):
    return {"type": kind, "offset": text.rindex(words), "length": len(words)}


@pytest.mark.parametrize("user", ["editor", "author"])
def test_typed_markup_stays_text_and_spoilers_stay_hidden(relay, channel, wordpress, user):
    wordpress.add_plugin(PROBES)
    control = wordpress.create_post("Control", f"[probe]\n\n{ADDRESS}")
    assert wordpress.page(control).text.count("IT-RAN") == 2
    wordpress.delete_post(control.id)

    code = f"{TYPED}\n{ADDRESS}\n{COMMENT}"
    text = f"{TYPED}\n{TYPED}\n\n{ADDRESS}\n\n{COMMENT}\n\n{code}"
    relay.configure(sites={"blog": wordpress.settings(user)})
    relay.configure_mirror(cover="both", footer_template="{{ title }}")
    relay.submit(
        [
            channel.photo(caption=text, caption_entities=[entity("pre", text, code)], queue=False),
            channel.post(
                "It was <tg-spoiler>SECRET</tg-spoiler>\n"
                "- in the <tg-spoiler>SECRET</tg-spoiler>\n- at night",
                queue=False,
            ),
            channel.photo("<tg-spoiler>SECRET</tg-spoiler>", has_media_spoiler=True, queue=False),
        ]
    )
    typed, *spoilers = sorted(wordpress.posts("publish"), key=lambda post: "SECRET" in post.content)

    relay.submit(channel.post(f"{FILTERED}\n{FILTERED}", queue=False))
    filtered = next(post for post in wordpress.posts() if "force" in post.content)
    page = LexborHTMLParser(wordpress.page(filtered).text)
    for part in ("title", "content p"):
        assert page.css_first(f".wp-block-post-{part}").text() == FILTERED

    page = LexborHTMLParser(wordpress.page(typed).text)
    content = page.css_first(".wp-block-post-content")
    assert page.css_first(".wp-block-post-title").text() == TYPED
    paragraphs = [node.text() for node in content.css("p")]
    assert paragraphs == [TYPED, ADDRESS, COMMENT]
    assert content.css_first("pre").text() == code
    alt_text = content.css_first("img").attributes["alt"]
    assert alt_text.replace("\u2060", "") == TYPED.replace("<", "＜")
    assert content.css("div")[-1].text() == TYPED
    assert not content.css("b, script, audio, form, .gallery")

    home = LexborHTMLParser(wordpress.page(wordpress.url).text)
    assert any(node.text().startswith(TYPED) for node in home.css(".wp-block-post-excerpt"))
    attachment = wordpress.page(f"{wordpress.url}/?attachment_id={typed.featured_media}")
    assert LexborHTMLParser(attachment.text).css_first(".wp-block-post-title").text() == TYPED
    assert any("--force --" in node.text() for node in home.css(".wp-block-post-excerpt"))
    assert "IT-RAN" not in page.html + home.html

    assert "SECRET" not in home.html
    assert [post.featured_media for post in spoilers] == [0, 0]
    for post in spoilers:
        page = LexborHTMLParser(wordpress.page(post).text)
        for details in page.css(".wp-block-post-content details:not([open])"):
            assert (
                "SECRET" in details.text() and "SECRET" not in details.css_first("summary").text()
            )
            details.decompose()
        assert "SECRET" in post.content and "SECRET" not in page.html
        assert not page.css(".wp-block-post-content img")

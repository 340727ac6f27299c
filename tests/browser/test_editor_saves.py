"""A save in either editor changes no post's meaning, and brings nothing typed to life."""

import pytest
from selectolax.lexbor import LexborHTMLParser

from shared.wordpress.marks import marks_in
from tests.helpers.mirror import items
from tests.integration.test_rendered_text import ADDRESS, FILTERED, PROBES, entity
from tests.stand import showcase
from worker.mirror.own_values import is_same

# Opening an editor takes seconds, so it opens once, and loads and saves each post in turn.
# Typing in a block makes the block editor write its text anew, so that is done to each.
SAVE_IN_BLOCK_EDITOR = """async posts => {
    const retype = ({name, attributes, innerBlocks}) => {
        const preserveWhiteSpace = name === 'core/code';
        for (const [key, kind] of Object.entries(wp.blocks.getBlockType(name).attributes)) {
            if (kind.source !== 'html' || kind.multiline || !attributes[key]) continue;
            const value = wp.richText.create({html: attributes[key], preserveWhiteSpace});
            attributes[key] = wp.richText.toHTMLString({value, preserveWhiteSpace});
        }
        innerBlocks.forEach(retype);
    };
    for (const [id, raw] of posts) {
        const blocks = wp.blocks.parse(raw);
        blocks.forEach(retype);
        wp.data.dispatch('core/block-editor').resetBlocks(blocks);
        await new Promise(done => requestAnimationFrame(() => setTimeout(done)));
        const content = wp.blocks.serialize(wp.data.select('core/block-editor').getBlocks());
        await wp.apiFetch({path: `/wp/v2/posts/${id}`, method: 'POST', data: {content}});
    }
}"""
SAVE_IN_CLASSIC_EDITOR = """async posts => {
    const editor = tinymce.get('content');
    for (const [id] of posts) {
        const html = await (await fetch(`post.php?action=edit&post=${id}`)).text();
        const form = new DOMParser().parseFromString(html, 'text/html').getElementById('post');
        editor.getElement().value = form.elements.content.value;
        editor.load();
        editor.save();
        form.elements.content.value = editor.getElement().value;
        await fetch('post.php', {method: 'POST', body: new FormData(form), redirect: 'manual'});
    }
}"""


@pytest.mark.parametrize(("editor", "user"), [("block", "author"), ("classic", "editor")])
@pytest.mark.slow
def test_a_save_is_no_edit(relay, channel, wordpress, page, editor, user):
    wordpress.add_plugin(PROBES)
    relay.configure(sites={"blog": wordpress.settings(user)})
    relay.configure_mirror(**showcase.ROUTE | {"cover": "both"}, footer_template="{{ title }}")
    code = f"[probe]\n{ADDRESS}\n[probe /]"
    text = f"Typed [probe] <b>\nA [probe] with a tpyo\n\n{ADDRESS}\n\n{code}"
    typed = channel.photo(caption=text, caption_entities=[entity("pre", text, code)], queue=False)
    named = channel.document("Named", file={"file_name": "A [probe].pdf"}, queue=False)
    filtered = channel.post(f"Filtered\n{FILTERED}\n    indented", queue=False)
    relay.submit([*showcase.post_every_kind(channel, queue=False), typed, named, filtered])
    before = wordpress.posts("publish")

    account = wordpress.accounts[user]
    page.goto(f"{wordpress.url}/wp-login.php")
    login = {"log": account.username, "pwd": account.login_password}
    page.request.post(f"{wordpress.url}/wp-login.php", form=login, max_redirects=0)
    if editor == "classic":
        wordpress.add_plugin("add_filter('use_block_editor_for_post', '__return_false');")
    page.goto(f"{wordpress.url}/wp-admin/post.php?action=edit&post={before[0].id}")
    ready = "document.querySelector('.wp-block') || window.tinymce?.get('content')?.initialized"
    page.wait_for_function(ready)
    save = SAVE_IN_BLOCK_EDITOR if editor == "block" else SAVE_IN_CLASSIC_EDITOR
    page.evaluate(save, [[post.id, post.content] for post in before])

    pairs = list(zip(before, wordpress.posts("publish"), strict=True))
    assert sum(old.content != new.content for old, new in pairs) > len(pairs) / 3
    for old, new in pairs:
        assert marks_in(new.content) == marks_in(old.content) != []
        for name in ("title", "content", "excerpt"):
            assert is_same(name, getattr(old, name), getattr(new, name)), new.content
    shown = wordpress.page(next(new for _, new in pairs if new.title == "Filtered")).text
    words = LexborHTMLParser(shown).css_first(".wp-block-post-content").text()
    assert FILTERED in words and "\xa0\xa0\xa0\xa0indented" in words
    probed = [new for _, new in pairs if "probe" in new.content]
    assert len(probed) == 2
    for post in probed:
        shown = wordpress.page(post).text
        assert "IT-RAN" not in shown
        assert "A [probe]" in LexborHTMLParser(shown).css_first(".wp-block-post-content").text()

    fixed = text.replace("tpyo", "typo")
    entities = [entity("pre", fixed, code)]
    relay.submit(channel.edit(typed, caption=fixed, caption_entities=entities, queue=False))
    assert any("with a typo" in post.content for post in wordpress.posts())
    assert not any("resolve" in warning for item in items(relay) for warning in item["warnings"])

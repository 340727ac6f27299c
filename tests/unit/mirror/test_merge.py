"""An author's change and an editor's, merged block by block."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from worker.mirror.body import BodyBlock, split_body
from worker.mirror.merge import merge_bodies, nearest_body


def body(paragraphs):
    """Paragraphs are parted by `|`."""
    return "\n\n".join(
        f"<!-- wp:paragraph -->\n<p>{text}</p>\n<!-- /wp:paragraph -->"
        for text in paragraphs.split("|")
        if text
    )


def texts(html):
    return "|".join(re.findall(r"<p>(.*?)</p>", html))


BASE = "a red fox|the old mill"


@pytest.mark.parametrize(
    ("editor", "author", "merged"),
    [
        ("a red fox|NOTE|the old mill", "a red box|the old hill", "a red box|NOTE|the old hill"),
        ("NOTE|a red fox|the old mill|END", "a red fox|new", "NOTE|a red fox|new|END"),
        ("a red FOX|the old mill", "a red box|the old mill", None),
        ("a red FOX|the old mill", "a red fox|the old hill", "a red FOX|the old hill"),
        ("the old mill", "a red fox|the old hill|more", "the old hill|more"),
        ("a red fox|the old mill|END", f"{BASE}|more", f"{BASE}|more|END"),
        ("a red fox|the old mill|END", "a red fox", "a red fox|END"),
        ("a red box|the old mill|END", "a red box|the old mill", "a red box|the old mill|END"),
        (f"{BASE}|more|END", f"{BASE}|more", f"{BASE}|more|END"),
        ("the old mill", "the old mill", "the old mill"),
        ("the old mill", "a red box|the old mill", None),
        ("the old mill|a red fox", "a red box|the old hill", "collides"),
        (f"{BASE}|it opens in MAY", f"{BASE}|it opens in June", None),
        ("a red FOX|the old mill", "the old mill", None),
        ("All by hand", "something else entirely", None),
    ],
)
def test_both_changes_stay_and_in_a_collision_the_editors(editor, author, merged):
    result = merge_bodies(body(BASE), body(editor), body(author))

    assert (result.base != body(author)) == (merged in (None, "collides"))
    if merged != "collides":
        assert texts(result.body) == (merged or editor)


def test_a_collision_holds_back_only_its_own_block_until_the_author_wins():
    site = body("NOTE|a red FOX|the old mill")
    wanted = body("a red box|the old hill")

    first = merge_bodies(body(BASE), site, wanted)
    assert texts(first.body) == "NOTE|a red FOX|the old hill"
    assert merge_bodies(first.base, first.body, wanted) == first

    settled = merge_bodies(first.base, first.body, wanted, author_wins=True)
    assert (texts(settled.body), settled.base) == ("NOTE|a red box|the old hill", wanted)


def test_a_paragraph_that_the_classic_editor_put_into_our_block_is_an_addition():
    site = body(BASE).replace("fox</p>", "fox</p>\r\n<p>NOTE</p>") + "\r\n<p>END</p>"

    merged = merge_bodies(body(BASE), site, body("a red box|the old mill"))

    assert texts(merged.body) == "a red box|NOTE|the old mill|END"


def test_nested_and_void_blocks_stay_whole():
    group = f"<!-- wp:group --><div>{body(BASE)}</div><!-- /wp:group -->"
    void = '<!-- wp:block {"ref":7} /-->'
    assert [block.html for block in split_body(f"{void}{group}loose")] == [void, group, "loose"]


@pytest.mark.parametrize(
    ("one", "other", "is_same"),
    [
        ("<p>a &#091;b&#093;<br>  c</p>", "<p>a [b]<br />c</p>\r\n", True),
        ("<p><em><strong>a</strong></em></p>", "<p><strong><em>a</em></strong></p>", True),
        ("<h2>a</h2>", '<h2 class="wp-block-heading">a</h2>', True),
        ("<pre>a\n b</pre>", "<pre>a\r\n b</pre>", True),
        ("<pre>a\n b</pre>", "<pre>a\n  b</pre>", False),
        ("<p>a b</p>", "<p>ab</p>", False),
        ("<p>a b</p>", "<p>a<br>b</p>", False),
        ("<p>a b</p>", "<p>a <em>b</em></p>", False),
        ("<p>a</p>", '<p class="has-text-align-center">a</p>', False),
        ('<a href="/1">a</a>', '<a href="/2">a</a>', False),
        ('<a href="/1">a</a>', '<a href="/1" rel="noopener">a</a>', True),
        ('<a href="/1">a</a>', '<a href="/1" rel="sponsored">a</a>', False),
        ("<!-- wp:paragraph --><p>a</p>", '<!-- wp:paragraph {"for":"members"} --><p>a</p>', False),
        ('<img src="1" alt="a">', '<img src="1" alt="b">', False),
        ('<!-- wp:block {"ref":7} /-->', '<!-- wp:block {"ref":8} /-->', False),
    ],
)
def test_markup_is_no_change_but_all_that_a_reader_sees_is(one, other, is_same):
    assert (BodyBlock(one).meaning == BodyBlock(other).meaning) == is_same


def test_of_our_versions_the_site_comes_from_the_nearest():
    versions = [body("a"), body("a|b"), body("a|c")]
    assert nearest_body(body("a|b|NOTE"), versions) == versions[1]
    assert nearest_body(body("a|NOTE"), versions) == versions[0]


FATES = st.lists(st.sampled_from(["keep", "change", "delete", "add"]), min_size=5, max_size=5)


@given(FATES, FATES)
def test_no_word_of_the_editors_is_lost_and_none_of_the_authors_in_silence(editor, author):
    def version(fates, who):
        forms = {"keep": "{0}", "change": "{0} {1}", "delete": "", "add": "{0}|{1}"}
        blocks = (forms[f].format(f"x{n} y{n}", f"{who}{n}") for n, f in enumerate(fates))
        return body("|".join(blocks))

    base, site, wanted = version(["keep"] * 5, ""), version(editor, "e"), version(author, "a")

    merged = merge_bodies(base, site, wanted)

    words = re.findall(r"\b[a-z]\d", merged.body)
    assert len(words) == len(set(words))
    assert set(re.findall(r"\be\d", site)) <= set(words)
    assert not {f"x{n}" for n, fate in enumerate(editor) if fate == "delete"} & set(words)
    if merged.base == wanted:
        assert set(re.findall(r"\ba\d", wanted)) <= set(words)

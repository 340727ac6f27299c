import pytest
from pydantic import ValidationError

from tests.unit.mirror.posts import CHAT, body, message, photo, post, rules


def test_a_line_of_hashtags_leaves_when_all_are_tags_or_routes():
    assert body("Text\n#sea, #Sky", sync_tags_from_hashtags=True).words == "Text"
    routes = {"include_hashtags": ["sea"], "status_by_hashtag": {"draft": "draft"}}
    assert body("Text\n\n#sea #draft", **routes).blocks == ["paragraph"]


@pytest.mark.parametrize(
    "text",
    [
        "Cities\n#Rome #Oslo\nFood\n#tea\n#jam",
        "Cities\n\n#Rome\n\nFood\n\n#tea",
        "Find us under:\n#sea #sky",
    ],
)
def test_an_index_keeps_its_hashtags(text):
    assert body(text, sync_tags_from_hashtags=True).words == text.replace("\n\n", "")


def test_leading_hashtags_leave_unless_they_are_all_there_is():
    settings = {"sync_tags_from_hashtags": True, "link_to_telegram": True}
    assert "#" not in post(message("#sea\n\n#sky\nTitle\nText\n#sun"), **settings).words
    assert "#sea #sky" in post(message("#sea #sky"), **settings).words


def test_a_line_of_hashtags_stays_when_one_went_nowhere():
    assert body("#sea #sky", include_hashtags=["sea"]).words == "#sea #sky"
    refused = body("#sea #sky", sync_tags_from_hashtags=True, tag_urls={"sea": "https://s.test/"})
    assert refused.words == "#sea #sky"


def test_hashtags_link_to_the_tags_that_exist():
    rendered = body("At #Sea@harbour and #sky", tag_urls={"sea": "https://site.test/t/ocean"})
    assert rendered.article.hashtags == ("Sea", "sky")
    assert (
        rendered.html == '<p>At <a href="https://site.test/t/ocean">#Sea@harbour</a> and #sky</p>'
    )


def test_stripped_lines_shift_no_formatting_and_give_no_title():
    text = "😀 SUBSCRIBE  to us!\nTitle\none two\nAd 42"
    settings = {"strip_lines": ["subscribe to us", {"regex": r"^Ad \d+$"}]}
    rendered = post(message(text, ("bold", "two\nAd")), **settings)
    assert (rendered.title, rendered.html) == ("Title", "<p>one <strong>two</strong></p>")


def test_replacements_shift_no_formatting_and_reach_the_title():
    marks = ("bold", "tg 😀"), ("italic", "end")
    rendered = post(
        message("On TG\nTG tg 😀 end", *marks), replace=[{"regex": "(?i)tg", "by": "app"}]
    )
    assert rendered.title == "On app"
    assert rendered.html == "<p>app <strong>app 😀</strong> <em>end</em></p>"


def test_replacements_rewrite_links_and_cannot_make_them_unsafe():
    marks = ("text_link", "here", {"url": "https://old.test/a?utm=1"}), ("url", "old.test/b")
    replace = [{"text": "old.test", "by": "new.test"}, {"regex": r"\?utm=\d", "by": ""}]
    rendered = body("here old.test/b", *marks, replace=replace)
    assert rendered.links == ["https://new.test/a", "https://new.test/b"]
    assert rendered.words == "here new.test/b"
    assert body("here", marks[0], replace=[{"text": "https", "by": "javascript"}]).links == []


def test_a_replacement_is_text_and_may_span_lines():
    assert body("a\n--\nb\nc", replace=[{"regex": "(?s)\n--.*", "by": " <b>"}]).words == "a <b>"
    assert body("a", replace=[{"text": "a", "by": r"\1"}]).words == r"\1"


def test_a_replaced_hashtag_links_to_its_new_tag():
    tag_urls = {"old": "https://site.test/old", "new": "https://site.test/new"}
    rendered = body("a #old", replace=[{"text": "#old", "by": "#new"}], tag_urls=tag_urls)
    assert rendered.links == ["https://site.test/new"]


def test_a_replacement_cannot_move_words_out_of_a_spoiler():
    swap = [{"regex": r"(was) (Tom)", "by": r"\2 \1"}]
    assert "Tom" not in body("It was Tom", ("spoiler", "Tom"), replace=swap).words_in_sight


@pytest.mark.parametrize(
    "settings",
    [
        {"strip_lines": [{"regex": "("}]},
        {"strip_lines": [""]},
        {"strip_lines": ["two\nlines"]},
        {"replace": [{"regex": "a", "by": r"\3"}]},
        {"replace": [{"text": "a", "regex": "a", "by": ""}]},
        {"include_hashtags": ["two words"]},
    ],
)
def test_wrong_rules_are_refused(settings):
    with pytest.raises(ValidationError):
        rules(**settings)


def test_hidden_words_leave_a_mask_and_follow_their_paragraph():
    rendered = body("It was Tom, in the hall.", ("spoiler", "Tom"), ("spoiler", "the hall"))
    assert rendered.blocks == ["paragraph", "html"]
    assert rendered.texts("p") == ["It was ▒▒▒▒▒, in ▒▒▒▒▒.", "Tom", "the hall"]
    assert rendered.page.excerpt == "It was …, in …."


def test_hidden_paragraphs_share_one_spoiler():
    rendered = body("one\n\n- a\n- b", ("spoiler", "one\n\n- a\n- b"))
    assert rendered.blocks == ["html"]
    assert rendered.texts("details > p, details li") == ["one", "a", "b"]


def test_wordpress_is_never_left_to_make_the_excerpt_of_a_spoiler():
    assert body("secret", ("spoiler", "secret")).page.excerpt == "Title"


def test_templates_do_not_see_spoilers():
    rendered = body("a Tom", ("spoiler", "Tom"), footer_template="{{ text }}")
    assert "Tom" not in rendered.words_in_sight


def test_a_hidden_photo_is_behind_a_spoiler_and_never_the_cover():
    rendered = post(photo("hidden", has_media_spoiler=True))
    assert rendered.values("details img", "src") == ["https://site.test/hidden"]
    assert rendered.page.featured_media == 0


@pytest.mark.parametrize(
    "url",
    [
        "https://t.me/harbour/3",
        "t.me/Harbour/3?single",
        "https://t.me/s/harbour/3",
        "https://telegram.me/harbour/3/",
        "https://t.me/c/1234567890/3",
        "tg://privatepost?channel=1234567890&post=3",
    ],
)
def test_a_link_to_a_mirrored_post_of_the_channel_stays_on_the_site(url):
    link = ("text_link", "that", {"url": url})
    rendered = body("see that", link, post_urls={3: "https://site.test/three"})
    assert rendered.article.linked_message_ids == (3,)
    assert rendered.links == ["https://site.test/three"]
    assert "site.test" not in body("see that", link).html


@pytest.mark.parametrize("url", ["https://t.me/other/3", "https://t.me/harbour/3?comment=9"])
def test_other_telegram_links_are_left_alone(url):
    assert body(url, ("url", url), post_urls={3: "https://site.test/three"}).links == [url]


def test_a_chat_without_a_name_is_never_linked_by_the_routes():
    exported = message("Text", chat={"id": CHAT["id"]})
    # The name may be a stranger's by now.
    links = post(exported, link_to_telegram=True, chat="@sea").links
    assert links == ["https://t.me/c/1234567890/7"]


def test_a_reply_links_to_its_post_and_quotes_it():
    reply = message("Yes\nIndeed", reply_to_message={"message_id": 3}, quote={"text": "Is it?"})
    rendered = post(reply, post_urls={3: "https://site.test/three"})
    assert (rendered.title, rendered.page.excerpt) == ("Yes", "Indeed")
    assert rendered.links == ["https://site.test/three"]
    assert rendered.texts("blockquote") == ["Is it?"]
    assert post(reply).links == ["https://t.me/harbour/3"]


@pytest.mark.parametrize(
    ("origin", "note", "links"),
    [
        (
            {"chat": {"id": -1005, "title": "<Sea>", "username": "sea"}, "message_id": 9},
            "Forwarded from <Sea>",
            ["https://t.me/sea/9"],
        ),
        (
            {"chat": {"id": -1000000000005, "title": "Club"}, "message_id": 9},
            "Forwarded from Club",
            ["https://t.me/c/5/9"],
        ),
        ({"sender_user": {"first_name": "Ann", "last_name": "Lee"}}, "Forwarded from Ann Lee", []),
        ({"sender_user_name": "Ann"}, "Forwarded from Ann", []),
        ({}, "Forwarded", []),
    ],
)
def test_a_forward_names_and_links_its_source_once(origin, note, links):
    rendered = post(*(photo(key, forward_origin=origin) for key in "ab"))
    assert rendered.texts("p") == [note]
    assert rendered.values("p a", "href") == links


@pytest.mark.parametrize("gap", ["\n", "\n\n"])
def test_minuses_beside_pluses_are_not_bullets(gap):
    assert "- slow\n- loud" in body(f"+ light\n+ cheap{gap}- slow\n- loud").words


def test_only_youtube_names_its_video_by_a_parameter():
    url = "https://vimeo.com/123?v=2&share=copy"
    assert body(url, ("url", url)).texts(".wp-block-embed__wrapper") == [
        "\nhttps://vimeo.com/123\n"
    ]

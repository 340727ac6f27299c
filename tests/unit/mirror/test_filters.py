import pytest

from tests.unit.mirror.posts import file, message, paragraph, photo, rich, rules
from worker.mirror.filters import route_post


def route(*messages, **settings):
    return route_post(messages, rules(**settings))


def test_by_default_every_post_is_published_without_tags():
    routing = route(message("Hello #news"), category_ids=[4])
    assert (routing.skip_reason, routing.status) == (None, "publish")
    assert (routing.category_ids, routing.tags) == ((4,), ())


@pytest.mark.parametrize(
    ("typed", "configured"),
    [
        ("#News", "news"),
        ("#новости", "#НОВОСТИ"),
        ("#news@harbour", "news"),
        ("#ΟΔΟΣ", "οδος"),
        ("#İSTANBUL", "istanbul"),
        ("#समाचार", "समाचार"),
    ],
)
@pytest.mark.parametrize("has_entity", [True, False])
def test_hashtags_match_in_any_spelling(typed, configured, has_entity):
    post = message(f"🙂 Hello {typed}", *[("hashtag", typed)] * has_entity)
    assert route(post, include_hashtags=[configured]).skip_reason is None
    assert "exclude_hashtags" in route(post, exclude_hashtags=[configured]).skip_reason


@pytest.mark.parametrize(
    "post",
    [
        message("#newsletter"),
        message("see https://example.org/?#news"),
        message("C#news"),
        message("run #news", ("code", "#news")),
        message("#news", ("pre", "#news")),
    ],
)
def test_what_only_looks_like_the_hashtag_does_not_match(post):
    assert "include_hashtags" in route(post, include_hashtags=["news"]).skip_reason


def test_exclusion_beats_inclusion_across_an_albums_captions():
    album = (photo("a", "#news"), photo("b"), photo("c", "#ad"))
    assert "#ad" in route(*album, include_hashtags=["news"], exclude_hashtags=["ad"]).skip_reason


def test_the_least_public_matching_status_wins():
    statuses = {"go": "publish", "check": "pending", "mine": "private"}
    assert route(message("#go #check"), status_by_hashtag=statuses).status == "pending"
    assert route(message("#mine #go"), status_by_hashtag=statuses).status == "private"
    assert route(message("#go"), status="draft", status_by_hashtag=statuses).status == "publish"


def test_categories_add_up_without_repeats():
    by_hashtag = {"a": [2, 1], "b": [3], "c": [9]}
    routing = route(message("#a #b"), category_ids=[1], category_ids_by_hashtag=by_hashtag)
    assert routing.category_ids == (1, 2, 3)


def test_tags_keep_their_first_spelling_and_leave_out_statuses_and_spoilers():
    post = message("#News@harbour #news #Draft #Море #twist #1", ("spoiler", "#twist"))
    settings = {"sync_tags_from_hashtags": True, "status_by_hashtag": {"draft": "draft"}}
    assert route(post, **settings).tags == ("News", "Море")
    assert route(post, exclude_hashtags=["twist"]).skip_reason


def test_a_stripped_line_still_routes():
    assert route(message("Buy\n#ad"), strip_lines=["#ad"], exclude_hashtags=["ad"]).skip_reason


def test_a_message_that_is_stripped_whole_makes_no_post():
    assert "strip_lines" in route(message("Subscribe!"), strip_lines=["subscribe"]).skip_reason
    assert route(photo("a", "Subscribe!"), strip_lines=["subscribe"]).skip_reason is None


def test_hashtags_deep_in_a_rich_message_route():
    hashtag = {"type": "hashtag", "text": "#deep", "hashtag": "deep"}
    post = rich({"type": "list", "items": [{"blocks": [paragraph(hashtag)]}]})
    assert route(post, sync_tags_from_hashtags=True).tags == ("deep",)


@pytest.mark.parametrize(
    ("kind", "fields"),
    [
        ("paid_media", {"paid_media": {"star_count": 5}, "caption": "Teaser"}),
        ("sticker", {"sticker": file("s")}),
        ("dice", {"dice": {"emoji": "🎲", "value": 3}}),
        ("service", {"pinned_message": {"message_id": 3}}),
        ("service", {"video_chat_started": {}}),
    ],
)
def test_some_kinds_make_a_post_only_on_request(kind, fields):
    assert f'"{kind}"' in route(message(**fields)).skip_reason
    assert route(message(**fields), include_kinds=[kind]).skip_reason is None


def test_forwards_are_skipped_on_request():
    forward = message("Hi", forward_origin={"type": "hidden_user", "sender_user_name": "Ann"})
    assert route(forward).skip_reason is None
    assert "skip_forwards" in route(forward, skip_forwards=True).skip_reason


@pytest.mark.parametrize("fields", [{}, {"text": " \u200b\n"}, {"story": {"id": 1}}])
def test_a_message_with_nothing_to_show_makes_no_post(fields):
    assert "nothing" in route(message(**fields)).skip_reason

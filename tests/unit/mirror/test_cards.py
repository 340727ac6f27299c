from tests.unit.mirror.posts import message, post

OPTIONS = [{"text": "Tea", "voter_count": 3}, {"text": "<Coffee>", "voter_count": 1}]
PLACE = {"latitude": 59.9, "longitude": -0.25}


def test_an_open_poll_invites_a_vote():
    rendered = post(message(poll={"question": "Which?", "options": OPTIONS}))
    assert (rendered.title, rendered.texts("li")) == ("Which?", ["Tea", "<Coffee>"])
    assert rendered.links == ["https://t.me/harbour/7"]


def test_a_closed_poll_shows_its_results():
    poll = {"question": "Which?", "options": OPTIONS, "total_voter_count": 4, "is_closed": True}
    rendered = post(message(poll=poll))
    assert rendered.texts("li") == ["Tea — 75%", "<Coffee> — 25%"]
    assert "Final results · Votes: 4" in rendered.words


def test_a_quiz_hides_its_answer():
    quiz = {
        "question": "Which?",
        "options": OPTIONS,
        "correct_option_id": 0,
        "explanation": "Leaves",
    }
    rendered = post(message(poll=quiz))
    assert rendered.texts("details p") == ["Tea", "Leaves"]
    assert "Leaves" not in rendered.words_in_sight


def test_a_checklist_shows_what_is_done():
    tasks = [{"text": "Rope", "completion_date": 5}, {"text": "Map"}]
    rendered = post(message(checklist={"title": "Pack", "tasks": tasks}))
    assert (rendered.title, rendered.texts("li")) == ("Pack", ["☑ Rope", "☐ Map"])


def test_a_location_links_to_a_map():
    rendered = post(message(location=PLACE))
    assert rendered.title == "Location, 1 January 2026"
    assert "mlat=59.90000&mlon=-0.25000" in rendered.links[0]


def test_a_venue_has_its_name_its_address_and_one_map():
    venue = {"location": PLACE, "title": "The Pier", "address": "1 Quay"}
    rendered = post(message(venue=venue, location=PLACE))
    assert (rendered.title, len(rendered.links)) == ("The Pier", 1)
    assert "1 Quay" in rendered.words


def test_a_contact_can_be_called():
    rendered = post(message(contact={"first_name": "Office", "phone_number": "+1 555 0100"}))
    assert (rendered.title, rendered.links) == ("Office", ["tel:+15550100"])


def test_only_buttons_with_a_safe_link_are_shown():
    row = [
        {"text": "Book", "url": "https://a.test/"},
        {"text": "Like", "callback_data": "1"},
        {"text": "Run", "url": "javascript:1"},
    ]
    rendered = post(message("Title", reply_markup={"inline_keyboard": [row]}))
    assert rendered.blocks == ["buttons", "button"]
    assert (rendered.words, rendered.links) == ("Book", ["https://a.test/"])


def test_dice_and_service_messages_say_what_happened():
    assert post(message(dice={"emoji": "🎯", "value": 6})).words == "🎯 6"
    assert post(message(new_chat_title="Bay")).title == "The channel has a new name: Bay"
    pinned = post(message(pinned_message={"message_id": 3}), post_urls={3: "https://site.test/3"})
    assert pinned.links == ["https://site.test/3"]

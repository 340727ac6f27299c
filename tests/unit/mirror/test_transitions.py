"""The changes of state that would break the promise are refused."""

import pytest

from shared.store.mirror.ledger_tables import Upload, UploadState
from shared.store.mirror.tables import Publication, PublicationState


def reachable(table, start, *, avoiding=()):
    seen, ahead = set(), [start]
    while ahead:
        new = set(table.transitions[ahead.pop()]) - seen - set(avoiding)
        seen |= new
        ahead += new
    return seen


@pytest.mark.parametrize(
    ("table", "states"), [(Publication, PublicationState), (Upload, UploadState)]
)
def test_every_state_has_a_row_and_can_be_reached(table, states):
    assert set(table.transitions) == set(states)
    first = "pending" if table is Publication else "sending"
    assert reachable(table, first) | {first} == set(states)


@pytest.mark.parametrize(
    ("table", "old", "new"),
    [
        (Publication, "pending", "mapped"),
        (Publication, "staged", "retracted"),
        (Publication, "skipped", "removed"),
        (Publication, "mapped", "staged"),
        (Publication, "mapped", "skipped"),
        (Publication, "removed", "remote_created"),
        (Publication, "retired", "staged"),
        (Publication, "retired", "retracted"),
        (Publication, "retired", "undone"),
        (Publication, "undone", "held"),
        (Publication, "held", "staged"),
        (Upload, "doomed", "uploaded"),
        (Upload, "lost", "sending"),
    ],
)
def test_a_wrong_change_is_refused(table, old, new):
    row = table(state=old)

    with pytest.raises(ValueError, match=f"from {old} to {new}"):
        row.state = new

    assert row.state == old


@pytest.mark.parametrize("state", ["uploaded", "attached", "review"])
def test_a_file_that_a_post_may_show_is_never_doomed(state):
    assert "doomed" not in reachable(Upload, state)


def test_a_post_is_written_only_after_its_draft():
    stopped = ("held", "failed", "undone", "retired")
    ways = reachable(Publication, "pending", avoiding=("remote_created", *stopped))

    assert ways == {"pending", "staged", "skipped"}


@pytest.mark.parametrize(("old", "new"), [("mapped", "pending"), ("held", "held")])
def test_forgetting_a_post_lets_nothing_go_that_was_held(old, new):
    row = Publication(state=old, post_id=7)

    row.forget_post()

    assert (row.post_id, row.state) == (None, new)

"""The database goes away in the middle of each save of an attempt."""

import pytest
from sqlalchemy import exc
from sqlalchemy.orm import Session

from shared.store.mirror.tables import Publication
from tests.helpers.recovery import recover, the_only_post

pytestmark = pytest.mark.quick


@pytest.mark.parametrize("failing", range(1, 7))
def test_a_failed_save_is_an_outage_and_the_post_appears_once(
    relay, channel, wordpress, monkeypatch, failing
):
    commit, saves = Session.commit, []

    def commit_or_fail(session):
        if any(isinstance(row, Publication) and row.lease_token for row in session):
            saves.append(session)
            if len(saves) == failing:
                session.rollback()
                raise exc.OperationalError("COMMIT", None, Exception("the server has gone"))
        commit(session)

    monkeypatch.setattr(Session, "commit", commit_or_fail)
    channel.photo("The harbour\nAt dawn")
    recover(relay)

    assert len(saves) > failing
    assert "At dawn" in the_only_post(wordpress).content
    assert "unexpected error" not in relay.logs()

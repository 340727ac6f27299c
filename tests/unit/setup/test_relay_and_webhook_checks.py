import pytest

from shared.core.checks import CheckFailedError, CheckStatus, Report
from shared.settings.load import check_settings
from shared.telegram.checks import check_webhook
from worker.runtime.broker_checks import check_redis_version
from worker.setup.relay_checks import check_relay, check_sqlite_version

OURS = "https://relay.example/webhooks/telegram"


def test_a_webhook_that_leads_elsewhere_fails_only_once_the_relay_runs():
    theirs = {"url": "https://other.example/its-secret"}
    assert check_webhook(theirs, OURS, is_running=False).status is CheckStatus.NOTE
    with pytest.raises(CheckFailedError, match=r"but to other\.example$"):
        check_webhook(theirs, OURS, is_running=True)


def test_a_delivery_error_that_is_over_is_not_reported():
    webhook = {"url": OURS, "pending_update_count": 0, "last_error_message": "Connection refused"}
    assert check_webhook(webhook, OURS, is_running=True).status is CheckStatus.OK


def test_a_webhook_left_to_the_user_is_looked_at_too():
    assert "no webhook" in check_webhook({"url": ""}, None, is_running=True).text
    with pytest.raises(CheckFailedError, match="without channel posts"):
        check_webhook({"url": OURS, "allowed_updates": ["message"]}, None, is_running=True)


@pytest.mark.parametrize(
    ("file", "complaint"),
    [("absent/relay.db", "missing or read-only"), ("notes.txt", "not a database")],
)
def test_a_file_that_cannot_be_the_database_fails_and_is_left_alone(tmp_path, file, complaint):
    (notes := tmp_path / "notes.txt").write_text("My notes\n" * 100)
    settings = check_settings({"database_url": f"sqlite:///{file}"}, folder=tmp_path, source="")
    report = Report("The relay")

    assert not check_relay(settings, report)

    [finding] = [finding for finding in report.results if "WAL reset" not in finding.text]
    assert finding.status is CheckStatus.FAILED
    assert complaint in finding.text
    assert finding.hints
    assert list(tmp_path.iterdir()) == [notes]
    assert notes.read_text() == "My notes\n" * 100


def test_a_redis_before_6_2_fails():
    for version in ("5.0.14", "6.0.16"):
        with pytest.raises(CheckFailedError, match=f"Redis {version}, and the workers need 6.2"):
            check_redis_version(version)
    assert {check_redis_version(v).status for v in ("6.2.0", "10.0.1", "")} == {CheckStatus.OK}


def test_a_sqlite_with_the_wal_reset_bug_is_a_note(tmp_path, monkeypatch):
    affected = ["3.40.1", "3.44.5", "3.45.1", "3.46.7", "3.50.6", "3.51.2"]
    fixed = ["3.44.6", "3.50.7", "3.51.3", "3.53.0"]
    assert list(filter(check_sqlite_version, affected + fixed)) == affected

    monkeypatch.setattr("sqlite3.sqlite_version", "3.45.1")
    check_relay(check_settings({}, folder=tmp_path, source=""), report := Report("The relay"))
    assert [f.status for f in report.results if "SQLite 3.45.1" in f.text] == [CheckStatus.NOTE]

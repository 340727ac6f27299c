from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest

from shared.core.errors import RemoteError
from shared.settings.root import Settings
from shared.store.schema import migrate
from tests.stand.proxy import ALWAYS
from worker.engine.relay import Relay
from worker.mirror.site_zone import site_zone, zone_for_dry_run


def test_a_site_is_asked_for_its_zone_once_and_a_failure_never_means_utc(
    wordpress, proxy, tmp_path
):
    def set_zone(name, offset):
        code = "update_option('timezone_string', $name); update_option('gmt_offset', $offset);"
        wordpress.php(code, name=name, offset=offset)

    def hours(month=1, **options):
        zone = site_zone(relay, "blog", **options)
        return datetime(2026, month, 1, tzinfo=zone).utcoffset() / timedelta(hours=1)

    sites = {"blog": wordpress.settings(url=proxy.url)}
    relay = Relay(
        Settings.model_validate({"database_url": f"sqlite:///{tmp_path}/db", "sites": sites})
    )
    with closing(relay.database):
        migrate(relay.database)
        set_zone("Europe/Berlin", "")
        proxy.on("GET", "/").answer(503, "Away")
        with pytest.raises(RemoteError, match="503"):
            hours()
        proxy.on("GET", "/").answer(403, "Closed")
        with pytest.raises(RemoteError, match="time zone is unknown"):
            hours()

        proxy.on("GET", "/").answer(503, "Away")
        warnings = []
        assert zone_for_dry_run(relay, "blog", warn=warnings.append) is UTC
        assert "shown in UTC" in warnings[0]

        proxy.clear_log()
        assert (hours(), hours(month=7), len(proxy.log)) == (1, 2, 1)

        set_zone("", "5.5")
        proxy.on("GET", "/").answer(503, "Away")
        assert (hours(kept_seconds=0), hours(kept_seconds=0)) == (1, 5.5)

        set_zone("", "-8")
        wordpress.create_post("The newest", "Words")
        proxy.on("GET", "/", times=ALWAYS).answer(403, "Closed")
        assert hours(kept_seconds=0) == hours() == -8

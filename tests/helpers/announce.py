"""What the tests of announcing share."""

import hmac
import json
import time
from base64 import b64encode
from contextlib import closing

from shared.settings.load import check_settings
from shared.store.outbox.claims import DeliveryClaim, claim_next
from shared.store.outbox.feeds import start_afresh
from shared.store.schema import migrate
from tests.memory.wordpress import MemoryWordPress
from tests.stand.relay import FAST_TIMINGS
from tests.stand.settings_file import merged
from tests.stand.waiting import wait_until
from worker.announce.discovery import discover
from worker.announce.source import article_outbox
from worker.engine.relay import Relay
from worker.health import status

LONG_AGO = "2020-01-01T00:00:00"


def insert_news(wordpress, count, *, title="New"):
    """Dated yesterday, since several with an old date would be held as an import."""
    date = time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(time.time() - 24 * 3600))
    return insert_articles(wordpress, count, title=title, date=date)


def route_to(chat, /, **settings):
    """Unpaced, unless `interval_seconds=None` asks for the messenger's own pace."""
    messenger = "telegram" if hasattr(chat, "username") else "max"
    route = {"site": "blog", "messenger": messenger, "chat": chat.id, "interval_seconds": 0}
    route = merged(route, settings)
    if messenger == "max" and route.get("interval_seconds") == 0:
        chat.limit_rate(None)
    return route


def titles(chat):
    return [message.text.partition("\n")[0] for message in chat.received]


def insert_articles(wordpress, count, *, title="Old", date=LONG_AGO, step=60, status="publish"):
    """Straight into the database, as an import does. Each is `step` seconds after the last."""
    if isinstance(wordpress, MemoryWordPress):
        return wordpress.insert_articles(count, title=title, date=date, step=step, status=status)
    return wordpress.php(
        """
        $ids = [];
        $wpdb->query('START TRANSACTION');
        for ($n = 1; $n <= $count; $n++) {
            $at = gmdate('Y-m-d H:i:s', strtotime("$date UTC") + $n * $step);
            $wpdb->insert($wpdb->posts, [
                'post_title' => "$title $n", 'post_content' => 'Its text.', 'post_author' => 2,
                'post_date' => $at, 'post_date_gmt' => $at,
                'post_modified' => $at, 'post_modified_gmt' => $at, 'post_status' => $status,
            ]);
            $ids[] = $wpdb->insert_id;
        }
        $wpdb->query('COMMIT');
        return $ids;
        """,
        count=count,
        title=title,
        date=date,
        step=step,
        status=status,
    )


def hide_paid_articles(wordpress, *, lowers_total=False, in_sql=False):
    """Keep those titled "Paid…" from visitors' lists, in the ways of Members' releases."""
    after_paging = f"""
        add_filter('posts_results', function ($posts, $query) {{
            $free = array_filter($posts, fn($post) => !str_starts_with($post->post_title, 'Paid'));
            if (is_user_logged_in()) return $posts;
            $query->found_posts -= {int(lowers_total)} * (count($posts) - count($free));
            return array_values($free);
        }}, 10, 2);
    """
    before_paging = """
        add_filter('posts_where', fn($where) =>
            is_user_logged_in() ? $where : "$where AND post_title NOT LIKE 'Paid%'");
    """
    wordpress.add_plugin(before_paging if in_sql else after_paging)


def signed(body, key, *, age=0):
    """The keyword arguments of a POST, as Standard Webhooks describes it."""
    content = body if isinstance(body, bytes) else json.dumps(body).encode()
    moment = str(int(time.time() - age))
    digest = hmac.digest(key, f"msg_1.{moment}.".encode() + content, "sha256")
    headers = {
        "webhook-id": "msg_1",
        "webhook-timestamp": moment,
        "webhook-signature": f"v1,{b64encode(digest).decode()}",
    }
    return {"content": content, "headers": headers}


def start_announcing(relay, *routes, **settings):
    """Start the real process, and wait until it has listed the archive."""
    relay.configure(**{"mirror": None, "announce": list(routes)} | settings)
    process = relay.start()
    wait_until(
        lambda: process.log.count("announce.archive_listed") >= len(routes),
        "the archive to be listed",
    )
    return process


class Announcer:
    """The product's flows in the test's own process, a step at a time."""

    def __init__(self, folder, settings):
        self._folder = folder
        timings = {"poll_site_seconds": 0.001, "retry_base_seconds": 0.01}
        # Nothing here is killed, so a lease need not run out soon.
        self._settings = {"worker": FAST_TIMINGS | timings | {"publication_lease_seconds": 60}}
        self._settings = merged(self._settings, settings)
        self.relay = None

    def start(self, *routes, **settings):
        """Take these settings, as after a restart, and poll the site."""
        self.close()
        self.relay = self.new_relay(*routes, **settings)
        migrate(self.relay.database)
        start_afresh(self.relay.database, self.relay.settings.announce)
        self.discover()

    def new_relay(self, *routes, **settings):
        self._settings = merged(self._settings, {"announce": list(routes)} | settings)
        return Relay(check_settings(self._settings, folder=self._folder, source="the test"))

    def close(self):
        if self.relay:
            with closing(self.relay.database):
                self.relay = None

    def discover(self):
        discover(self.relay, "blog")

    def attempt(self):
        """One attempt at each channel that has something due, and how each ended."""
        relay = self.relay
        channels = dict.fromkeys(route.channel for route in relay.settings.announce)
        found = (claim_next(relay.database, relay.settings, channel) for channel in channels)
        return [
            article_outbox(relay).deliver(claim)
            for claim in found
            if isinstance(claim, DeliveryClaim)
        ]

    def settle(self):
        """Poll the site, then work until nothing is pending."""
        self.discover()

        def is_idle():
            while self.attempt():
                pass
            return status.count_pending(self.relay) == 0

        wait_until(is_idle, lambda: f"nothing pending in {self.status()}")

    def attempt_until(self, condition):
        wait_until(lambda: (self.attempt(), condition())[1], lambda: f"a change in {self.items()}")

    def status(self):
        return status.status_report(self.relay)

    def items(self, state=None):
        return [i for i in status.list_items(self.relay, state) if i["kind"] == "announcement"]

    def ids(self, state=None):
        return [int(item["id"][1:]) for item in self.items(state)]

    def states(self):
        return [item["state"] for item in self.items()]

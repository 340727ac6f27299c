"""A backlog goes in batches, under the same promise as a single post."""

import time

import pytest

from tests.helpers.recovery import (
    CREATE,
    LOOK_UP,
    PATIENT,
    UPDATE,
    UPLOAD,
    freeze_between_transactions,
    kill_at,
    recover,
    recover_with_recheck_after,
    start_submit,
)
from tests.stand.exports import History
from tests.stand.proxy import ALWAYS
from tests.stand.waiting import wait_until

BATCH = ("POST", "/batch/v1")
LONG_LEASE = PATIENT | {"publication_lease_seconds": 30}


@pytest.fixture
def relay(relay):
    relay.configure(worker={"request_timeout_seconds": 3, "publication_lease_seconds": 3})
    return relay


def backlog(channel, count, **fields):
    return [channel.post(f"Post {n}\nIts text", queue=False, **fields) for n in range(count)]


def assert_each_once(wordpress, count):
    titles = sorted(f"Post {number}" for number in range(count))
    assert sorted(post.title for post in wordpress.posts()) == titles
    assert sorted(seen.title for seen in wordpress.ever_public()) == titles


def test_a_backlog_takes_two_requests_and_a_lone_post_two(relay, channel, proxy, wordpress):
    relay.configure(worker=LONG_LEASE)
    # However slow the machine, no message is older than the command, which would search for it.
    *many, lone = backlog(channel, 21, date=int(time.time()) + 45)

    relay.submit(many)
    assert [(request.route, len(request.calls)) for request in proxy.log] == [("/batch/v1", 20)] * 2

    proxy.clear_log()
    relay.submit(lone)
    assert (len(proxy.log), proxy.requests(*BATCH)) == (2, [])
    assert_each_once(wordpress, 21)


@pytest.mark.parametrize("write", [CREATE, UPDATE], ids=["drafts created", "published"])
def test_a_kill_after_a_batch_leaves_each_post_once(relay, channel, proxy, wordpress, write):
    kill_at(proxy, write, "after", lambda: start_submit(relay, *backlog(channel, 6)))

    assert recover(relay)["publications"] == {"mapped": 6}
    assert_each_once(wordpress, 6)


@pytest.mark.quick
def test_a_batch_that_lands_late_leaves_each_post_once(relay, channel, proxy, wordpress):
    relay.configure(worker=PATIENT)
    late = proxy.on(*BATCH).deliver_late()
    relay.submit(backlog(channel, 6), code=1)
    proxy.on(*UPDATE).after(lambda _: (late.release(), late.wait_done()))

    recover_with_recheck_after(relay, late)

    assert late.hits[0].reply.status == 207
    assert_each_once(wordpress, 6)


def test_one_bad_post_does_not_fail_its_batch(relay, channel, wordpress):
    wordpress.add_plugin("""
        add_filter('rest_pre_insert_post', fn ($post) => ($post->post_title ?? '') === 'Bad'
            ? new WP_Error('not_here', 'No bad posts.', ['status' => 400]) : $post);
    """)
    result = relay.submit([channel.post("Bad", queue=False), *backlog(channel, 5)], code=1)

    assert "No bad posts." in result.stderr
    assert_each_once(wordpress, 5)


@pytest.mark.parametrize("status", [403, 200])
@pytest.mark.quick
@pytest.mark.slow
def test_a_site_that_blocks_batches_gets_single_writes(relay, channel, proxy, wordpress, status):
    relay.configure(sites={"blog": {"max_requests": 1}})
    blocked = proxy.on(*BATCH, times=ALWAYS).answer(status, "<html>Not here</html>")
    # A page with status 200 does not say whether the batch ran.
    relay.submit(backlog(channel, 30), code=None if status == 200 else 0)
    if status == 200:
        recover(relay)

    assert len(blocked.hits) <= 2
    assert_each_once(wordpress, 30)


def batch_sizes(proxy):
    return [len(batch.calls) for batch in proxy.requests(*BATCH)]


@pytest.mark.quick
def test_batches_that_time_out_together_halve_once_and_then_grow_again(
    relay, channel, proxy, wordpress
):
    relay.configure(sites={"blog": {"max_requests": 2}}, worker=LONG_LEASE)
    timed_out = proxy.on(*BATCH, times=2).hold().answer(504)
    process = start_submit(relay, *backlog(channel, 50))
    timed_out.wait_held(2)
    timed_out.release()
    process.wait()
    relay.start()
    wordpress.wait_for_posts(50)

    assert batch_sizes(proxy)[:3] == [25, 25, 12]
    assert max(batch_sizes(proxy)[3:]) > 12
    assert_each_once(wordpress, 50)


@pytest.mark.quick
def test_a_slow_batch_makes_the_next_one_smaller(relay, channel, proxy, wordpress):
    slow_after_two_seconds = LONG_LEASE | {"request_timeout_seconds": 8}
    relay.configure(sites={"blog": {"max_requests": 1}}, worker=slow_after_two_seconds)
    proxy.on(*BATCH).delay(2.1)
    relay.submit(backlog(channel, 40))

    assert batch_sizes(proxy)[:4] == [25, 25, 12, 12]
    assert_each_once(wordpress, 40)


@pytest.mark.quick
@pytest.mark.slow
def test_a_worker_frozen_with_a_batch_publishes_none_of_it(relay, channel, proxy, wordpress):
    relay.configure(worker=PATIENT)
    drafts = proxy.on(*BATCH).hold()
    sleeper = start_submit(relay, *backlog(channel, 4))
    drafts.wait_held()
    freeze_between_transactions(relay, sleeper)
    relay.configure(worker={"request_timeout_seconds": 2})
    recover(relay)

    drafts.release()
    drafts.wait_done()
    sleeper.thaw()
    sleeper.wait()

    assert len(wordpress.posts("draft")) == 4
    assert sorted(seen.title for seen in wordpress.ever_public()) == [f"Post {n}" for n in range(4)]


@pytest.mark.quick
def test_an_import_asks_once_whether_its_posts_exist(relay, channel, proxy, wordpress, tmp_path):
    relay.configure(sites={"blog": {"max_requests": 1}}, worker=LONG_LEASE)
    history = History(channel.id)
    for number in range(30):
        history.post(f"Post {number}\nIts text")
    relay.command("import", history.write(tmp_path / "export"))

    assert (len(proxy.requests(*LOOK_UP)), batch_sizes(proxy)) == (1, [25, 25, 5, 5])
    assert_each_once(wordpress, 30)


@pytest.mark.usefixtures("database_url")
@pytest.mark.slow
def test_requests_to_a_site_are_capped_across_processes(relay, channel, proxy, wordpress):
    relay.configure(sites={"blog": {"max_requests": 2}}, worker=LONG_LEASE)
    proxy.on(times=ALWAYS).delay(0.05)
    for number in range(12):
        channel.document(f"Post {number}")
    relay.start(wait=False)
    recover(relay)

    assert proxy.peak_concurrency == 2
    assert_each_once(wordpress, 12)


@pytest.mark.quick
@pytest.mark.slow
def test_a_live_post_overtakes_a_backlog(relay, channel, telegram, proxy, wordpress):
    relay.configure(sites={"blog": {"max_requests": 1}}, worker=LONG_LEASE)
    proxy.down()
    relay.submit(backlog(channel, 90), code=1)
    proxy.up()
    first_batch = proxy.on(*BATCH).hold()
    relay.start()
    first_batch.wait_held()

    telegram.wait_confirmed(channel.post("Breaking news"))
    first_batch.release()
    wait_until(lambda: len(wordpress.ever_public()) == 91, "the backlog to drain")

    assert [seen.title for seen in wordpress.ever_public()].index("Breaking news") < 52


@pytest.mark.quick
def test_an_imports_long_uploads_leave_room_for_a_live_post(
    relay, channel, proxy, wordpress, tmp_path
):
    relay.configure(sites={"blog": {"max_requests": 2}}, worker=LONG_LEASE)
    history = History(channel.id)
    for number in range(3):
        history.video(f"Film {number}", id=1000 + number)
    uploads = proxy.on(*UPLOAD, times=ALWAYS).hold()
    relay.start("import", history.write(tmp_path / "export"))
    uploads.wait_held()

    relay.submit(channel.post("Breaking news", queue=False))

    assert [post.title for post in wordpress.wait_for_posts()] == ["Breaking news"]

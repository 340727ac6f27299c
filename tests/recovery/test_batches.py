"""A backlog goes in batches, under the same promise as a single post."""

import pytest

from tests.recovery.scenes import CREATE, UPDATE, kill_at, recover, start_submit
from tests.stand.proxy import ALWAYS
from tests.stand.waiting import wait_until

BATCH = ("POST", "/batch/v1")


@pytest.fixture
def relay(relay):
    relay.configure(worker={"request_timeout_seconds": 3, "publication_lease_seconds": 3})
    return relay


def backlog(channel, count):
    return [channel.post(f"Post {number}\nIts text", queue=False) for number in range(count)]


def assert_each_once(wordpress, count):
    titles = sorted(f"Post {number}" for number in range(count))
    assert sorted(post.title for post in wordpress.posts()) == titles
    assert sorted(seen.title for seen in wordpress.ever_public()) == titles


def test_a_backlog_takes_two_requests_and_a_lone_post_two(relay, channel, proxy, wordpress):
    relay.configure(worker={"request_timeout_seconds": 60, "publication_lease_seconds": 30})
    *many, lone = backlog(channel, 21)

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


def test_a_batch_that_lands_late_leaves_each_post_once(relay, channel, proxy, wordpress):
    late = proxy.on(*BATCH).deliver_late()
    relay.submit(backlog(channel, 6), code=1)
    proxy.on(*UPDATE).after(lambda _: (late.release(), late.wait_done()))

    recover(relay)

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


@pytest.mark.parametrize("status", [403, pytest.param(200, marks=pytest.mark.long)])
def test_a_site_that_blocks_batches_gets_single_writes(relay, channel, proxy, wordpress, status):
    relay.configure(sites={"blog": {"max_requests": 1}})
    blocked = proxy.on(*BATCH, times=ALWAYS).answer(status, "<html>Not here</html>")
    # A page with status 200 does not say whether the batch ran.
    relay.submit(backlog(channel, 30), code=None if status == 200 else 0)
    if status == 200:
        recover(relay)

    assert len(blocked.hits) <= 2
    assert_each_once(wordpress, 30)


def test_batches_shrink_when_they_time_out(relay, channel, proxy, wordpress):
    too_big = proxy.on(*BATCH, where=lambda batch: len(batch.calls) > 6, times=ALWAYS).answer(504)
    relay.submit(backlog(channel, 30), code=1)
    recover(relay)

    assert too_big.hits
    assert [batch for batch in proxy.requests(*BATCH) if batch.status == 207]
    assert_each_once(wordpress, 30)


@pytest.mark.usefixtures("database_url")
def test_requests_to_a_site_are_capped_across_processes(relay, channel, proxy, wordpress):
    patient = {"request_timeout_seconds": 60, "publication_lease_seconds": 30}
    relay.configure(sites={"blog": {"max_requests": 2}}, worker=patient)
    proxy.on(times=ALWAYS).delay(0.05)
    for number in range(12):
        channel.document(f"Post {number}")
    relay.start(wait=False)
    recover(relay)

    assert proxy.peak_concurrency == 2
    assert_each_once(wordpress, 12)


def test_a_live_post_overtakes_a_backlog(relay, channel, telegram, proxy, wordpress):
    patient = {"request_timeout_seconds": 60, "publication_lease_seconds": 30}
    relay.configure(sites={"blog": {"max_requests": 1}}, worker=patient)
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

from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from tests.stand.proxy import ALWAYS, FaultProxy
from tests.stand.waiting import wait_until


def create(wordpress, url, title, auth=None):
    return httpx.post(
        f"{url}/index.php?rest_route=/wp/v2/posts",
        json={"title": title, "status": "publish"},
        auth=auth or wordpress.accounts["author"].auth,
        timeout=60,
    )


def test_the_proxy_loses_and_delays_requests_to_the_real_site(wordpress, proxy):
    proxy.on("POST", "/wp/v2/posts").drop_request()
    proxy.on("POST", "/wp/v2/posts").drop_reply()
    late = proxy.on("POST", "/wp/v2/posts").deliver_late()
    for title in ("never", "unanswered", "late"):
        with pytest.raises(httpx.TransportError):
            create(wordpress, proxy.url, title)
    assert create(wordpress, proxy.url, "plain").status_code == 201
    late.release()
    late.wait_done()
    assert [post.title for post in wordpress.posts()] == ["unanswered", "plain", "late"]
    assert [exchange.status for exchange in proxy.log] == [None, None, None, 201]


def test_the_witness_remembers_a_deleted_post_but_no_draft(wordpress):
    wordpress.create_post("Hidden", status="draft")
    scheduled = wordpress.create_post("Brief", status="future", date_gmt="2099-01-01T00:00:00")
    assert "Brief" in wordpress.page(wordpress.publish_scheduled(scheduled.id)).text
    wordpress.delete_post(scheduled.id)
    assert [seen.title for seen in wordpress.ever_public()] == ["Brief"]


def test_a_reset_shuts_out_the_requests_of_the_last_test(wordpress, tmp_path):
    gate, old_login = tmp_path / "gate", wordpress.accounts["author"].auth
    wordpress.add_plugin(f"""
        add_filter('rest_pre_insert_post', function ($post) {{
            touch('{gate}');
            while (file_exists('{gate}')) {{ usleep(5000); clearstatcache(); }}
            return $post;
        }});
    """)
    wordpress.upload()
    with ThreadPoolExecutor() as pool:
        slow = pool.submit(create, wordpress, wordpress.url, "slow")
        wait_until(gate.exists)
        wordpress.reset(new_passwords=True)
        gate.unlink()
        slow.result()
    assert create(wordpress, wordpress.url, "late", old_login).status_code == 401
    assert wordpress.posts() == wordpress.media() == wordpress.uploaded_files() == []


def test_the_site_takes_every_kind_of_the_simulators_files(wordpress, telegram, channel):
    kinds = (channel.photo, channel.video, channel.audio, channel.voice, channel.document)
    for path in (telegram.file_of(post()) for post in kinds):
        assert wordpress.upload(path.read_bytes(), path.name).data == path.read_bytes()


def test_links_and_the_body_limit_can_be_changed(wordpress, proxy):
    wordpress.set_home(proxy.url)
    wordpress.set_permalinks()
    wordpress.limit_body("1k")
    assert wordpress.create_post("Hello").link == f"{proxy.url}/hello/"
    assert httpx.get(f"{proxy.url}/hello/", timeout=60).status_code == 200
    assert create(wordpress, proxy.url, "long" * 500).status_code == 413


def test_the_proxy_goes_down_and_caches_pages(telegram, telegram_proxy):
    url = f"{telegram_proxy.url}/bot{telegram.token}/getMe"
    telegram_proxy.down()
    with pytest.raises(httpx.ConnectError):
        httpx.get(url)
    telegram_proxy.up()
    telegram_proxy.page_cache = True
    assert httpx.get(url).json() == httpx.get(url).json()
    assert len(telegram.called("getMe")) == 1
    telegram_proxy.on(route="/getMe", times=ALWAYS).answer(429, "Slow down", {"Retry-After": "7"})
    assert httpx.get(url).headers["Retry-After"] == "7"


def test_random_faults_follow_their_seed(telegram):
    def statuses(seed):
        with FaultProxy(telegram.url) as proxy, httpx.Client() as client:
            proxy.random_faults(seed, 0.5, kinds=["refuse", "error_after"])
            return [
                client.get(f"{proxy.url}/bot{telegram.token}/getMe").status_code for _ in range(20)
            ]

    assert statuses(1) == statuses(1) != statuses(2)
    assert set(statuses(1)) == {200, 503, 504}

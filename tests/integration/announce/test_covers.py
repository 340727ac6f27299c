"""Covers from a real site, and MAX's certificate."""

import ssl
from io import BytesIO

import pytest
from PIL import Image

from shared.core.errors import RemoteError, UsageError
from shared.settings.load import check_settings
from shared.wordpress.covers import MOST_COVER_BYTES
from tests.helpers.announce import route_to
from tests.stand import media
from tests.stand.max import Max
from tests.stand.proxy import ALWAYS, FaultProxy
from worker.engine.relay import Relay

FILES = "/wp-content/uploads/.*"


def publish(announcer, wordpress, data=None, name="cover.jpg"):
    cover = wordpress.upload(data, name)
    post = wordpress.create_post(featured_media=cover.id)
    announcer.settle()
    return post, cover


@pytest.mark.quick
def test_a_webp_is_converted_and_max_gets_it_by_one_upload(
    announcer, wordpress, channel, max_api, max_channel, max_proxy
):
    announcer.start(route_to(channel), route_to(max_channel))
    max_api.not_ready = 2

    publish(announcer, wordpress, media.image(format="WEBP"), "cover.webp")

    for data in (channel.received[0].photo, *max_channel.received[0].images):
        assert Image.open(BytesIO(data)).format == "JPEG"
    [upload] = max_proxy.requests("POST", "/upload/.*")
    assert "Authorization" not in upload.headers
    assert len(max_channel.received[0].images) == 1


@pytest.mark.quick
def test_max_gets_an_upload_when_it_cannot_fetch_the_address(
    announcer, wordpress, max_api, max_channel
):
    announcer.start(route_to(max_channel))
    max_api.fetches_urls = False
    _, cover = publish(announcer, wordpress)
    assert [message.images for message in max_channel.received] == [[cover.data]]


@pytest.mark.quick
def test_a_refused_image_leaves_text_with_the_link(
    announcer, wordpress, channel, telegram_proxy, max_api, max_channel, max_proxy
):
    announcer.start(route_to(channel), route_to(max_channel))
    refusal = {"ok": False, "description": "Bad Request: IMAGE_PROCESS_FAILED"}
    telegram_proxy.on("POST", "/sendPhoto").answer(400, refusal)
    max_api.fetches_urls = False
    max_proxy.on("POST", "/upload/.*", times=ALWAYS).drop_reply()

    post, _ = publish(announcer, wordpress)

    [in_telegram], [in_max] = channel.received, max_channel.received
    assert (in_telegram.photo, in_max.images) == (None, [])
    assert post.link in in_telegram.text
    assert post.link in in_max.text
    assert all("cover was left out" in item["warnings"][0] for item in announcer.items("sent"))


@pytest.mark.quick
def test_a_cover_that_cannot_be_had_is_left_out_but_a_hiccup_is_outlasted(
    announcer, wordpress, proxy, channel
):
    wordpress.set_home(proxy.url)
    announcer.start(route_to(channel))
    troubles = [(1, 503, b""), (3, 503, b""), (1, 404, b""), (1, 200, b"<html>")]
    for times, status, body in [*troubles, (1, 200, bytes(MOST_COVER_BYTES + 1))]:
        proxy.on("GET", FILES, times=times).answer(status, body)
        publish(announcer, wordpress)

    assert [bool(sent.photo) for sent in channel.received] == [True, False, False, False, False]
    warnings = [item["warnings"][0] for item in announcer.items()[1:]]
    for warning, cause in zip(warnings, ["503", "404", "not a picture", "30 MiB"], strict=True):
        assert cause in warning


def test_the_login_goes_to_the_sites_own_host_only(announcer, wordpress, proxy, channel):
    wordpress.set_home(proxy.url)
    announcer.start(route_to(channel), sites={"blog": wordpress.settings(url=proxy.url)})
    proxy.on("GET", FILES, lambda e: "Authorization" not in e.headers, times=ALWAYS).answer(401)
    _, cover = publish(announcer, wordpress)
    assert channel.received[0].photo == cover.data

    with FaultProxy(wordpress.url) as elsewhere:
        elsewhere.on(times=ALWAYS).answer(401)
        proxy.on("GET", FILES).answer(302, headers={"Location": f"{elsewhere.url}/cover.jpg"})
        publish(announcer, wordpress)

        assert ["Authorization" in request.headers for request in elsewhere.log] == [False]
    assert channel.received[1].photo is None


def test_max_alone_trusts_its_root_in_any_usual_form(tmp_path):
    def relay_with(ca_file):
        values = {
            "max": simulator.settings() | {"ca_file": ca_file},
            "telegram": {"token": "1:telegram-token", "api_url": simulator.url},
        }
        return Relay(check_settings(values, folder=tmp_path, source="the test"))

    with Max(tls=True) as simulator:
        with pytest.raises(RemoteError, match="name that root's file in ca_file") as refusal:
            relay_with(None).client("max").call("GET", "/me")
        assert not refusal.value.maybe_done
        pem = simulator.ca_file.read_text()
        windows = f"Корень\n{pem}".replace("\n", "\r\n").encode("utf-8-sig")
        for data in (pem.encode(), windows, ssl.PEM_cert_to_DER_cert(pem)):
            (tmp_path / "root.crt").write_bytes(data)
            assert relay_with("root.crt").client("max").call("GET", "/me")["is_bot"]
        with pytest.raises(RemoteError, match="CERTIFICATE_VERIFY_FAILED"):
            relay_with("root.crt").telegram.call("getMe")
        (tmp_path / "root.crt").write_text("<html>Not found</html>")
        with pytest.raises(UsageError, match="holds no certificate"):
            relay_with("root.crt")

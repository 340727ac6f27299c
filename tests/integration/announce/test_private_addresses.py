"""The site is on 127.0.0.1, so its covers and pages may not lead to 127.0.0.2."""

import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from io import BytesIO

import pytest

from shared.core.address_guard import AddressGuard
from shared.core.errors import BadInputError
from shared.core.http import HttpService
from tests.helpers.announce import route_to
from tests.stand import media


@pytest.fixture
def neighbour():
    """Gives a picture for any address, so it can play a proxy too."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.asked.append(self.path)
            self.send_response_only(200)
            self.end_headers()
            self.wfile.write(media.image())

    with ThreadingHTTPServer(("127.0.0.2", 0), Handler) as server:
        server.asked, server.url = [], f"http://127.0.0.2:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def names(monkeypatch):
    """A name gives its addresses in turn, and keeps the last."""
    known, resolve = {}, socket.getaddrinfo

    def answer(host, *rest, **options):
        turns = known.get(host, [host])
        return resolve(turns.pop(0) if turns[1:] else turns[0], *rest, **options)

    monkeypatch.setattr(socket, "getaddrinfo", answer)
    return known


def download(url, site="http://127.0.0.1"):
    service = HttpService("the site", timeout=10)
    return service.download(url, BytesIO(), most_bytes=2**20, guard=AddressGuard(url, site)).status


def test_a_cover_or_page_at_another_private_address_is_not_fetched(
    announcer, wordpress, proxy, channel, max_channel, max_proxy, neighbour
):
    wordpress.set_home(proxy.url)
    announcer.start(route_to(channel), route_to(max_channel))
    for route in ("/wp-content/uploads/.*", "/"):
        proxy.on("GET", route, times=None).answer(302, headers={"Location": f"{neighbour.url}/"})
    wordpress.create_post("By a redirect", featured_media=wordpress.upload().id)
    announcer.settle()
    wordpress.add_plugin(f"add_filter('wp_get_attachment_url', fn() => '{neighbour.url}/a.jpg');")
    wordpress.create_post("At once", featured_media=wordpress.upload().id)
    announcer.settle()

    assert neighbour.asked == []
    assert [sent.photo for sent in channel.received] == [None, None]
    assert [sent.images for sent in max_channel.received] == [[], []]
    assert not any(b".jpg" in request.body for request in max_proxy.log)
    assert all("127.0.0.2 is a private" in item["warnings"][0] for item in announcer.items())


def test_the_address_that_is_connected_to_is_judged(neighbour, names):
    names |= {"inner.test": ["127.0.0.2"], "turncoat.test": ["127.0.0.1", "127.0.0.2"]}
    for host in ("inner.test", "turncoat.test", "[::ffff:127.0.0.2]"):
        with pytest.raises(BadInputError, match="private address"):
            download(f"http://{host}:{neighbour.server_port}/")
    assert neighbour.asked == []
    assert download(neighbour.url, site="http://inner.test") == 200


def test_a_proxy_may_be_private_but_is_asked_for_nothing_private(
    neighbour, names, proxy, monkeypatch
):
    names |= {"inner.test": ["127.0.0.2"], "files.test": ["127.0.0.1"]}
    monkeypatch.setenv("http_proxy", neighbour.url)
    monkeypatch.setenv("no_proxy", "")
    allowed = proxy.url.replace("127.0.0.1", "files.test") + "/a.jpg"
    with pytest.raises(BadInputError, match="private address"):
        download(f"http://inner.test:{neighbour.server_port}/")
    assert download(allowed) == 200
    assert neighbour.asked == [allowed]

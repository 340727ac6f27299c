import ssl
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from tests.stand import media
from tests.stand.max import Max
from tests.stand.proxy import FaultProxy
from tests.stand.waiting import wait_until


@pytest.fixture
def bot(telegram):
    with httpx.Client(base_url=f"{telegram.url}/bot{telegram.token}", timeout=60) as client:

        def call(method, files=None, **params):
            body = {"data": params, "files": files} if files else {"json": params}
            answer = client.post(f"/{method}", **body).json()
            return answer["result"] if answer["ok"] else answer["description"]

        yield call


def test_updates_wait_until_an_offset_confirms_them(telegram, channel, bot):
    post = channel.post("😀 <b>Hi</b> #тег <code>#not</code>")
    edit = channel.edit(post, "Plain")
    album = channel.album("Caption", 2, caption_at=1)
    assert [(e["type"], e["offset"]) for e in post["channel_post"]["entities"]] == [
        ("bold", 3),
        ("hashtag", 6),
        ("code", 11),
    ]
    assert "entities" not in edit["edited_channel_post"]
    assert [part["channel_post"].get("caption") for part in album] == [None, "Caption"]
    assert bot("getUpdates") == [post, edit, *album]
    assert bot("getUpdates", offset=edit["update_id"]) == [edit, *album]
    assert telegram.is_confirmed(post)
    assert not telegram.is_confirmed(edit)


def test_a_second_poll_ends_the_first(telegram, channel, bot):
    with ThreadPoolExecutor() as pool:
        polls = [pool.submit(bot, "getUpdates", timeout=50) for _ in range(2)]
        wait_until(lambda: any(poll.done() for poll in polls))
        post = channel.post("Hello")
        answers = sorted((poll.result() for poll in polls), key=lambda a: isinstance(a, list))
    assert "terminated by other getUpdates" in answers[0]
    assert answers[1] == [post]


def test_a_webhook_is_retried_until_it_accepts(telegram, channel, bot):
    with FaultProxy(telegram.url) as receiver:
        receiver.on(times=2).answer(503)
        accepted = receiver.on().answer(200)
        bot("setWebhook", url=f"{receiver.url}/hook", secret_token="word")
        post = channel.post("Hello")
        telegram.wait_confirmed(post)
    assert accepted.hits[0].json == post
    assert accepted.hits[0].headers["X-Telegram-Bot-Api-Secret-Token"] == "word"
    assert "webhook is active" in bot("getUpdates")


def test_only_a_local_server_gives_big_files(telegram, channel, bot):
    small = channel.voice()
    link = bot("getFile", file_id=small["channel_post"]["voice"]["file_id"])["file_path"]
    download = httpx.get(f"{telegram.url}/file/bot{telegram.token}/{link}")
    assert download.content == telegram.file_of(small).read_bytes()
    big = channel.video(file={"size": 21 * 2**20})
    file_id = big["channel_post"]["video"]["file_id"]
    assert bot("getFile", file_id=file_id) == "Bad Request: file is too big"
    telegram.local = True
    assert bot("getFile", file_id=file_id)["file_path"] == str(telegram.file_of(big))


def test_telegram_checks_what_the_bot_sends(channel, bot):
    to = {"chat_id": channel.id, "parse_mode": "HTML"}
    assert 'can\'t parse entities: Unsupported start tag "br"' in bot(
        "sendMessage", text="<br>", **to
    )
    assert "message is too long" in bot("sendMessage", text="a" * 4097, **to)
    assert "DIMENSIONS" in bot("sendPhoto", {"photo": media.image(2100, 100)}, **to)
    picture = media.image()
    sent = bot("sendPhoto", {"photo": picture}, caption='<a href="https://a.example/">A</a>', **to)
    [message] = channel.received
    assert (message.photo, message.links) == (picture, ["https://a.example/"])
    to["message_id"] = sent["message_id"]
    assert bot("editMessageCaption", caption="New", **to)["caption"] == "New"
    assert "not modified" in bot("editMessageCaption", caption="New", **to)
    assert bot("deleteMessage", **to) is True
    channel.limit_rate(1, 600)
    assert "message_id" in bot("sendMessage", text="One", **to)
    assert "Too Many Requests" in bot("sendMessage", text="Two", **to)
    channel.set_bot("member")
    assert "need administrator rights" in bot("sendMessage", text="Three", **to)


def test_max_takes_an_upload_and_gives_the_message_back():
    with Max(tls=True) as api:
        chat, picture = api.add_chat(), media.image()
        chat.limit_rate(None)
        with pytest.raises(httpx.ConnectError):
            httpx.get(api.url)
        trust = ssl.create_default_context(cafile=api.ca_file)
        login = {"Authorization": api.token}
        with httpx.Client(base_url=api.url, headers=login, verify=trust) as client:
            slot = client.post("/uploads?type=image").json()["url"]
            image = {"type": "image", "payload": client.post(slot, files={"data": picture}).json()}
            body = {"text": "<b>A</b> &amp; B", "format": "html", "attachments": [image]}
            route = f"/messages?chat_id={chat.id}"
            api.not_ready = 1
            assert client.post(route, json=body).json()["code"] == "attachment.not.ready"
            sent = client.post(route, json=body).json()["message"]
            assert client.get(route).json() == {"messages": [sent]}
            assert sent["body"]["text"] == "A & B"
            own = f"/messages?message_id={sent['body']['mid']}"
            assert client.put(own, json={"text": "New"}).json()["success"]
            assert [(m.text, m.images) for m in chat.visible] == [("New", [picture])]
            assert [client.delete(own).json()["success"] for _ in range(2)] == [True, False]

import json
import os
import re
import ssl
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from tests.stand import media
from tests.stand.channel_pages import ChannelPages
from tests.stand.max import Max
from tests.stand.max_files import check
from tests.stand.proxy import FaultProxy
from tests.stand.uploads import Upload
from tests.stand.waiting import wait_until
from tests.stand.webserver import Refusal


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


def padded(data, size):
    return data.ljust(size, b"\0")


class MaxBot:
    def __init__(self, client, chat):
        self.client, self.chat = client, chat

    def put_file(self, kind, data, name="name.bin"):
        """The offer of an address, and the upload's reply."""
        offer = self.client.post(f"/uploads?type={kind}").json()
        return offer, self.client.post(offer["url"], files={"data": (name, data)})

    def upload(self, kind, data, name="name.bin"):
        offer, reply = self.put_file(kind, data, name)
        return {
            "type": kind,
            "payload": {"token": offer["token"]} if "token" in offer else reply.json(),
        }

    def send(self, *attachments, query="", **body):
        body["attachments"] = attachments
        return self.client.post(f"/messages?chat_id={self.chat.id}{query}", json=body)


@pytest.fixture
def max_bot(max_api, max_channel):
    max_api.rate_limit = None
    max_channel.limit_rate(None)
    login = {"Authorization": max_api.token}
    with httpx.Client(base_url=max_api.url, headers=login) as client:
        yield MaxBot(client, max_channel)


def keyboard(*rows, type="link"):
    button = {
        "type": type,
        "text": "Go",
        "url" if type == "link" else "payload": "https://a.example",
    }
    return {"type": "inline_keyboard", "payload": {"buttons": [[button] * n for n in rows]}}


@pytest.mark.quick
def test_max_answers_each_kind_of_upload_in_its_own_way(max_api, max_channel, max_bot):
    for kind, data in (("video", media.video()), ("audio", media.audio())):
        offer, reply = max_bot.put_file(kind, data)
        assert (set(offer), reply.text) == ({"url", "token"}, "<retval>1</retval>")
        assert max_bot.client.post(offer["url"], files={"data": data}).status_code == 404
    offer, reply = max_bot.put_file("file", data := media.document(), "отчёт.pdf")
    assert set(offer) == {"url"}
    file = {"type": "file", "payload": {"token": reply.json()["token"]}}
    max_api.not_ready = 1
    assert [max_bot.send(file).status_code for _ in range(3)] == [400, 200, 200]
    [got] = max_channel.received[1].attachments
    assert (got.kind, got.name, got.data, got.size) == ("file", "отчёт.pdf", data, len(data))
    assert max_bot.send(file | {"type": "video"}).status_code == 400
    early = {"token": max_bot.client.post("/uploads?type=video").json()["token"]}
    assert (
        max_bot.send({"type": "video", "payload": early}).json()["code"] == "attachment.not.ready"
    )


@pytest.mark.quick
def test_max_keeps_the_limits_of_each_kind_of_file(max_api, max_bot):
    def takes(*file):
        return max_bot.put_file(*file)[1].is_success

    def mp3(minutes):
        return b"\xff\xe3\x18\x00".ljust(72, b"\0") * int(minutes * 60 / 0.072)

    assert [takes("image", media.image(width, 8)) for width in (7680, 7681)] == [True, False]
    assert [takes("audio", mp3(minutes)) for minutes in (59.9, 60.1)] == [True, False]
    assert not takes("image", media.image(format="WEBP"))
    assert not takes("video", media.document())
    assert not takes("audio", media.document())
    assert not takes("file", b"")
    assert "extension is forbidden" in max_bot.put_file("file", b"MZ", "setup.EXE")[1].text
    assert takes("audio", media.voice())
    max_api.takes_opus = False
    assert not takes("audio", media.voice())


@pytest.mark.parametrize(
    ("kind", "make", "megabytes"),
    [
        ("image", media.image, 50),
        ("video", media.video, 250),
        ("audio", media.audio, 256),
        ("file", media.document, 4096),
    ],
)
def test_max_limits_the_size_of_each_kind(tmp_path, kind, make, megabytes):
    upload = Upload("name.bin", Upload.of(make(), tmp_path).path)
    os.truncate(upload.path, megabytes * 2**20)
    check(kind, upload, takes_opus=True)
    os.truncate(upload.path, megabytes * 2**20 + 1)
    with pytest.raises(Refusal):
        check(kind, upload, takes_opus=True)


@pytest.mark.quick
def test_max_combines_attachments_by_its_rules(max_bot):
    image, video = max_bot.upload("image", media.image()), max_bot.upload("video", media.video())
    audio, file = max_bot.upload("audio", media.audio()), max_bot.upload("file", b"Words")
    one = keyboard(1)
    good = [[image, video] * 6, [video] * 11 + [one], [file, one], [audio], [keyboard(*[3] * 30)]]
    good.append([keyboard(7, type="callback")])
    bad = [[image] * 12 + [one], [file, file], [file, image], [audio, one], [audio, video]]
    bad += [[one, one], [keyboard(4)], [keyboard(*[1] * 31)], [keyboard(8, type="callback")]]
    assert {max_bot.send(*given, text="A").status_code for given in good} == {200}
    assert {max_bot.send(*given, text="A").status_code for given in bad} == {400}


@pytest.mark.quick
def test_max_replies_and_edits_attachments(max_api, max_channel, max_bot):
    video, image = max_bot.upload("video", media.video()), max_bot.upload("image", media.image())
    mid = max_bot.send(video, image).json()["message"]["body"]["mid"]
    link = {"type": "reply", "mid": mid}
    reply = max_bot.send(text="A", link=link, query="&disable_link_preview=true").json()["message"]
    first, second = max_channel.received
    assert (first.reply_to, second.reply_to, reply["link"]["message"]["mid"]) == (None, mid, mid)
    assert (first.disable_link_preview, second.disable_link_preview) == (False, True)
    assert max_bot.send(text="A", link=link | {"mid": "mid.0"}).status_code == 400
    max_api.takes_replies = False
    assert max_bot.send(text="A", link=link).status_code == 400

    def kinds_after(**body):
        max_bot.client.put(f"/messages?message_id={mid}", json=body).raise_for_status()
        return [file.kind for file in first.attachments]

    read = max_bot.client.get(f"/messages/{mid}").json()["body"]["attachments"]
    again = [{"type": a["type"], "payload": {"token": a["payload"]["token"]}} for a in read]
    assert kinds_after(text="New") == ["video", "image"]
    assert kinds_after(attachments=again[::-1]) == ["image", "video"]
    assert kinds_after(attachments=[]) == []


@pytest.mark.quick
@pytest.mark.parametrize("kind", ["photo", "video", "animation", "audio", "voice", "document"])
def test_telegram_sends_a_file_again_by_its_own_id_and_kind(channel, acme, bot, kind):
    data = media.image() if kind == "photo" else media.video()
    method, to = f"send{kind}", {"chat_id": channel.id}
    file = bot(method, {kind: ("имя.bin", data)}, has_spoiler=True, **to)[kind]
    file_id = (file[-1] if kind == "photo" else file)["file_id"]
    bot(method, **{kind: file_id}, **to)
    assert [(m.kind, m.name, m.data) for m in channel.received] == [(kind, "имя.bin", data)] * 2
    assert channel.received[0].has_spoiler == (kind in ("photo", "video", "animation"))
    other = "video" if kind == "photo" else "photo"
    assert "can't use file of type" in bot(f"send{other}", **{other: file_id}, **to)
    foreign = acme.see_file(channel.telegram, file_id)
    assert "wrong file identifier" in bot(method, **{kind: foreign}, **to)


def test_telegram_limits_uploads_but_not_file_ids(telegram, channel, bot):
    to, video = {"chat_id": channel.id}, padded(media.video(), 50 * 2**20 + 1)
    photo = padded(media.image(), 10 * 2**20 + 1)
    assert "too big for a photo" in bot("sendPhoto", {"photo": photo}, **to)
    assert bot("sendVideo", {"video": video}, **to) == "Request Entity Too Large"
    big = channel.video(file={"size": 300 * 2**20})["channel_post"]["video"]
    assert bot("sendVideo", video=big["file_id"], **to)["video"]["file_size"] == 300 * 2**20
    telegram.local = True
    assert bot("sendVideo", {"video": video}, **to)["video"]["file_size"] == len(video)


def send_album(bot, chat, *kinds, broken=None, **params):
    files = {f"f{n}": b"?" if n == broken else media.image() for n in range(1, len(kinds) + 1)}
    items = [{"type": k, "media": f"attach://{f}"} for k, f in zip(kinds, files, strict=True)]
    return bot("sendMediaGroup", files, chat_id=chat.id, media=json.dumps(items), **params)


@pytest.mark.quick
def test_telegram_sends_albums_by_its_rules(channel, bot):
    assert "2-10" in send_album(bot, channel, "photo")
    assert "too many" in send_album(bot, channel, *["photo"] * 11)
    assert "audio can't be mixed" in send_album(bot, channel, "photo", "audio")
    assert "unsupported" in send_album(bot, channel, "animation", "animation")
    assert '#2 with the error message "IMAGE' in send_album(bot, channel, *["photo"] * 2, broken=2)
    assert channel.received == []
    channel.drop_from_album = {2}
    error = send_album(bot, channel, "photo", "photo", "video")
    assert error.endswith('#2 with the error message "Message was not sent"')
    assert [sent.kind for sent in channel.received] == ["photo", "video"]
    buttons = json.dumps({"inline_keyboard": [[{"text": "Go", "url": "https://a.example"}]]})
    one, two = send_album(bot, channel, "document", "document", reply_markup=buttons)
    assert one["media_group_id"] == two["media_group_id"] != channel.received[0].media_group_id
    assert "reply_markup" not in one


@pytest.mark.quick
def test_telegram_edits_media_within_an_albums_kind(channel, bot):
    def edit(message, kind):
        new = json.dumps({"type": kind, "media": "attach://new", "caption": "New"})
        to = {"chat_id": channel.id, "message_id": message["message_id"]}
        return bot("editMessageMedia", {"new": media.video()}, media=new, **to)

    part, _ = send_album(bot, channel, "photo", "photo")
    assert "can't change media type" in edit(part, "document")
    assert "can't be used in an album" in edit(part, "animation")
    assert edit(part, "video").keys() >= {"video", "caption", "media_group_id"}
    bare = bot("editMessageCaption", chat_id=channel.id, message_id=part["message_id"], caption="")
    assert "caption" not in bare
    assert "audio" in edit(bot("sendMessage", chat_id=channel.id, text="Words"), "audio")
    voice = bot("sendVoice", {"voice": media.voice()}, chat_id=channel.id)
    assert "media can't be edited" in edit(voice, "audio")


@pytest.mark.quick
def test_telegram_takes_replies_previews_and_block_markup(channel, bot):
    def reply(**target):
        return bot("sendMessage", chat_id=channel.id, text="A", reply_parameters=target)

    text = (
        "<blockquote expandable>a</blockquote>"
        '<pre><code class="language-c">b</code></pre><tg-spoiler>c</tg-spoiler>'
    )
    options = {"parse_mode": "HTML", "link_preview_options": {"is_disabled": True}}
    first = bot("sendMessage", chat_id=channel.id, text=text, **options)
    marks = [(entity["type"], entity.get("language")) for entity in first["entities"]]
    assert marks == [("expandable_blockquote", None), ("pre", "c"), ("spoiler", None)]
    assert first["link_preview_options"] == {"is_disabled": True}
    assert reply(message_id=1)["reply_to_message"] == first
    assert "to be replied not found" in reply(message_id=99)
    reply(message_id=99, allow_sending_without_reply=True)
    assert [sent.reply_to for sent in channel.received] == [None, 1, None]


@pytest.mark.quick
def test_a_bots_posts_reach_only_the_other_bots(telegram, channel, acme, bot):
    channel.add_bot(acme)
    post = channel.photo("By a person")
    send_album(bot, channel, "photo", "video")
    bot("editMessageCaption", chat_id=channel.id, message_id=2, caption="New")
    assert telegram.updates.pending == [post]
    _, photo, video, edit = acme.updates.pending
    assert photo["channel_post"]["media_group_id"] == video["channel_post"]["media_group_id"]
    assert edit["edited_channel_post"]["caption"] == "New"
    assert [acme.file_of(u).read_bytes() for u in (photo, video)] == [
        m.data for m in channel.received
    ]
    assert not telegram.stored(video["channel_post"]["video"]["file_id"])


def test_the_page_shows_every_kind_of_post(channel, bot, max_channel, max_bot):
    first = channel.post("<blockquote>a <b>b</b></blockquote><tg-spoiler>&lt;c</tg-spoiler>")
    channel.album("Album", [picture := media.image(), channel.attachment("video")])
    channel.document(reply_to_message=first["channel_post"])
    bot("sendPhoto", {"photo": media.image()}, chat_id=channel.id, has_spoiler=True)
    sent = max_bot.send(max_bot.upload("audio", song := media.audio())).json()["message"]
    max_bot.send(keyboard(2), text="Yes", link={"type": "reply", "mid": sent["body"]["mid"]})
    with ChannelPages({"Telegram": channel, "MAX": max_channel}) as pages:
        page = httpx.get(f"{pages.url}/channels").text
        files = [httpx.get(pages.url + url).content for url in re.findall(r"/files/\w+", page)]
    answer, audio, hidden, document, album, text = (
        *page.split("<article")[5:],
        *page.split("<article")[1:5],
    )
    assert "<blockquote>a <b>b</b></blockquote>" in text
    assert 'class="spoiler" tabindex="0"><span>&lt;c' in text
    assert re.search("<img.*<video.*Album", album)
    assert re.search('class="reply">a b.*report.pdf', document)
    assert re.search('class="spoiler".*<img', hidden)
    assert "<audio" in audio
    assert (answer.count('class="reply"'), answer.count('class="button"')) == (1, 2)
    assert {picture, song} < set(files)

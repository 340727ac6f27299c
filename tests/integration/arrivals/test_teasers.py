"""A teaser for one of the site's articles is not mirrored, and a post that cites one is."""

import pytest

from tests.helpers.announce import LONG_AGO, route_to, start_announcing
from tests.helpers.arrivals import skip_reasons
from tests.helpers.mirror import by_title, items
from tests.stand.exports import History, piece

pytestmark = pytest.mark.quick

TITLE = "Старый мост закроют на ремонт"
TEXT = (
    "С первого марта движение по мосту остановят на восемь месяцев. Подрядчик заменит опоры и "
    "покрытие. Автобусы пойдут в объезд по улице Ленина, а для пешеходов наведут понтон. "
)
OWN = "Сегодня совет обсуждал бюджет, школы и парки, и спор затянулся до позднего вечера. " * 5

TEASERS = [
    "{url}",
    f"<b>{TITLE}</b>\n\n{TEXT}\n\n{{url}}?utm_source=telegram&amp;utm_medium=social",
    f'<a href="{{url}}">{TITLE}</a>\n\n{OWN}',
    f"🔥 Важно!\n{TEXT}\n{{url}}#comments\n#город",
    "Как теперь добираться на правый берег? Собрали все объезды 👉 {url}",
    'Восемь месяцев без переправы.\n\n<a href="{url}">Читать далее</a>',
    'Что будет с автобусами, <a href="{url}">читайте на сайте</a> прямо сейчас.',
    'Подробности — <a href="{url}">в нашем материале</a>.',
    'Вышла <a href="{url}">новая статья</a> про переправу, загляните',
    'Переправы не будет до зимы<a href="{url}">\u200b</a>',
    "New on the blog: why the bridge is closing, and how to get around it\n{url}",
    'We just published <a href="{url}">a guide to the detours</a>. Enjoy!',
    'Eight months without a bridge. <a href="{url}">Full story →</a>',
    "I wrote a new post about the bridge, and what it will cost: {url}",
    "{url}\nEverything you need to know before March",
]
CITATIONS = [
    'Как мы <a href="{url}">писали</a>, мост закрыт. Сегодня на объезде пробка в три километра.',
    "Понтон открыли на неделю позже срока. Ранее мы рассказывали о ремонте: {url}",
    "Подрядчик сорвал сроки, мэрия подала в суд.\n\nПредыстория:\n{url}",
    'Из-за <a href="{url}">ремонта моста</a> марафон переносят в парк.',
    'Марафон переносят в парк из-за <a href="{url}">ремонта моста</a>.',
    f"{OWN}\n\nПодробнее о мосте: {{url}}",
    'The ferry starts on Monday, since <a href="{url}">the bridge</a> is shut. Tickets cost $2.',
    "The contractor has gone bankrupt, the mayor said today.\nSource: {url}",
    f'In <a href="{{url}}">{TITLE}</a> we promised eight months. It will be twelve, alas.',
    'После <a href="{url}">закрытия моста</a> из графика вышли все автобусы.',
    "Итоги недели\nМост: {url}\nШколы: {other}",
    "Мы переехали! Заходите: {home}",
    "Сегодня без новостей, все рубрики тут: {home}/category/news/",
    "Такой страницы у нас нет: {home}/?p=99999",
    "Коллеги пишут о мосте: https://example.org/?p={id}",
]


@pytest.fixture
def article(wordpress):
    return wordpress.create_post(TITLE, f"<p>{TEXT * 3}</p>")


def test_the_rule_on_russian_and_english_posts(article, relay, channel, wordpress):
    other = wordpress.create_post("Школы", "<p>Их стало больше.</p>")
    names = {"url": article.link, "other": other.link, "home": wordpress.url, "id": article.id}
    texts = [*TEASERS, *CITATIONS]
    htmls = (
        text.format(**names).replace(f"{article.id}?utm", f"{article.id}&amp;utm") for text in texts
    )

    relay.submit([channel.post(html, queue=False) for html in htmls])

    skipped = [texts[int(item["id"][1:]) - 1] for item in items(relay, "skipped")]
    assert set(skipped) == set(TEASERS)


def test_a_link_in_a_button_a_preview_or_an_albums_caption(article, relay, channel):
    button = {"inline_keyboard": [[{"text": "Открыть", "url": article.link}]]}
    channel.photo("Восемь месяцев без переправы", reply_markup=button)
    channel.post("Восемь месяцев без переправы", link_preview_options={"url": article.link})
    channel.album(f"Так мост выглядит сегодня: {article.link}", 3, caption_at=1)
    relay.start()

    assert relay.settle()["publications"] == {"skipped": 3}
    assert all(TITLE in reason and "retry" in reason for reason in skip_reasons(relay))


def test_a_footer_that_links_to_an_old_article_makes_no_teaser(relay, channel, wordpress):
    about = wordpress.create_post("Как нас поддержать", "Спасибо.", date_gmt=LONG_AGO)
    html = f'Завтра в городе отключат воду до вечера.\n\n<a href="{about.link}">Донат</a>'
    relay.submit(channel.post(html, queue=False))

    assert len(wordpress.posts("publish")) == 2


def test_a_post_without_a_link_to_the_site_costs_no_request(relay, channel, proxy):
    relay.submit(channel.post("Read it: https://example.org/an-article/", queue=False))

    assert [exchange.method for exchange in proxy.log] == ["POST", "POST"]


def test_an_edit_unpublishes_no_post_and_may_publish_a_teaser(article, relay, channel, wordpress):
    post, teaser = (channel.post(text, queue=False) for text in ("A post", article.link))
    relay.submit([post, teaser])
    relay.submit(channel.edit(post, f"Read it: {article.link}", queue=False))
    relay.submit(channel.edit(teaser, "No link now", queue=False))

    assert len(wordpress.posts("publish")) == 3


def test_retry_outlasts_an_outage(article, relay, channel, wordpress, proxy):
    relay.submit(channel.post(article.link, queue=False))
    proxy.down()
    relay.command("retry", "p1", code=1)
    proxy.up()
    relay.start()

    assert relay.settle()["publications"] == {"mapped": 1}


@pytest.mark.parametrize(
    "route",
    [
        {"description_length": 3000, "utm": {"source": "tg"}},
        {"button_text": "Читать"},
        {"template": f"{OWN}\n{{{{ title }}}}, {{{{ date }}}}\n{{{{ url }}}}\n{OWN}"},
        {"template": '{{ author }} <a href="{{ url }}">пишет</a>: {{ description }}'},
        {"template": '<b><a href="{{ url }}">{{ title }}</a></b>\n\n{{ description }}'},
    ],
)
def test_with_the_database_lost_an_import_publishes_no_announcement(
    route, relay, channel, wordpress, tmp_path
):
    start_announcing(relay, route_to(channel, **route), mirror=relay.settings["mirror"])
    cover = {"featured_media": wordpress.upload().id} if "button_text" in route else {}
    wordpress.create_post(TITLE, f"<p>{TEXT * 15}</p>", **cover)
    (sent,) = channel.wait_for_messages()
    relay.stop()
    relay.lose_database()
    history = History(channel.id)
    rows = (sent.reply_markup or {}).get("inline_keyboard", ())
    buttons = [[{"type": "url", "text": b["text"], "data": b["url"]} for b in row] for row in rows]
    author = history.photo if sent.photo else history.post
    author(as_pieces(sent), inline_bot_buttons=buttons, date=int(sent.date))
    history.post("The author's own")

    relay.command("import", history.write(tmp_path))

    assert by_title(wordpress).keys() == {TITLE, "The author's own"}
    assert len(skip_reasons(relay)) == 1


def as_pieces(sent):
    """An export keeps only the outermost entity. These texts have no character beyond UTF-16."""
    pieces, at = [], 0
    for entity in sorted(sent.entities, key=lambda e: (e["offset"], -e["length"], e["type"])):
        start, end = entity["offset"], entity["offset"] + entity["length"]
        if start >= at:
            kind = "link" if entity["type"] == "url" else entity["type"]
            href = {"href": entity["url"]} if "url" in entity else {}
            pieces += [sent.text[at:start], piece(kind, sent.text[start:end], **href)]
            at = end
    return [*pieces, sent.text[at:]]

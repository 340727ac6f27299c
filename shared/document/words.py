"""The few words that we add to a page.

They are not in the gettext catalogue: a better wording there must not change anyone's posts.
"""

from datetime import datetime

from shared.core.catalogue import Language

_WORDS = {
    "album": ("Album", "Альбом"),
    "animation": ("Animation", "Анимация"),
    "answer": ("Answer", "Ответ"),
    "audio": ("Audio", "Аудио"),
    "contact": ("Contact", "Контакт"),
    "document": ("File", "Файл"),
    "download": ("Download", "Скачать"),
    "earlier_post": ("an earlier post", "предыдущий пост"),
    "final_results": ("Final results", "Итоги"),
    "forwarded": ("Forwarded", "Переслано"),
    "forwarded_from": ("Forwarded from", "Переслано из"),
    "in_reply_to": ("In reply to", "В ответ на"),
    "link": ("Link", "Ссылка"),
    "listen": ("Listen in Telegram", "Слушать в Telegram"),
    "location": ("Location", "Место"),
    "map": ("Open the map", "Открыть карту"),
    "more": ("Details", "Подробнее"),
    "new_photo": ("The channel has a new photo", "У канала новое фото"),
    "new_title": ("The channel has a new name:", "У канала новое название:"),
    "open": ("Open in Telegram", "Открыть в Telegram"),
    "original": ("View this post in Telegram", "Этот пост в Telegram"),
    "paid_media": ("Paid media", "Платные материалы"),
    "photo": ("Photo", "Фото"),
    "pinned": ("Pinned", "Закреплён"),
    "poll": ("Poll", "Опрос"),
    "post": ("Post", "Пост"),
    "post_by": ("a post by", "пост"),
    "quote": ("Show the quote", "Показать цитату"),
    "service": ("Service message", "Служебное сообщение"),
    "spoiler": ("Show the spoiler", "Показать спойлер"),
    "sticker": ("Sticker", "Стикер"),
    "video": ("Video", "Видео"),
    "voice": ("Voice message", "Голосовое сообщение"),
    "vote": ("Vote in Telegram", "Голосовать в Telegram"),
    "votes": ("Votes", "Голосов"),
    "watch": ("Watch in Telegram", "Смотреть в Telegram"),
    "watch_on": ("Watch on", "Смотреть на"),
}
_MONTHS = (
    "January February March April May June July August September October November December",
    "января февраля марта апреля мая июня июля августа сентября октября ноября декабря",
)
_COLUMN = {"en": 0, "ru": 1}


def word(name: str, language: Language) -> str:
    return _WORDS[name][_COLUMN[language]]


def spell_date(date: datetime, language: Language) -> str:
    return f"{date.day} {_MONTHS[_COLUMN[language]].split()[date.month - 1]} {date.year}"


def spell_duration(seconds: int) -> str:
    minutes, seconds = divmod(seconds, 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours}:{minutes:02}:{seconds:02}" if hours else f"{minutes}:{seconds:02}"

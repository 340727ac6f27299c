"""`init` chooses the cover setting with which the theme shows a first photo once."""

from selectolax.lexbor import LexborHTMLParser

from shared.wordpress.settings import SiteSettings
from tests.helpers.mirror import by_title
from tests.stand.waiting import wait_until
from worker.setup.theme import choose_cover

NO_COVERS = "add_filter('render_block_core/post-featured-image', '__return_empty_string');"


def test_an_albums_first_photo_is_shown_once_in_any_theme(relay, channel, wordpress):
    site = SiteSettings(**wordpress.settings("author"))

    def photos_on_the_page(title):
        relay.configure_mirror(cover=choose_cover(site)[0])
        relay.submit(channel.album(title, items=3, queue=False))
        wait_until(lambda: relay.command("flush") and title in by_title(wordpress))
        post = by_title(wordpress)[title]
        assert post.featured_media
        images = LexborHTMLParser(wordpress.page(post).text).css("main img[src*=uploads]")
        return len(images), len({image.attributes["src"] for image in images})

    assert choose_cover(site)[0] == "once"
    assert photos_on_the_page("By the template") == (3, 3)
    assert choose_cover(site)[0] == "once"

    wordpress.add_plugin(NO_COVERS)
    assert photos_on_the_page("By a page") == (3, 3)
    assert choose_cover(site)[0] == "both"


def test_a_site_that_does_not_tell_gets_its_photos_in_the_body(wordpress):
    wordpress.add_plugin(
        "add_filter('rest_endpoints', fn ($all) => array_diff_key($all, ['/wp/v2/themes' => 1]));"
    )
    cover, said = choose_cover(SiteSettings(**wordpress.settings()))
    assert cover == "body"
    assert "in the body only" in said.text

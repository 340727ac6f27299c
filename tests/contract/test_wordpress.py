"""What the product relies on in WordPress, asked of the real one and of the stand-in alike."""

import httpx
import pytest

from tests.stand import media

PAST = "2020-01-02T03:04:05"


class Api:
    def __init__(self, wordpress, client):
        self.site, self._client = wordpress, client

    def send(self, method, route, user="editor", *, query=None, **request):
        auth = self.site.accounts[user].auth if isinstance(user, str) else user
        params = {"rest_route": route if route.startswith("/") else f"/wp/v2/{route}"}
        url = f"{self.site.url}/index.php"
        return self._client.request(
            method, url, params=params | (query or {}), auth=auth, **request
        )

    def get(self, route, user="editor", **query):
        return self.send("GET", route, user, query=query)

    def ids(self, route, user="editor", **query):
        return [found["id"] for found in self.get(route, user, **query).json()]

    def post(self, route, user="editor", **fields):
        return self.send("POST", route, user, json=fields)

    def create(self, user="editor", **fields):
        return self.post("posts", user, **{"title": "A title"} | fields).json()

    def delete(self, route, user="editor", **query):
        override = {"X-HTTP-Method-Override": "DELETE"}
        return self.send("POST", route, user, query=query, headers=override)

    def upload(self, name="picture.jpg", user="editor", content=None, **query):
        headers = {
            "Content-Type": "image/jpeg",
            "Content-Disposition": f'attachment; filename="{name}"',
        }
        content = content or media.image()
        return self.send("POST", "media", user, query=query, headers=headers, content=content)


@pytest.fixture(params=["real", pytest.param("stand-in", marks=pytest.mark.quick)])
def api(wordpress):
    with httpx.Client(trust_env=False, timeout=60) as client:
        yield Api(wordpress, client)


def refusal(reply):
    return reply.status_code, reply.json()["code"]


def test_a_wrong_login_is_a_visitors(api):
    for user in (None, ("editor", "wrong")):
        assert refusal(api.post("posts", user, title="x")) == (401, "rest_cannot_create")
        assert refusal(api.get("users/me", user)) == (401, "rest_not_logged_in")
        assert refusal(api.get("posts", user, context="edit")) == (401, "rest_forbidden_context")
        drafts = api.get("posts", user, status="any")
        assert refusal(drafts) == (400, "rest_invalid_param")
        assert "rest_forbidden_status" in drafts.text
    assert refusal(api.get("nothing")) == (404, "rest_no_route")


def test_roles(api):
    theirs = api.create()["id"]
    own = api.create("author", status="publish")["id"]

    assert refusal(api.post(f"posts/{theirs}", "author", title="x")) == (403, "rest_cannot_edit")
    assert refusal(api.delete(f"posts/{theirs}", "author")) == (403, "rest_cannot_delete")
    assert refusal(api.upload(user="author", post=theirs)) == (403, "rest_cannot_edit")
    assert api.ids("posts", "author", status="any,trash") == [own]
    assert api.create("author", author=1)["code"] == "rest_cannot_edit_others"
    assert api.create("contributor", status="publish")["code"] == "rest_cannot_publish"
    assert refusal(api.upload(user="contributor")) == (403, "rest_cannot_create")


def test_a_draft_reserves_its_slug_and_the_trash_frees_it(api):
    first, second = (api.create(slug="a-1f", status="draft") for _ in range(2))
    assert (first["status"], first["slug"], second["slug"]) == ("draft", "a-1f", "a-1f-2")
    assert api.ids("posts", slug="a-1f") == []

    assert api.delete(f"posts/{first['id']}").json()["slug"] == "a-1f__trashed"
    assert refusal(api.delete(f"posts/{first['id']}")) == (410, "rest_already_trashed")
    slugs = "a-1f,a-1f-2,a-1f__trashed"
    assert api.ids("posts", slug=slugs, status="any") == [second["id"]]
    assert set(api.ids("posts", slug=slugs, status="any,trash")) == {first["id"], second["id"]}

    assert api.post(f"posts/{first['id']}", title="New").json()["status"] == "trash"
    revived = api.post(f"posts/{first['id']}", status="publish").json()
    assert (revived["status"], revived["slug"]) == ("publish", "a-1f")

    api.delete(f"posts/{first['id']}", force="true")
    for reply in (api.get(f"posts/{first['id']}"), api.post(f"posts/{first['id']}", title="x")):
        assert refusal(reply) == (404, "rest_post_invalid_id")


def test_dates_and_revisions(api):
    draft = api.create(date_gmt=PAST, content="One")
    route = f"posts/{draft['id']}"
    assert draft["date_gmt"] == draft["modified_gmt"] == PAST
    assert api.get(f"{route}/revisions").json() == []

    published = api.post(route, status="publish").json()
    api.post(route, content="Two")

    assert published["date_gmt"] == PAST < published["modified_gmt"]
    revisions = api.get(f"{route}/revisions", context="edit").json()
    assert [revision["content"]["raw"] for revision in revisions] == ["Two", "One"]
    assert api.create(status="publish", date_gmt="2099-01-01T00:00:00")["status"] == "future"
    assert api.ids("posts", after="2020-01-02T03:04:04Z", before="2020-01-02T03:04:06Z")
    assert api.ids("posts", after=f"{PAST}Z") == []
    assert api.ids("posts", modified_after=f"{PAST}Z") == [draft["id"]]


def test_what_a_write_refuses_and_what_it_drops_in_silence(api):
    assert refusal(api.post("posts", title="", content="")) == (400, "empty_content")
    post = api.create(tags=[999_999], featured_media=999_999)
    assert (post["tags"], post["featured_media"], post["categories"]) == ([], 0, [1])
    assert "tags" not in api.post("pages", title="A page", tags=[]).json()


def test_lists_are_paged_ordered_and_narrowed(api):
    dates = ("2020-01-03T00:00:00", "2020-01-01T00:00:00", "2020-01-02T00:00:00")
    one, two, three = (api.create(status="publish", date_gmt=date)["id"] for date in dates)
    api.create(status="private", content="A needle")

    assert api.ids("posts", None) == [one, three, two]
    assert api.ids("posts", None, orderby="id", order="asc", offset=1) == [two, three]
    assert api.ids("posts", None, include=f"{one},{two}", per_page=1) == [one]
    assert len(api.ids("posts", status="any", search="needle")) == 1
    page = api.get("posts", None, per_page=2, _fields="id,title.rendered,content.protected")
    assert page.headers["X-WP-Total"] == "3" and page.headers["Date"]
    texts = {"title": {"rendered": "A title"}, "content": {"protected": False}}
    assert page.json()[0] == {"id": one, **texts}
    assert api.ids("posts", offset=50) == []
    assert refusal(api.get("posts", per_page=101)) == (400, "rest_invalid_param")


def test_what_a_visitor_sees(api):
    words = " ".join(f"w{number}" for number in range(60))
    public = api.create(status="publish", content=words)
    locked = api.create(status="publish", content="Secret", password="x")
    draft = api.create(content="Secret")

    excerpt = api.get(f"posts/{public['id']}", None).json()["excerpt"]
    assert excerpt["rendered"] == f"<p>{words.partition(' w55')[0]} [&hellip;]</p>\n"
    assert "raw" not in excerpt
    assert public["content"]["rendered"] == f"<p>{words}</p>\n"
    assert [category["count"] for category in api.get("categories", None).json()] == [2]
    assert words in api.site.page(public["link"]).text
    shown = api.get(f"posts/{locked['id']}", None).json()
    assert shown["content"] == shown["excerpt"] == {"rendered": "", "protected": True}
    assert "Secret" not in api.site.page(locked["link"]).text
    assert refusal(api.get(f"posts/{draft['id']}", None)) == (401, "rest_forbidden")
    assert api.site.page(draft["link"]).status_code == 404
    assert {seen.id for seen in api.site.ever_public()} == {public["id"], locked["id"]}


def test_media(api):
    draft, picture = api.create(), media.image()
    hidden = api.upload(content=picture, slug="a-file", post=draft["id"], alt_text="Alt").json()
    loose = api.upload(slug="a-file").json()

    assert (hidden["post"], hidden["alt_text"], loose["post"]) == (draft["id"], "Alt", None)
    assert (loose["slug"], loose["source_url"][-14:]) == ("a-file-2", "/picture-1.jpg")
    assert api.ids("media", None) == [loose["id"]]
    assert api.ids("media", slug="a-file") == api.ids("media", parent=draft["id"]) == [hidden["id"]]
    assert api.site.page(hidden["source_url"]).content == picture
    assert refusal(api.upload("sticker.tgs")) == (500, "rest_upload_sideload_error")
    assert api.post(f"media/{loose['id']}", post=draft["id"]).json()["post"] == draft["id"]

    api.post(f"posts/{draft['id']}", featured_media=hidden["id"])
    assert refusal(api.delete(f"media/{hidden['id']}")) == (501, "rest_trash_not_supported")
    api.delete(f"media/{hidden['id']}", force="true")
    assert api.get(f"posts/{draft['id']}").json()["featured_media"] == 0
    api.delete(f"posts/{draft['id']}", force="true")
    assert api.get(f"media/{loose['id']}").json()["post"] is None


def test_tags(api):
    news = api.post("tags", name="News & more").json()
    again = api.post("tags", name="news & MORE")
    upper, lower = (api.post("tags", name=name).json() for name in ("Новости", "новости"))

    assert (news["name"], news["slug"]) == ("News &amp; more", "news-more")
    assert (refusal(again), again.json()["data"]["term_id"]) == ((400, "term_exists"), news["id"])
    assert lower["slug"] == f"{upper['slug']}-2"
    assert api.ids("tags", slug="НОВОСТИ") == [upper["id"]]
    assert api.ids("tags", search="news") == [news["id"]]
    assert news["link"].endswith("/?tag=news-more")


def test_a_batch_answers_each_write_by_itself(api):
    def batch(*writes):
        requests = [{"path": f"/wp/v2/{path}", "body": body} for path, body in writes]
        return api.post("/batch/v1", requests=requests)

    reply = batch(("posts?_fields=id,slug", {"title": "x", "slug": "x"}), ("posts/999999", {}))

    created, missing = reply.json()["responses"]
    assert (reply.status_code, created["status"], missing["status"]) == (207, 201, 404)
    assert created["body"] == {"id": api.site.posts()[0].id, "slug": "x"}
    assert batch(("media", {})).json()["responses"][0]["body"]["code"] == "rest_batch_not_allowed"
    assert refusal(batch(*[("posts", {"title": "x"})] * 26)) == (400, "rest_invalid_param")


def test_a_restored_site_gives_out_the_lost_ids_again(api):
    wordpress = api.site
    kept = wordpress.create_post("Kept")
    dump = wordpress.dump()
    lost = wordpress.create_post("Lost")

    wordpress.restore(dump)

    assert wordpress.create_post("New").id == lost.id
    assert {post.title for post in wordpress.posts()} == {kept.title, "New"}


def test_the_index_and_a_drafts_link_show_where_the_site_is(api):
    home = f"{api.site.url}/moved"
    api.site.set_home(home)

    draft = api.create()

    index = api.get("/", _fields="home,url").json()
    assert index["home"] == index["url"] == home
    assert draft["link"] == f"{home}/?p={draft['id']}"

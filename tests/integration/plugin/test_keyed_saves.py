"""Keyed writes in the real WordPress: at once, hanging, dying, and as other plugins see them."""

import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import pytest

from tests.bench.common import BareClient
from tests.helpers.keyed import KEY, Keyed
from tests.helpers.plugin_switch import PluginSwitch
from tests.stand import media
from tests.stand.waiting import wait_until

# A create's hooks in their order. The first comes for its auto-draft.
BEFORE_THE_SAVE = ["save_post", "rest_pre_insert_post", "set_object_terms", "pre_post_update"]
AFTER_THE_SAVE = ["post_updated", "rest_after_insert_post"]


@pytest.fixture
def keyed(wordpress, make_relay):
    PluginSwitch(wordpress, make_relay({}))
    return Keyed(wordpress)


@pytest.fixture
def once_at(wordpress):
    """Runs PHP in the first request that comes to a hook, and gives the file that says so."""

    def install(hook, code, condition="true"):
        reached = wordpress.folder / f"wp-content/uploads-{os.urandom(4).hex()}"
        wordpress.add_plugin(f"""add_filter('{hook}', function ($value) {{
            if ({condition} && @mkdir($flag = '{reached}')) {{ {code} }}
            return $value;
        }});""")
        return reached

    return install


@pytest.fixture
def hanging(once_at):
    @contextmanager
    def hang(hook, write, condition="true"):
        reached = once_at(hook, 'while (!file_exists("$flag/go")) { usleep(10000); }', condition)
        with ThreadPoolExecutor(1) as pool:
            answer = pool.submit(write)
            wait_until(reached.exists)
            try:
                yield answer
            finally:
                (reached / "go").touch()

    return hang


def test_creates_at_once_make_one_post(keyed, wordpress):
    with ThreadPoolExecutor(6) as pool:
        for number in range(4):
            made = {"key": f"{number:032}", "slug": f"slug-{number}"}
            list(
                pool.map(
                    lambda version, made=made: keyed.create(version, **made), [1, 2, 2, 3, 3, 4]
                )
            )

    assert [post.status for post in wordpress.posts()] == ["publish"] * 4
    assert len(wordpress.ever_public()) == 4


@pytest.mark.parametrize(
    "statement",
    [f"^SELECT . FROM .*{KEY}", "^SELECT ID, post_name", "^INSERT INTO .wp_posts", "SET post_id"],
    ids=["reading its key", "reading the slug", "inserting", "binding"],
)
def test_an_overtaken_create_spares_the_one_that_is_under_way(keyed, wordpress, hanging, statement):
    keyed.seal(1)
    is_at_statement = f"preg_match('/{statement}/', $value)"

    with ExitStack() as older_hangs:
        older = older_hangs.enter_context(
            hanging("query", lambda: keyed.create(2, title="Old"), is_at_statement)
        )
        with hanging("pre_post_update", lambda: keyed.create(3, title="New")):
            older_hangs.close()

    assert older.result().service_code == "pressrelay_overtaken"
    (post,) = wordpress.posts()
    assert (post.status, post.title, post.slug) == ("publish", "New", "a-slug")


@pytest.mark.parametrize("hook", BEFORE_THE_SAVE + AFTER_THE_SAVE)
@pytest.mark.parametrize("fate", ["dies", pytest.param("hangs", marks=pytest.mark.slow)])
def test_a_create_that_stops_halfway_leaves_one_whole_post(
    keyed, wordpress, once_at, hanging, hook, fate
):
    old, new = (wordpress.create_tag(name).id for name in ("old", "new"))

    def go_on():
        assert all(post.tags == ["old"] for post in wordpress.posts("publish"))
        if made := keyed.seal(2)["post"]:
            keyed.update(3, keyed.read(made["id"]), title="New", tags=[new])
        else:
            keyed.create(3, title="New", tags=[new])
        assert bool(made) == (hook in AFTER_THE_SAVE)

    if fate == "dies":
        once_at(hook, "exit;")
        assert keyed.create(1, tags=[old]).maybe_done
        go_on()
    else:
        with hanging(hook, lambda: keyed.create(1, tags=[old])):
            go_on()

    (post,) = wordpress.posts()
    assert (post.status, post.title, post.tags, post.slug) == ("publish", "New", ["new"], "a-slug")
    assert [seen.id for seen in wordpress.ever_public()] == [post.id]


@pytest.mark.parametrize("deed", ["trash", "delete", "edit"])
def test_a_hanging_update_spares_what_a_person_does_meanwhile(keyed, wordpress, hanging, deed):
    made = keyed.create(1, status="draft")

    with hanging("pre_post_update", lambda: keyed.update(2, made, status="publish")) as answer:
        if deed == "edit":
            wordpress.update_post(made["id"], content="Theirs")
        else:
            getattr(wordpress, f"{deed}_post")(made["id"])
        theirs = wordpress.posts()

    assert answer.result().service_code == "pressrelay_overtaken"
    assert (wordpress.posts(), wordpress.ever_public()) == (theirs, [])


def test_a_hanging_create_gives_way_to_a_draft_that_was_made_without_the_plugin(
    keyed, wordpress, hanging
):
    with hanging("pre_post_update", lambda: keyed.create(1)):
        draft = wordpress.create_post("A title", slug="a-slug", status="draft")

    assert wordpress.posts() == [draft]


def test_other_plugins_see_one_usual_save_of_a_whole_post(keyed, wordpress):
    tag, cover = wordpress.create_tag("sea"), wordpress.upload(media.image())
    wordpress.add_plugin("""
        add_filter('wp_insert_post_data', fn($d) => ['post_excerpt' => 'Filtered'] + $d);
        add_action('publish_post', fn($id) => add_post_meta(
            $id, 'seen', [has_tag('sea', $id), has_post_thumbnail($id), get_current_user_id()]));
    """)
    body = "<script>alert(1)</script><p>It's a \\ and 100% ✨</p>"

    made = Keyed(wordpress, "author").create(
        1, content=body, tags=[tag.id], featured_media=cover.id
    )

    post = wordpress.post(made["id"])
    assert (post.excerpt, post.content) == ("Filtered", "alert(1)<p>It's a \\ and 100% ✨</p>")
    assert wordpress.php("return get_post_meta($id, 'seen');", id=post.id) == [[True, True, 3]]
    assert wordpress.php("return get_term($id)->count;", id=tag.id) == 1
    assert "pressrelay" not in str(wordpress.rest("GET", f"/wp/v2/posts/{post.id}"))
    assert wordpress.php_log == ""


def test_a_lone_create_shows_its_tags_addresses(keyed, wordpress):
    tag = wordpress.create_tag("sea")
    body = {"title": "A title", "tags": [tag.id]}

    made = keyed.send(version=1, path="/wp/v2/posts", body=body, shows_terms=True)

    assert made["_embedded"]["wp:term"][1][0]["link"].endswith("?tag=sea")


def test_neither_a_clone_nor_the_heir_to_an_id_has_the_key(keyed, wordpress):
    made, clone = keyed.create(1), wordpress.create_post("A clone")
    wordpress.php("add_post_meta($id, '_pressrelay_key', $key);", id=clone.id, key=KEY)
    wordpress.delete_post(made["id"])
    wordpress.php("wp_insert_post(['import_id' => $id, 'post_title' => 'Heir']);", id=made["id"])

    assert [keyed.read(n)["pressrelay_keys"]["keys"] for n in (clone.id, made["id"])] == [[], []]
    assert keyed.create(2)["id"] > clone.id


def test_an_activation_and_a_lost_table_each_end_the_writes_on_their_way(keyed, wordpress):
    for code in (
        "do_action('pressrelay_activated');",
        "$wpdb->query('DROP TABLE wp_pressrelay_keys');",
    ):
        before = Keyed(wordpress)
        wordpress.php(code)
        assert before.create(1).service_code == "pressrelay_other_epoch"


def test_a_file_is_in_use_where_no_account_can_see(keyed, wordpress):
    # WordPress's own settings hold small numbers, each of which may be a file's id.
    high = wordpress.create_post("Low").id + 70_000
    wordpress.php("wp_insert_post(['import_id' => $id, 'post_title' => 'High']);", id=high)
    for number, use in enumerate(
        [
            "update_option('widget_media_image', [2 => ['attachment_id' => $id]]);",
            "update_option('hero', json_encode(['src' => $url]));",
            'update_post_meta($post, "_gallery", "3,$id,4");',
            "update_term_meta(1, 'image', $id);",
            "update_user_meta(1, 'avatar', $id);",
            "$wpdb->query('RENAME TABLE wp_termmeta TO away');",
        ]
    ):
        file = wordpress.upload(media.image(), f"spare-f0{number}.jpg")
        assert not keyed.is_in_use(file.id)
        try:
            wordpress.php(use, id=file.id, url=file.url, post=high)
            assert keyed.is_in_use(file.id), use
        finally:
            wordpress.php("$wpdb->query('RENAME TABLE IF EXISTS away TO wp_termmeta');")


def test_a_create_counts_its_terms_and_makes_few_statements(keyed, wordpress):
    tag = wordpress.create_tag("sea")
    keyed.create(1, tags=[tag.id])
    counts = "SELECT count FROM wp_term_taxonomy WHERE taxonomy IN ('category', 'post_tag')"
    assert wordpress.sql(counts).split() == ["1", "1"]

    def statements(write):
        asked = "SHOW GLOBAL STATUS LIKE 'Questions'"
        before = int(wordpress.sql(asked).split()[1])
        write()
        return int(wordpress.sql(asked).split()[1]) - before

    bare = statements(lambda: BareClient(wordpress).create(1))
    # On WordPress 6.5 a bare create reads no term meta, so the gap is widest there.
    assert statements(lambda: keyed.create(1, key="f" * 32, slug="another")) - bare <= 14


@pytest.mark.parametrize("announces", [False, True])
def test_only_a_relay_that_announces_is_told_of_its_own_post(keyed, wordpress, announces):
    if announces:
        route = {"channel": "telegram:1", "key": "a", "names": ["a"], "post_types": ["post"]}
        wordpress.php("update_option('pressrelay_routes', [$route]);", route=route)

    made = keyed.create(1)

    queued = wordpress.sql("SELECT post_id FROM wp_pressrelay_queue WHERE kind = 'post'").split()
    assert queued == [str(made["id"])] * announces

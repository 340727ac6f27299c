"""The files that `submit` reads."""

import json

import pytest

from shared.core.errors import BadInputError
from worker.ingest.update_files import MOST_BAD_LINES, MOST_FILE_BYTES, entries, read_text

UPDATES = [{"update_id": 1, "message": {"text": "Привет\u2028мир"}}, {"message_id": 2}]
ONE, TWO = (json.dumps(update, ensure_ascii=False) for update in UPDATES)


@pytest.fixture
def read(tmp_path):
    """Gives each update, or the text of the complaint that stands in its place."""

    def read(content):
        path = tmp_path / "updates"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return [
            found if isinstance(found, dict) else f"{place}: {found}"
            for place, found in entries(read_text(path))
        ]

    return read


FORMS = {
    "lines": f"{ONE}\n{TWO}\n",
    "windows": f"\ufeff{ONE}\r\n\r\n{TWO}",
    "joined files": f"\ufeff{ONE}\n\ufeff{TWO}\n",
    "array": json.dumps(UPDATES, indent=2),
    "flat array": json.dumps(UPDATES, indent=0),
    "objects in a row": "".join(json.dumps(update, indent=2) for update in UPDATES),
    "getUpdates": json.dumps({"ok": True, "result": UPDATES}),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_updates(read, form):
    assert read(FORMS[form]) == UPDATES


@pytest.mark.parametrize("indent", [b"", b"  "])
@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b'{"update_id": ', "not valid JSON"),
        (b'{"text": "cut', "not valid JSON"),
        (b"a note", "not valid JSON"),
        (b"12", "not a JSON object"),
        ('{"text": "Привет"}'.encode("cp1251"), "not UTF-8 text"),
        (b"[" * 100_000, "nested too deeply"),
    ],
    ids=range(6),
)
def test_a_bad_line_is_named_and_costs_no_other(read, line, cause, indent):
    lines = [ONE.encode(), line, TWO.encode(), ONE.encode()]

    first, complaint, *rest = read(b"\n".join(indent + line for line in lines))

    assert complaint.startswith(f"line 2: {cause}")
    assert [first, *rest] == [*UPDATES, UPDATES[0]]


def test_a_fault_inside_a_long_value_is_named_by_its_own_line(read):
    complaint, update = read(f'{{\n  "a": 1,\n  "b": oops\n}}\n{TWO}')
    assert (complaint[:22], update) == ("line 3: not valid JSON", UPDATES[1])


def test_an_arrays_bad_item_is_named_by_its_number(read):
    assert read(f"[{ONE}, null]") == [UPDATES[0], "line 1, item 2: not a JSON object"]


def test_a_file_of_another_kind_is_given_up_on(read):
    complaints = read("a,b,c\n" * 100_000)
    assert len(complaints) == MOST_BAD_LINES + 1
    assert "reading stopped here" in complaints[-1]


def test_a_file_past_the_limit_is_refused(tmp_path):
    with (tmp_path / "big").open("wb") as file:
        file.truncate(MOST_FILE_BYTES + 1)
    with pytest.raises(BadInputError, match="is over 64 MiB"):
        read_text(tmp_path / "big")

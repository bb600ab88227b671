import pandas as pd
import pytest

from llard.data.reading import ReadingSettings, read_items, read_log, read_users
from llard.errors import LlardError

LOG = read_log(pd.DataFrame({"user": ["ann", "bob"], "item": ["1", "2"]}))

CATALOGUES = {
    "movies.csv": "Films\n\nmovieId;title;genres\n1;Amélie;Comedy|Romance\n",
    "movies.dat": "1::Amélie::Comedy|Romance\n",
    "films.item": "item_id:token\tmovie_title:token_seq\tclass:token_seq\n1\tAmélie\tComedy, Romance\n",
    "amazon.json": "{'asin': '1', 'title': 'Am&eacute;lie', 'categories': [['Comedy'], ['Comedy', 'Romance']]}",
    "yelp.json": '{"business_id": "1", "name": "Ame\\u0301lie", "categories": "Comedy, Romance", "city": null}',
    "steam.json": "{u'id': u'1', u'app_name': u'Am\\xe9lie', u'genres': [u'Comedy', u'Romance'], u'price': 4.99}",
    "late_keys.jsonl": '{"id": "x"}\n' * 1500 + '{"id": 1, "title": "Amélie", "tags": ["Comedy", "Romance"]}',
}


@pytest.mark.parametrize("name", CATALOGUES)
def test_layouts(tmp_path, name):
    (tmp_path / name).write_text(CATALOGUES[name], encoding="utf-8")
    entries = read_items(tmp_path / name, [LOG]).entries
    assert entries.to_numpy().tolist() == [["1", "Amélie", "Amélie. Comedy, Romance"]]


@pytest.mark.parametrize(
    ("raw", "plain"),
    [
        ('<span class="a-size-medium"', ""),
        ("One<br />two &amp; <b>three</b>", "One two & three"),
        ("a <b and <Untitled>, cats&nothing", "a <b and <Untitled>, cats&nothing"),
        ("\x1b[31mred\x1b[0m\nline\x00", "red line"),
    ],
)
def test_markup_goes_and_text_stays(raw, plain):
    assert read_items(pd.DataFrame({"item": [1], "text": [raw]}), [LOG]).entries["text"].item() == plain


def test_every_row_is_accounted_for():
    catalogue = read_items(pd.DataFrame({"item": ["1", "1", "3", None], "text": [None, "One", "Three", "?"]}), [LOG])
    assert catalogue.entries["text"].tolist() == ["One"]
    dropped = {"no id": 1, "not in the log": 1, "repeat of an id": 1}
    assert catalogue.summary() == {"with_text": 1, "without_text": 1, "dropped": dropped}


def test_other_columns_can_be_named():
    frame = pd.DataFrame({"nr": [1], "kop": ["Title"], "wat": ["Long text"], "tags": ["unwanted"]})
    settings = ReadingSettings(id_column="nr", title_column="kop", text_columns="wat", max_text_length=11)
    assert read_items(frame, [LOG], settings).entries.to_numpy().tolist() == [["1", "Title", "Title. Long"]]


def test_users():
    entries = read_users(pd.DataFrame({"user": ["bob"], "text": ["Sails"]}), [LOG]).entries
    assert entries[["id", "text"]].to_numpy().tolist() == [["bob", "Sails"]]


@pytest.mark.parametrize(
    ("columns", "message"),
    [({"item": ["001"], "text": ["a"]}, "whose ids are like '1'"), ({"item": ["1"], "wat": ["a"]}, "text_columns")],
)
def test_a_catalogue_that_says_nothing_is_refused(columns, message):
    with pytest.raises(LlardError, match=message):
        read_items(pd.DataFrame(columns), [LOG]).require_text()

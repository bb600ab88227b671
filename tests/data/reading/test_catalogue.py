import pandas as pd
import pytest

from llard.data.reading import ReadingSettings, read_inputs
from llard.errors import LlardError

LOG = pd.DataFrame({"user": ["ann", "bob"], "item": ["1", "2"]})


def items_of(source, log=LOG, **settings):
    return read_inputs(log, ReadingSettings(**settings), items=source, new_items=10).items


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
    entries = items_of(tmp_path / name).entries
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
    assert items_of(pd.DataFrame({"item": [1, 2], "text": [raw, "Two"]})).entries["text"][0] == plain


def test_every_row_is_accounted_for():
    catalogue = items_of(pd.DataFrame({"item": ["1", "1", "3", None], "text": [None, "One", "Three", "?"]}))
    assert catalogue.entries["text"].tolist() == ["One"]
    dropped = {"no id": 1, "not in the log": 1, "repeat of an id": 1}
    assert catalogue.summary() == {"with_text": 1, "without_text": 1, "dropped": dropped}


def test_other_columns_can_be_named():
    frame = pd.DataFrame({"nr": [1], "kop": ["Title"], "wat": ["Long text"], "tags": ["unwanted"]})
    catalogue = items_of(frame, id_column="nr", title_column="kop", text_columns="wat", max_text_length=11)
    assert catalogue.entries.to_numpy().tolist() == [["1", "Title", "Title. Long"]]


def test_users():
    entries = read_inputs(
        LOG, ReadingSettings(), users=pd.DataFrame({"user": ["bob"], "text": ["Sails"]})
    ).users.entries
    assert entries[["id", "text"]].to_numpy().tolist() == [["bob", "Sails"]]


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"item": ["001"], "text": ["a"]}, "like '001', and the log's are like '1'"),
        ({"item": ["1"], "wat": ["a"]}, "text_columns"),
    ],
)
def test_a_catalogue_that_says_nothing_is_refused(columns, message):
    with pytest.raises(LlardError, match=message):
        items_of(pd.DataFrame(columns))


def test_quotes_with_a_backslash(tmp_path):
    lines = [r'"ISBN";"Book-Title"', r'"1";"A Boat Called \"Wren\"; A Memoir"', r'"2";"\"Q\""', r'"3";"C:\Books\"']
    (tmp_path / "books.csv").write_text("\r\n".join(lines))
    catalogue = items_of(tmp_path / "books.csv")
    assert catalogue.entries["title"].tolist() == ['A Boat Called "Wren"; A Memoir', '"Q"']
    assert catalogue.new["title"].tolist() == ["C:\\Books\\"]


@pytest.mark.parametrize("saved", [dict, str])
def test_an_author_is_a_name_and_no_picture(saved):
    author = saved({"avatar": "https://example.com/a.jpg", "name": "A. Writer", "about": ["Lives by the sea."]})
    assert items_of(pd.DataFrame({"parent_asin": [1], "title": "Tides", "author": [author]})).entries["text"][0] == (
        "Tides. A. Writer"
    )


def test_a_fashion_shops_names():
    log = pd.DataFrame({"t_dat": ["2018-09-20"], "customer_id": "c", "article_id": "0663", "sales_channel_id": 2})
    items = pd.DataFrame({"article_id": ["0663"], "product_code": "066", "prod_name": "Top", "detail_desc": "Light."})
    inputs = read_inputs(log, ReadingSettings(), items=items)
    assert inputs.items.entries.to_numpy().tolist() == [["0663", "Top", "Top. Light."]]
    assert inputs.log.pairs["time"].item() == 1537401600


def test_whole_numbers_match_however_the_catalogue_spells_them():
    catalogue = items_of(pd.DataFrame({"item": ["1.0", "3.0", "nan"], "title": ["One", "Three", "None"]}))
    assert (catalogue.entries["id"].tolist(), catalogue.new["id"].tolist()) == (["1"], ["3"])

import json
from contextlib import suppress

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st

from llard.knowledge.llm.forms import BadReply, invent_reply, keywords_form, picks_form, profile_form, ratings_form

FORMS = [profile_form(), keywords_form(), ratings_form(2), picks_form(3, 2)]
KEYS = st.sampled_from(["profile", "keywords", "picks", "number", "reason", "rating", "1", "2"])
JSON = st.recursive(
    st.none() | st.booleans() | st.integers(0, 4) | st.floats() | st.text(st.characters(), max_size=5),
    lambda values: st.lists(values, max_size=3) | st.dictionaries(KEYS, values, max_size=3),
)


@pytest.mark.parametrize("form", FORMS)
def test_a_reply_that_fits_the_schema_is_accepted_with_or_without_wrapping(form):
    reply = invent_reply(form.schema, "seed")
    jsonschema.validate(json.loads(reply), form.schema)
    assert form.read(reply)
    assert form.read(f"<think>{{Hmm}}</think>Here it is:\n```json\n{reply}\n```\nDone.") == form.read(reply)


@given(st.dictionaries(KEYS, JSON))
def test_any_json_is_either_refused_or_read_as_text_that_can_be_stored(reply):
    for form in FORMS:
        with suppress(BadReply):
            assert json.dumps(form.read(json.dumps(reply)), ensure_ascii=False).encode()


@pytest.mark.parametrize("number", [0, 4, -1, 1.5, True, None, "one", [1]])
def test_a_number_that_was_not_offered_spoils_the_reply(number):
    with pytest.raises(BadReply, match="not offered"):
        picks_form(3, 2).read(json.dumps({"picks": [{"number": 1}, {"number": number}]}))


def test_picks_may_be_none_and_are_neither_repeated_nor_too_many():
    assert picks_form(3, 2).read('{"picks": []}') == {}
    picks = [{"number": number, "reason": "Why\ud83d"} for number in (3, "3", 1, 2)]
    assert picks_form(3, 2).read(json.dumps({"picks": picks})) == {2: "Why", 0: "Why"}


@pytest.mark.parametrize("ratings", [{"1": "High"}, {"1": "High", "2": "Low", "3": "Low"}, {"1": "High", "2": "Great"}])
def test_ratings_must_cover_exactly_the_items_offered(ratings):
    with pytest.raises(BadReply):
        ratings_form(2).read(json.dumps({number: {"rating": rating} for number, rating in ratings.items()}))


def test_keywords_are_at_most_five_of_three_words():
    keywords = ["sci-fi", "sci-fi", "...", "one two three four", 'a: "b"', "科幻", "e", "f"]
    assert keywords_form().read(json.dumps({"keywords": keywords})) == "sci-fi, one two three, a b, 科幻, e"


@pytest.mark.parametrize("text", ['{"profile": "..."}', "", '{"profile":' * 5000])
def test_a_placeholder_or_nonsense_is_no_profile(text):
    with pytest.raises(BadReply):
        profile_form().read(text)

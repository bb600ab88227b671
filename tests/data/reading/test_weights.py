"""What a row says of its item, and which likes stand."""

import pandas as pd
import pytest

from llard.data.reading import ReadingSettings, read_log
from llard.data.reading.weights import usual_weight
from llard.errors import LlardError

VISIT_FLAGS = "is_mobile weekend logged_in verified_purchase new_user is_returning free_returns is_first_visit"
DESCRIPTIONS = {
    **{"customer_type": "new/returning", "subscription_status": "active/cancelled", "type": "article/report"},
    **{"payment_type": "card/not_defined", "product_type": "Dress/Down Jacket", "user_type": "buyer/returning"},
}


def log_of(settings=None, schema=None, **columns):
    count = len(next(iter(columns.values())))
    frame = pd.DataFrame({"user": "u", "item": list("abcdefgh"[:count])} | columns)
    return read_log(frame, ReadingSettings(**settings or {}), schema)


def liked(log):
    return "".join(log.pairs["item"])


@pytest.mark.parametrize(
    ("weight", "kinds"),
    [
        (1, "purchase PURCHASE buy transaction like Liked thumbs_up favorite order_completed upvote"),
        (0.5, "cart addtocart add_to_cart AddToCart add_to_wishlist begin_checkout product_added"),
        (0.2, "view pv read click view_item pageview view_cart detail-page-view watched select_promotion"),
        (0, "impression session_start search user_engagement"),
        (-0.5, "remove_from_cart removefromcart product_removed remove"),
        (-1, "dislike disliked unlike thumbs_down return refunded order_cancelled canceled not_interested unfollow"),
        (None, "flurb order_disputed undo_dislike view_return_policy 3 update rate"),
    ],
)
def test_usual_event_types(weight, kinds):
    assert {kind: usual_weight(kind) for kind in kinds.split()} == dict.fromkeys(kinds.split(), weight)


@pytest.mark.parametrize("name", ["event_type", "FeedbackType", "action", "feedback", "type", "verb"])
def test_the_column_of_event_types_is_found_and_shown(name):
    log = log_of(**{name: ["like", "read", "dislike", "like"]})
    assert log.summary()["event_types"] == {
        "like": {"rows": 2, "weight": 1},
        "read": {"rows": 1, "weight": 0.2},
        "dislike": {"rows": 1, "weight": -1},
    }
    assert "Event type 'dislike': 1 rows, weight -1, against the item" in log.describe()
    assert (liked(log), log.events.passed_over()["item"].tolist()) == ("abd", ["c"])


def test_an_unknown_event_type_is_asked_about_and_a_setting_answers():
    kinds = ["view", "flurb", "Zap It"]
    with pytest.raises(LlardError, match=r"row 2: 'flurb'.*nor 'Zap It'.*event_weights=flurb=1,zap_it=1"):
        log_of(event=kinds)
    for weights in ("flurb=-1, zap_it=3,view=0", {"Flurb": -1, "Zap It": 3, "view": 0}):
        assert log_of({"event_weights": weights}, event=kinds).events.table["weight"].tolist() == [-1, 3]
    assert liked(log_of({"event_column": "none"}, event=kinds)) == "abc"
    assert liked(log_of({"event_weights": "1=0.2,-1=-1"}, event_type=[1.0, -1.0])) == "a"


def test_a_later_file_keeps_the_meaning_of_each_type():
    schema = log_of({"event_weights": "flurb=-1"}, event=["view", "flurb"]).schema
    assert liked(log_of(None, schema, event=["flurb", "buy"])) == "b"
    with pytest.raises(LlardError, match="'zap'"):
        log_of(None, schema, event=["zap"])


@pytest.mark.parametrize(
    ("columns", "likes"),
    [
        ({"event": ["flurb", "flurb"]}, "ab"),
        ({"type": ["watch", "ring", "necklace"]}, "abc"),
        ({"Quantity": [2, -1, 0]}, "a"),
        ({"qty": ["2", "(1)", "1-", "−3", ""]}, "ae"),
        ({"amount": ["$1,200.50", "-$3.00", "0"]}, "ac"),
        ({"vote": [1, -1, 0]}, "a"),
        ({"rating": [-1, 1]}, "b"),
        ({"vote": ["up", "down"]}, "a"),
        ({"rating": ["thumbs_up", "thumbs_down"]}, "a"),
        ({"status": ["Shipped", "Cancelled", "Complete"]}, "ac"),
        ({"is_returned": [0, 1]}, "a"),
        ({"event": ["purchase", "purchase"], "order_status": ["paid", "refunded"]}, "a"),
        ({"event": ["purchase", "rating", "rating", "return"], "rating": [None, 5, 1, 5]}, "ab"),
        ({"event": ["click", "purchase"], "event_value": [0, 19.99]}, "ab"),
        ({"event": ["👍", "👎"]}, "a"),
        ({"cancelled_at": ["", "2024-01-01"]}, "a"),
        ({"rating": [5, 5], "sentiment": [-0.2, 1]}, "ab"),
        *[({name: [2, -1]}, "a") for name in ("Qty Ordered", "order_quantity", "net_sales")],
        *[({name: [1, 2], "amount": [2, -1]}, "a") for name in ("sales_channel_id", "SalesOrderNumber", "qty_unit")],
        ({"sales_slip": ["SO-12", "INV-2024-7"]}, "ab"),
        ({"amount": ["USD 3", "USD -3", "€-3", "€3", "3"]}, "ade"),
        *[({name: [0, 1]}, "ab") for name in VISIT_FLAGS.split()],
        *[({name: values.split("/")}, "ab") for name, values in DESCRIPTIONS.items()],
    ],
)
def test_which_rows_are_likes(columns, likes):
    assert liked(log_of(**columns)) == likes


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"outcome": ["kept", "returned"]}, "'kept'"),
        ({"evt": ["view", "purchase", "refund", "compare"]}, "'compare'"),
        ({"action": ["swipe_left", "swipe_right"]}, "'swipe_left'"),
        ({"event": ["click", "no_click"]}, "'no_click'"),
        ({"is_accepted": [0, 1]}, "'is_accepted' runs from 0 to 1"),
        ({"amount": [-3, -4, 3]}, "quantity_column=none"),
        ({"rating": [{"$numberInt": "1"}]}, "is not a number"),
    ],
)
def test_what_may_hide_a_dislike_is_asked_about(columns, message):
    with pytest.raises(LlardError, match=message):
        log_of(**columns)


def test_a_short_play_does_not_undo_a_long_one():
    assert liked(log_of({"min_rating": 30}, item=["a", "a"], seconds=[200, 1])) == "a"


def test_a_flag_that_shows_only_late_is_still_found():
    frame = pd.DataFrame({"user": "u", "item": range(200_010), "purchased": [1] * 200_005 + [0] * 5})
    with pytest.raises(LlardError, match="'purchased' runs from 0 to 1"):
        read_log(frame)


def test_an_event_value_is_the_rating_of_a_rating_event():
    columns = {"EVENT_VALUE": [10.0, 1.0, 7.0], "EVENT_TYPE": ["RATING"] * 3}
    with pytest.raises(LlardError, match=r"from 1 to 10.*--min-rating"):
        log_of(**columns)
    assert liked(log_of({"min_rating": 7}, **columns)) == "ac"


def test_no_stars_means_read_but_not_rated():
    log = log_of(rating=[5, 0, 2, None], is_read=[1, 1, 1, 0])
    assert (liked(log), log.events.table["weight"].tolist()) == ("a", [1, 0, -1, 0])
    assert log.apart["a rating of 0, which means not rated"] == 1


def test_no_stars_in_a_table_of_all_pairs_means_that_nothing_happened():
    cells = [(user, item, 5 * (user == item)) for user in range(5) for item in range(5)]
    assert len(read_log(pd.DataFrame(cells, columns=["user", "item", "rating"])).events.table) == 5


@pytest.mark.parametrize(
    ("columns", "stands"),
    [
        ({"rating": [5, 1]}, False),
        ({"rating": [1, 5]}, True),
        ({"rating": [1, 5], "date": ["2024-01-01", "2020-01-01"]}, False),
        ({"rating": [5, 0]}, True),
        ({"event": ["purchase", "return"]}, False),
        ({"event": ["purchase", "return", "purchase"]}, True),
        ({"event": ["cart", "remove_from_cart"]}, False),
        ({"event": ["cart", "purchase", "remove_from_cart"]}, True),
        ({"event": ["dislike", "view"]}, False),
        ({"quantity": [12, -12]}, False),
        ({"quantity": [12, -1]}, True),
        ({"quantity": [12, -6, -6]}, False),
        ({"quantity": [-6, 2]}, True),
    ],
)
def test_which_like_of_a_pair_stands(columns, stands):
    other = {"item": "z", "rating": 5, "event": "view", "quantity": 1, "date": "2020-01-01"}
    frame = pd.DataFrame({"item": "a"} | columns)
    log = read_log(pd.concat([frame, pd.DataFrame([other])[frame.columns]]).assign(user="u"))
    assert liked(log) == ("az" if stands else "z")
    assert "".join(log.events.pairs(hindsight=False)["item"]) == "az"
    facts = log.summary()
    assert facts["interactions"] + sum(facts["dropped"].values()) == facts["rows"] == len(frame) + 1

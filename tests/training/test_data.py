from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from upstander.errors import UpstanderError
from upstander.files.rows import Row
from upstander_training.data.balance import example_weights, resample
from upstander_training.data.classes import Classes
from upstander_training.data.examples import Example, read_examples
from upstander_training.data.splits import deduplicate, remove_overlap, split


def read(*labels):
    rejected = []
    rows = [Row(line, {"text": "hello", "label": label}) for line, label in enumerate(labels, 1)]
    return read_examples(rows, rejected.append), rejected


def labelled(*labels):
    return [Example(f"text {line}", label, line) for line, label in enumerate(labels, 1)]


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ([1, 0, True, False, 1.0, "1,0", " 0.00", "YES", "no", "Sí"], "1010110101"),
        (["NO", "OFP", "ofp", "OFP ", "no", "NO"], ["NO", "OFP", "OFP", "OFP", "NO", "NO"]),
        (["0", "1E+00", "2", "\uff12"], "0122"),
    ],
)
def test_each_label_comes_out_spelt_one_way(written, meant):
    assert [example.label for example in read(*written)[0]] == list(meant)


def test_rows_without_a_usable_label_are_named():
    examples, rejected = read("1", None, "", "N/A", "NaN", ["a", "b"], "0")
    assert [example.line for example in examples] == [1, 7]
    assert [row.line for row in rejected] == [2, 3, 4, 5, 6]


def test_two_classes_need_one_output():
    assert Classes.of(labelled("1", "1", "0")).outputs() == (("bullying",), ("bullying",))
    assert Classes.of(labelled("ok", "Sexist"), ["sexist"]).outputs() == (("Sexist",), ("Sexist",))


def test_yes_may_be_named_though_it_was_read_as_1():
    assert Classes.of(labelled("1", "0"), ["Yes"]).abusive == ("1",)


def test_harmless_classes_come_first():
    classes = Classes.of(labelled("b", "b", "b", "a", "c", "d", "d"), ["a", "b"])
    assert classes == Classes(("d", "c", "b", "a"), ("b", "a"))


@pytest.mark.parametrize(
    ("labels", "abusive", "cause"),
    [
        (list("00112"), [], r"are 0 \(2\), 1 \(2\), 2 \(only on line 5\).*--abusive"),
        (["ok", "bad"], ["evil"], "no text is labelled `evil`"),
        (["0", "0"], [], "both abusive and harmless"),
        (["a", "b"], ["a", "b"], "both abusive and harmless"),
        ([], [], "no labelled text"),
        (list(map(str, range(51))), [], "51 different labels.*--label-column"),
        (["0", "\x1b[2J"], [], "^the label on line 2 is not a short name"),
    ],
)
def test_labels_that_leave_abuse_unclear_are_refused(labels, abusive, cause):
    with pytest.raises(UpstanderError, match=cause):
        Classes.of(labelled(*labels), abusive)


def test_copies_become_one_example_with_their_commonest_label():
    copies = [("a b", "0"), ("a  b", "1"), ("a b ", "1"), ("tie", "0"), ("tie", "1"), ("c", "0")]
    assert deduplicate(Example(*each) for each in copies) == [
        Example("a b", "1"),
        Example("c", "0"),
    ]


@given(share=st.floats(0.01, 0.5), seed=st.integers(0, 1000), count=st.integers(6, 60))
def test_no_near_copy_crosses_a_split_and_each_side_has_every_class(share, seed, count):
    forms = ["post {}", "POST {}!", "RT @sam: post {} https://example.com", "po\u200bst {} 🙂"]
    examples = [Example(form.format(n), str(n % 2), n) for n in range(count) for form in forms]
    kept, held_out = split(examples, share, seed)
    assert sorted(kept + held_out) == sorted(examples)
    assert {each.line for each in kept}.isdisjoint(each.line for each in held_out)
    assert {each.label for each in kept} == {each.label for each in held_out} == {"0", "1"}
    assert remove_overlap(examples, held_out[::4]) == sorted(kept, key=examples.index)


def test_a_split_follows_its_seed_and_keeps_the_shares_of_the_classes():
    examples = labelled(*"0" * 90, *"1" * 10)
    assert Counter(each.label for each in split(examples, 0.2, 1)[1]) == {"0": 18, "1": 2}
    assert split(examples, 0.2, 1) == split(examples, 0.2, 1) != split(examples, 0.2, 2)


def test_a_class_too_small_to_split_is_named():
    with pytest.raises(UpstanderError, match="too few texts are labelled `1`"):
        split(labelled(*"000011"), 0.2, 0)


@pytest.mark.parametrize(("balance", "ratio"), [(0, 1), (0.5, 3), (1, 9)])
def test_balance_runs_from_equal_examples_to_equal_classes(balance, ratio):
    weights = example_weights(np.array([0] * 9 + [1]), balance)
    assert (weights[-1] / weights[0], weights.mean()) == pytest.approx((ratio, 1))


@pytest.mark.parametrize(
    ("method", "counts", "invents"),
    [
        ("none", [9, 3], False),
        ("under", [3, 3], False),
        ("over", [9, 9], False),
        ("smote", [9, 9], True),
    ],
)
def test_resampling_evens_out_the_classes(method, counts, invents):
    rows, targets = resample(np.arange(12.0)[:, None], np.array([0] * 9 + [1] * 3), method, seed=0)
    assert np.bincount(targets).tolist() == counts
    assert (rows % 1).any() == invents

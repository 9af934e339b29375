"""The page of results, made from small stand-ins for the papers' data."""

import pytest

from tests.training import corpus
from upstander_training.papers import experiments
from upstander_training.papers.experiments import Experiments
from upstander_training.papers.page import render_page
from upstander_training.recipes.catalogue import Catalogue


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    """Of one quick recipe, on English and on Spanish."""
    data = tmp_path_factory.mktemp("papers")
    four_classes = corpus.make_rows({"clean": "NO", "insult": "OFP", "threat": "OFG"})
    four_classes += [(f"caramba {n}", "NOE") for n in range(40)]
    for name, rows in {
        "mendeley_twitter/twitter_parsed_dataset.csv": corpus.make_rows(),
        "glove/glove.6B.100d.txt": [],
        "offendes/training_set.tsv": four_classes[::2],
        "offendes/test_set.tsv": four_classes[1::2],
    }.items():
        (data / name).parent.mkdir(exist_ok=True)
        corpus.write_csv(data / name, rows)
    run, quick = Experiments(data, data / "runs"), "tfidf-regression"
    return run.english("twitter", [quick])[quick], run.spanish([quick])[quick]


def test_the_page_sets_what_was_measured_beside_the_papers_figures(outcomes):
    english, spanish = outcomes
    catalogue = Catalogue(experiments.VARIANTS)

    class Finished:
        def english(self, name, recipes, seed=0):
            return dict.fromkeys(catalogue.find_all(recipes, {}, None), english)

        def spanish(self, recipes):
            return dict.fromkeys(catalogue.find_all(recipes, {}, None), spanish)

    page = render_page(Finished(), "a test machine")
    assert f"| `lstm-250` | {spanish.test.likeliest_label.accuracy} | 0.808 |" in page
    assert page.count(f"| {english.test.headline()[1]} |") >= 2 * len(experiments.ENGLISH)
    assert "| *The paper's claim for it* | 0.99 |" in page
    for table in (block for block in page.split("\n\n") if block.startswith("|")):
        assert len({row.count("|") for row in table.splitlines()}) == 1


def test_missing_data_is_named(tmp_path):
    with pytest.raises(SystemExit, match="matches offendes/training_set"):
        Experiments(tmp_path, tmp_path).spanish(["sgd"])

import json
import shutil

import pytest
from msgspec.structs import replace

from upstander.errors import UpstanderError
from upstander.model.bundle import SHIPPED, Bundle, Thresholds
from upstander.model.text.settings import Lexicon

CHECKED = ["model.onnx", "vocabulary.txt", "alphabet.json", "screen.npy", "references.json"]


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(SHIPPED, tmp_path / "bundle")


def edit_manifest(folder, change):
    manifest = json.loads((folder / "manifest.json").read_text())
    change(manifest)
    (folder / "manifest.json").write_text(json.dumps(manifest))


def test_the_shipped_bundle_is_data_alone_and_its_card_names_it():
    assert {path.name for path in SHIPPED.iterdir()} == {*CHECKED, "manifest.json", "CARD.md"}
    assert Bundle.read(SHIPPED).identity() in (SHIPPED / "CARD.md").read_text()


@pytest.mark.parametrize(
    "lexicon", [Lexicon(("a", " ", "#b \x1c", "\u2028")), Lexicon(tokenizer='{"a": "ñ"}')]
)
def test_a_bundle_written_over_another_reads_back_the_same(folder, lexicon):
    bundle = replace(Bundle.read(SHIPPED), lexicon=lexicon)
    bundle.write(folder)
    assert Bundle.read(folder) == bundle
    assert not (folder / "alphabet.json").exists()


def test_a_partner_is_checked_and_is_replaced_with_its_bundle(folder):
    alone = Bundle.read(SHIPPED)
    blended = replace(alone, partner=replace(alone, network=b"other"))
    blended.write(folder)
    assert Bundle.read(folder) == blended
    alone.write(folder / "partner")
    with pytest.raises(UpstanderError, match="does not match its checksum"):
        Bundle.read(folder)
    alone.write(folder)
    assert not (folder / "partner").exists()


def test_the_identity_follows_all_that_decides_a_verdict():
    bundle = Bundle.read(SHIPPED)
    variants = [
        bundle,
        replace(bundle, network=b"other"),
        replace(bundle, prefilter_weights=b"other"),
        replace(bundle, partner=bundle),
        replace(bundle, partner=replace(bundle, network=b"other")),
        replace(bundle, lexicon=replace(bundle.lexicon, stop_words=("you",))),
        replace(bundle, description=replace(bundle.description, thresholds=Thresholds(0.1, 0.2))),
    ]
    assert len({each.identity() for each in variants}) == len(variants)


@pytest.mark.parametrize("name", CHECKED)
def test_a_file_cut_short_is_named(folder, name):
    (folder / name).write_bytes((folder / name).read_bytes()[:-1])
    with pytest.raises(UpstanderError, match=f"{name} does not match its checksum"):
        Bundle.read(folder)


@pytest.mark.parametrize("name", [*CHECKED, "manifest.json"])
def test_a_missing_file_is_named(folder, name):
    (folder / name).unlink()
    with pytest.raises(UpstanderError, match=f"is not a bundle.*{name}"):
        Bundle.read(folder)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda manifest: manifest.update(format=99), "has format 99.*upgrade"),
        (lambda manifest: manifest["checksums"].pop("model.onnx"), "does not match its checksum"),
        (lambda manifest: manifest["model"].pop("labels"), "damaged.*labels"),
        (lambda manifest: manifest["model"].update(abusive_labels=["x"]), "abusive_labels must"),
        (lambda manifest: manifest["model"]["text"].update(kind="runes"), "damaged.*runes"),
        (lambda manifest: manifest["model"]["text"].update(max_tokens=0), "damaged.*max_tokens"),
        (lambda manifest: manifest["model"]["thresholds"].update(flag=55), "damaged.*flag"),
        (lambda manifest: manifest["model"]["thresholds"].update(review=0), "damaged.*review"),
    ],
)
def test_a_manifest_that_makes_no_sense_is_refused(folder, change, cause):
    edit_manifest(folder, change)
    with pytest.raises(UpstanderError, match=cause):
        Bundle.read(folder)


def test_a_manifest_that_is_not_json_is_refused(folder):
    (folder / "manifest.json").write_text("{")
    with pytest.raises(UpstanderError, match="is damaged"):
        Bundle.read(folder)

"""What users stored must open in every later release. Add samples here; never edit one."""

import json

import jsonschema
import msgspec
import pytest

from docs import generate
from upstander.rules import serialization
from upstander.rules.erasures import Erasure, Subject
from upstander.rules.incidents.updates import episode_of
from upstander.rules.incidents.windows import Scope
from upstander.state.keys import Keys
from upstander.state.pending import load_entry

EVENT = """{"schema":1,"event_id":"e1","post_id":"p1","revision":1,"action":"flag","score":0.97,\
"categories":{"bullying":0.97},"evidence":[[8,13]],"author_id":"a1","target_id":"t1",\
"thread_id":null,"created_at":null,\
"received_at":"2027-01-02T06:00:00Z","counted_at":"2027-01-02T06:00:00Z",\
"model":"default@3f2a9c1","source":{"topic":"posts","partition":3,"offset":812}}"""
INCIDENT = """{"schema":1,"event_id":"e2","incident_id":"i1","version":1,"status":"open",\
"kind":"repeat_harassment","target_id":"t1","author_count":1,"post_count":3,"author_ids":["a1"],\
"post_ids":["p1","p2","p3"],"first_at":"2027-01-02T06:00:00Z","last_at":"2027-01-02T07:00:00Z"}"""


@pytest.mark.parametrize(
    ("load", "sample"),
    [
        (serialization.load_event, EVENT),
        (serialization.load_incident, INCIDENT),
        (
            serialization.load_post_state,
            '[[2,false,{"topic":"posts","partition":3,"offset":812},5],"flag","a1",["t1"],5,null]',
        ),
        (serialization.load_case, '[[[5,"p1","a1",6]],[["i1",5,9,true,2,1,false,3,"digest",3,7]]]'),
        (load_entry, '{"type":"Unsent","token":"x","posts":["p1"],"incidents":[]}'),
        (load_entry, '{"type":"HeldBack","scope":["pile_on","t1",null]}'),
        (msgspec.json.Decoder(Erasure).decode, '{"schema":1,"until_ms":5,"revision":2}'),
    ],
    ids=["event", "incident", "post state", "case", "unsent", "held back", "erasure"],
)
def test_stored_values_open_whole(load, sample):
    assert_holds(json.loads(serialization.dump(load(sample))), json.loads(sample))


def assert_holds(written, sample):
    """Later releases may add fields to an object, and to the end of an array."""
    if isinstance(sample, dict):
        for name, value in sample.items():
            assert_holds(written[name], value)
    elif isinstance(sample, list):
        for index, value in enumerate(sample):
            assert_holds(written[index], value)
    else:
        assert written == sample


def test_stored_digests_are_still_found():
    episode = episode_of(serialization.load_incident(INCIDENT), 0)
    assert episode.published_digest == "d3e0475221207a0723eb99b46ce3bf35"
    assert Subject("author", "a1").digest == "9fc398fc72ce766b211eb42e653e39eb"
    assert (
        Keys("upstander").case(Scope("pile_on", "t1"))
        == "upstander:case:ce48e2ecdc30af36a3d7b8dcbcfdfa61"
    )


@pytest.mark.parametrize(("name", "sample"), [("event", EVENT), ("incident", INCIDENT)])
def test_the_published_schemas_describe_the_events(name, sample):
    schema = json.loads((generate.DOCS / "schemas" / f"{name}.json").read_text())
    validator = jsonschema.Draft202012Validator(schema)
    assert validator.is_valid(json.loads(sample) | {"added_later": 1})
    assert not validator.is_valid(json.loads(sample) | {"event_id": None})


def test_generated_pages_are_current():
    for path, content in generate.pages().items():
        assert path.read_text("utf-8") == content, "run python -m docs.generate"

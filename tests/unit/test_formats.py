"""What users stored must open in every later release. Add samples here; never edit one."""

import json

import jsonschema
import pytest

from docs import generate
from upstander.rules.erasures import Subject
from upstander.rules.incidents.rules import Scope
from upstander.state import codecs, keys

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
        (codecs.load_event, EVENT),
        (codecs.load_incident, INCIDENT),
        (
            codecs.load_standing,
            '[[2,false,{"topic":"posts","partition":3,"offset":812},5],"flag","a1",["t1"],5,null]',
        ),
        (codecs.load_case, '[[[5,"p1","a1",6]],[["i1",5,9,true,2,1,false,3,"digest",3,7]]]'),
        (codecs.load_pending, '{"type":"Unsent","token":"x","posts":["p1"],"incidents":[]}'),
        (codecs.load_pending, '{"type":"HeldBack","scope":["pile_on","t1",null]}'),
    ],
    ids=["event", "incident", "standing", "case", "unsent", "held back"],
)
def test_stored_values_open_whole(load, sample):
    assert codecs.dump(load(sample)) == sample


def test_stored_digests_are_still_found():
    assert Subject("author", "a1").digest == "9fc398fc72ce766b211eb42e653e39eb"
    assert keys.case(Scope("pile_on", "t1")) == "upstander:case:ce48e2ecdc30af36a3d7b8dcbcfdfa61"


@pytest.mark.parametrize(("name", "sample"), [("event", EVENT), ("incident", INCIDENT)])
def test_the_published_schemas_describe_the_events(name, sample):
    schema = json.loads((generate.DOCS / "schemas" / f"{name}.json").read_text())
    validator = jsonschema.Draft202012Validator(schema)
    assert validator.is_valid(json.loads(sample) | {"added_later": 1})
    assert not validator.is_valid(json.loads(sample) | {"event_id": None})


def test_generated_pages_are_current():
    for path, content in generate.pages().items():
        assert path.read_text("utf-8") == content, "run python -m docs.generate"

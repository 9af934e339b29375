from tests.support.posts import ABUSIVE, CLEAN
from tests.support.processes import upstander


def test_the_demo_shows_a_pile_on_and_a_flag_withdrawn_by_an_edit():
    lines = upstander("demo").stdout.splitlines()
    assert any(line.startswith("flag") and "pathetic idiot" in line for line in lines)
    assert any(line.startswith("retract") and "Sorry, that was unfair" in line for line in lines)
    assert any("pile_on at mia: 5 posts by 5" in line for line in lines)
    assert any("repeat_harassment at mia: 3 posts by 1, 1 since removed" in line for line in lines)
    assert [line.split(":")[0] for line in lines[-3:]] == ["27 posts", "Post to flag", "Rate"]


def test_the_demo_takes_a_file_larger_than_its_broker_can_hold(tmp_path):
    file = tmp_path / "posts.csv"
    rows = [f'"{ABUSIVE if n % 1000 == 0 else CLEAN} {"." * 2000}"\n' for n in range(15_000)]
    file.write_text("Comment\n" + "".join(rows))
    shown = upstander("demo", file, env={"UPSTANDER_TLS": "true", "UPSTANDER_FILTER": "x=1"}).stdout
    assert "15,000 posts: 14,985 allow, 15 flag" in shown
    assert shown.count("worthless idiot") == 15

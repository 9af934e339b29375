from upstander.pace import Pace


def sizes(most, *seconds_a_post):
    """The batch size after each full batch at one of those speeds."""
    now, found = [0.0], []
    pace = Pace(most, clock=lambda: now[0])
    for each in seconds_a_post:
        with pace.timing(pace.batch_size):
            now[0] += pace.batch_size * each
        found.append(pace.batch_size)
    return found


def test_a_fast_model_soon_gets_the_most():
    assert sizes(5000, *[1e-6] * 4) == [128, 1024, 5000, 5000]


def test_a_slow_model_gets_two_seconds_of_work():
    assert sizes(5000, *[1 / 256] * 3) == [128, 512, 512]


def test_batches_grow_again_after_an_outage():
    assert sizes(5000, 1e-6, 60, 1e-6) == [128, 16, 128]


def test_the_most_holds_however_small():
    assert sizes(1, 1e-6, 60) == [1, 1]

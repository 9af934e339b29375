from upstander.scoring.batch_sizing import BatchSizer
from upstander.types import MAX_BATCH_TEXTS


class Model:
    def __init__(self):
        self.now = 0.0
        self.sizer = BatchSizer(clock=lambda: self.now)

    def score(self, seconds_a_text, texts=None):
        """A full batch, unless it is given. Returns the size of the next."""
        texts = ["text"] * self.sizer.batch_size if texts is None else texts
        with self.sizer.timing(texts):
            self.now += len(texts) * seconds_a_text
        return self.sizer.batch_size


def test_a_fast_model_soon_gets_the_most_and_a_lone_post_does_not_change_that():
    model = Model()
    assert [model.score(1e-6) for _ in range(4)] == [128, 1024, 8192, MAX_BATCH_TEXTS]
    assert model.score(0.02, ["lone"]) == MAX_BATCH_TEXTS


def test_a_slow_model_gets_two_seconds_of_work():
    model = Model()
    assert [model.score(1 / 256) for _ in range(3)] == [128, 512, 512]
    assert [model.score(1 / 32), model.score(1)] == [64, 16]


def test_deletes_say_nothing_of_the_model():
    assert Model().score(1e-9, [""] * 5000) == 16


def test_batches_grow_where_few_records_are_posts():
    model = Model()
    for _ in range(300):
        model.score(1e-6, ["text"] * (model.sizer.batch_size // 20 or 1))
    assert model.sizer.batch_size == MAX_BATCH_TEXTS

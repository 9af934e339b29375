import asyncio
import contextlib

import pytest

from upstander.errors import OutageError
from upstander.stream.retrying import Retrier


@pytest.mark.timeout(20)
def test_a_cancellation_that_a_client_swallows_still_ends_the_retries():
    async def swallow_and_fail():
        asyncio.current_task().cancel()
        with contextlib.suppress(asyncio.CancelledError):
            await asyncio.sleep(1)
        raise OutageError("nothing listens")

    with pytest.raises(asyncio.CancelledError):
        asyncio.run(Retrier()(swallow_and_fail))

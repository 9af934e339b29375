"""Redis down, restarted, hung and full."""

import signal
import time

import pytest

pytestmark = pytest.mark.apache_kafka


def assert_offset_is_held(deployment, replica, cause):
    replica.wait_for_log(cause)
    time.sleep(1.5)  # The batch before the fault may still be committed.
    held = deployment.committed()
    time.sleep(2)
    assert deployment.committed() == held < deployment.end()


def test_redis_killed_and_restarted(deployment, under_load):
    replica = deployment.start().joined()
    with under_load(deployment):
        deployment.redis_server.kill()
        assert_offset_is_held(deployment, replica, "Redis: cannot")
        assert [replica.get(path)[0] for path in ("/livez", "/readyz")] == [200, 503]
        deployment.redis_server.start()
    assert "lost its data" not in replica.log


def test_a_replica_killed_while_redis_is_down(deployment, under_load):
    replica = deployment.start().joined()
    with under_load(deployment):
        deployment.redis_server.kill()
        assert_offset_is_held(deployment, replica, "Redis: cannot")
        replica.stop(signal.SIGKILL)
        deployment.start().wait_for_log("Redis: cannot")
        deployment.redis_server.start()


def test_sigterm_while_redis_is_down(deployment, under_load):
    replica = deployment.start(shutdown_grace_ms=500).joined()
    with under_load(deployment):
        deployment.redis_server.kill()
        assert_offset_is_held(deployment, replica, "Redis: cannot")
        assert replica.stop() == 0
        assert "batch unfinished" in replica.log
        deployment.redis_server.start()
        deployment.start()


def test_redis_out_of_memory_for_longer_than_a_replica_keeps_its_partitions(deployment, under_load):
    replica = deployment.start(max_stall_ms=2000).joined()
    with under_load(deployment):
        deployment.redis.config_set("maxmemory", 1)
        assert_offset_is_held(deployment, replica, "maxmemory")
        time.sleep(10)
        deployment.redis.config_set("maxmemory", 0)
    replica.wait_for_log('"assigned"', 2)


def test_redis_hung_so_that_a_write_lands_after_its_timeout(deployment, under_load):
    replica = deployment.start().joined()
    with under_load(deployment):
        deployment.redis.client_pause(6000, all=False)
        replica.wait_for_log("Timeout")

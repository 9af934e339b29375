"""Redis down, restarted, hung, full, evicting and demoted."""

import signal
import time

import pytest

from tests.support.posts import abuse
from tests.support.servers import RedisServer, wait_for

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


def test_a_redis_that_can_evict_is_refused_and_later_evictions_are_a_loss(deployment):
    redis = deployment.redis
    redis.config_set("maxmemory-policy", "volatile-random")
    replica = deployment.start()  # With no limit, it cannot evict.
    deployment.send(*(abuse(number, "a", f"t{number}") for number in range(3000)))
    deployment.catch_up()
    flags = deployment.standing_flags()

    redis.config_set("maxmemory", redis.info()["used_memory"] // 2)
    assert "maxmemory-policy to noeviction" in deployment.command("run", status=1).stderr
    replica.wait_for_log("set maxmemory-policy to noeviction")
    assert replica.metric("upstander_redis_losses_total") >= 1
    redis.config_set("maxmemory", 0)
    assert len(deployment.cached("upstander:flag:")) < 3000
    deployment.command("rebuild")
    assert deployment.standing_flags() == flags


def test_it_follows_its_name_to_a_new_primary(deployment, tmp_path_factory):
    folder = tmp_path_factory.mktemp("primaries")
    name, sockets = folder / "name", [folder / "first", folder / "second"]
    name.symlink_to(sockets[0])
    first, second = (RedisServer(tmp_path_factory.mktemp("r"), "--unixsocket", s) for s in sockets)
    with first, second:
        replica = deployment.start(redis_url=f"unix://{name}").joined()
        first.client.execute_command("REPLICAOF", "127.0.0.1", second.port)
        deployment.send(abuse("p"))
        replica.wait_for_log("read only replica")
        assert replica.get("/readyz")[0] == 503

        name.unlink()
        name.symlink_to(sockets[1])
        wait_for(lambda: second.client.exists("upstander:flag:p"), "the flag", timeout_s=30)
        wait_for(lambda: replica.get("/readyz")[0] == 200, "the replica to be ready")

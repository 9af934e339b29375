"""A Redis client with bounded waits, whose errors name their cause and never a credential."""

import contextlib
import ssl
from collections.abc import AsyncIterator, Iterator
from typing import Any

import hiredis
from redis import exceptions
from redis.asyncio import Redis
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff

from upstander.errors import AccessError, OutageError, UpstanderError
from upstander.settings.groups import RedisSettings
from upstander.settings.loading import read_secret

_TIMEOUT_S = 5


@contextlib.asynccontextmanager
async def open_redis(settings: RedisSettings) -> AsyncIterator[Redis]:
    """It connects on first use."""
    files = {
        "ssl_ca_certs": settings.redis_ca_file,
        "ssl_certfile": settings.redis_cert_file,
        "ssl_keyfile": settings.redis_key_file,
    }
    options: dict[str, Any] = {name: str(file) for name, file in files.items() if file}
    try:
        client = Redis.from_url(
            settings.redis_url,
            password=read_secret(settings.redis_password, settings.redis_password_file),
            decode_responses=True,
            protocol=2,
            socket_timeout=_TIMEOUT_S,
            socket_connect_timeout=_TIMEOUT_S,
            retry=Retry(NoBackoff(), 0),  # Callers retry, and say so.
            **options,
        )
        pool = client.connection_pool
        pool.connection_class(**pool.connection_kwargs)  # Opens nothing; checks the URL's options.
    except (TypeError, ValueError) as error:
        raise UpstanderError(f"bad setting: redis_url: {error}") from None
    async with client:
        yield client


async def call(client: Redis, *command: Any) -> Any:
    """For a command with thousands of arguments, on each of which the client would spend more
    time than Redis does."""
    pool: Any = client.connection_pool
    connection = await pool.get_connection()
    try:
        await connection.send_packed_command(hiredis.pack_command(command))
        return await connection.read_response()
    finally:
        await pool.release(connection)


@contextlib.contextmanager
def redis_errors(doing: str) -> Iterator[None]:
    try:
        yield
    except (exceptions.AuthenticationError, exceptions.NoPermissionError) as error:
        raise AccessError(f"Redis: cannot {doing}: refused ({type(error).__name__})") from None
    except (exceptions.RedisError, OSError) as error:
        untrusted = isinstance(error.__context__, ssl.SSLCertVerificationError)
        # Redis quotes a command's arguments when it does not know the command.
        cause = str(error).partition(", with args")[0]
        raise (AccessError if untrusted else OutageError)(
            f"Redis: cannot {doing}: {cause}"
        ) from None


async def inspect_server(client: Redis) -> dict[str, Any]:
    """The server's INFO, or nothing if we may not ask. Refuses what Upstander cannot run on."""
    info: dict[str, Any] = {}
    with redis_errors("connect to redis_url"):
        await client.ping()
        with contextlib.suppress(exceptions.ResponseError):
            info = await client.info()
    mode = info.get("redis_mode") or info.get("server_mode") or "standalone"
    if mode != "standalone":
        raise UpstanderError(
            f"Redis {mode.title()} is not supported; name one primary in redis_url"
        )
    if info.get("role") == "slave":
        raise OutageError("Redis: this is a read-only replica; name the primary in redis_url")
    return info

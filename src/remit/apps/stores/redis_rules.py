"""The category of a Redis command. What is not known to only read, or only add, is destructive."""

import re
from collections.abc import Sequence
from itertools import takewhile

from remit.apps.names import word_set
from remit.core.errors import ToolError
from remit.core.verdict import Category

# KEYS is not here: it stops the server for as long as it takes to walk every key.
READS = word_set(
    "GET MGET GETRANGE STRLEN GETBIT BITCOUNT BITPOS EXISTS TYPE TTL PTTL EXPIRETIME PEXPIRETIME SCAN DBSIZE "
    "RANDOMKEY HGET HMGET HGETALL HKEYS HLEN HEXISTS HSTRLEN HSCAN HTTL LRANGE LINDEX LLEN LPOS SMEMBERS "
    "SISMEMBER SMISMEMBER SCARD SSCAN SRANDMEMBER SINTER SINTERCARD SUNION SDIFF ZRANGE ZRANGEBYSCORE "
    "ZRANGEBYLEX ZREVRANGE ZREVRANGEBYSCORE ZREVRANGEBYLEX ZRANK ZREVRANK ZSCORE ZMSCORE ZCARD ZCOUNT "
    "ZLEXCOUNT ZSCAN XRANGE XREVRANGE XLEN XPENDING PFCOUNT GEOPOS GEODIST GEOHASH GEOSEARCH PING TIME INFO "
    "LASTSAVE JSON.GET JSON.TYPE MEMORY|USAGE OBJECT|ENCODING OBJECT|IDLETIME OBJECT|FREQ XINFO|GROUPS "
    "XINFO|CONSUMERS PUBSUB|CHANNELS PUBSUB|NUMSUB ACL|WHOAMI"
)
ADDS = word_set(
    "SETNX MSETNX HSETNX APPEND INCR INCRBY INCRBYFLOAT DECR DECRBY HINCRBY HINCRBYFLOAT ZINCRBY LPUSH RPUSH "
    "LPUSHX RPUSHX LINSERT SADD PFADD PUBLISH"
)
_ZADD_OPTIONS = word_set("NX XX GT LT CH INCR")
_REFUSED = {
    **dict.fromkeys(
        word_set(
            "AUTH HELLO SELECT RESET QUIT MULTI EXEC DISCARD WATCH UNWATCH CLIENT|REPLY CLIENT|TRACKING"
        ),
        "it acts on the connection, and each call has its own",
    ),
    **dict.fromkeys(
        word_set(
            "SUBSCRIBE PSUBSCRIBE SSUBSCRIBE MONITOR SYNC PSYNC BLPOP BRPOP BLMOVE BLMPOP BRPOPLPUSH "
            "BZPOPMIN BZPOPMAX BZMPOP WAIT WAITAOF"
        ),
        "it waits for what may never come",
    ),
    **dict.fromkeys(
        word_set("HVALS HRANDFIELD DUMP XREAD"), "secret fields could not be masked in its reply. Use `get`"
    ),
}
_NAME = re.compile(r"[A-Za-z][A-Za-z0-9._-]*")


def category(words: Sequence[str]) -> Category:
    """Raises ToolError for what is never sent."""
    # The driver would split a name at its spaces.
    if not _NAME.fullmatch(words[0]):
        raise ToolError("Give each word of the command as an item of its own.", 'Such as ["GET", "a key"].')
    name, *rest = (each.upper() if each.isascii() else each for each in words)
    names = {name, *(f"{name}|{each}" for each in rest[:1])}
    for each in names & _REFUSED.keys():
        raise ToolError(f"remit does not send {each.replace('|', ' ')}: {_REFUSED[each]}.")
    if names & READS:
        return Category.READ_ONLY
    return Category.NETWORK if name in ADDS or _only_adds(name, rest) else Category.DESTRUCTIVE


def _only_adds(name: str, rest: Sequence[str]) -> bool:
    match name:
        case "SET":
            return list(rest[2:]) == ["NX"]
        case "ZADD":
            return "NX" in takewhile(_ZADD_OPTIONS.__contains__, rest[1:])
        case "XADD":  # options, which may trim the stream, come before the id
            return len(rest) > 1 and re.fullmatch(r"\*|\d+(-(\d+|\*))?", rest[1]) is not None
        case "COPY":
            return len(rest) == 2
    return False

"""The exceptions, one for each kind of failure."""


class Error(Exception):
    """The base of all that weft raises, besides Python's own TypeError."""


class InvalidError(Error, ValueError):
    """An argument is wrong, or the call breaks a rule of federates or MxN."""


class HandleError(Error):
    """The object has been resigned, released or unregistered, or its job has ended."""


class StateError(Error):
    """The call is too early or too late, or the library cannot be used."""


class BusyError(Error):
    """Another thread is inside a call."""


class TimedOutError(Error, TimeoutError):
    """The timeout came first. Repeat the call to go on waiting."""


class PeerError(Error):
    """Another process died or gave up."""


class StallError(Error):
    """Every process waits for another. The message says for what."""


class ReleasedError(Error):
    """The connection was released before its transfer ended."""


class EvictedError(Error):
    """This federate was evicted."""


class JoinError(Error):
    """The processes could not meet."""


class InternalError(Error):
    """A fault in weft itself."""


# Tracebacks then show the names that a program can catch.
for _kind in (Error, *Error.__subclasses__()):
    _kind.__module__ = "weft"

# By the codes of weft.h. The others are plain Errors.
BY_CODE: dict[int, type[Error]] = {
    1: InvalidError,
    2: HandleError,
    3: StateError,
    4: BusyError,
    5: TimedOutError,
    7: PeerError,
    8: StallError,
    9: ReleasedError,
    10: EvictedError,
    15: JoinError,
    16: InternalError,
}

"""Errors that a user can act on. The command line prints them without a traceback."""

from importlib.util import find_spec


class PoolAssetsError(Exception):
    """A failure whose message names the cause, then the fix."""


class InputError(PoolAssetsError):
    """A file, setting or argument cannot be used as it is."""


class LimitError(InputError):
    """An input is past a stated limit."""


class ServiceError(PoolAssetsError):
    """An outside service refused or failed."""


class GateError(PoolAssetsError):
    """A result failed a check that a delivery depends on."""


class FormatVersionError(PoolAssetsError):
    """Stored data was written by a later release."""


# What is reported by its message alone. Anything else is a bug, and keeps its traceback.
USER_ERRORS = (PoolAssetsError, OSError)


def require_extra(extra: str, purpose: str, *modules: str) -> None:
    """Refuse, naming the install command, unless the modules of an optional extra are there."""
    if not all(find_spec(module) for module in modules):
        raise PoolAssetsError(
            f"{purpose} needs the '{extra}' extra. In the pool-assets checkout, run: "
            f'pip install -c constraints.txt ".[{extra}]"'
        )


def require_format(what: object, found: int, newest: int) -> None:
    """Refuse stored data that this release would misread."""
    if found > newest:
        raise FormatVersionError(
            f"{what} has format version {found}, and this release reads up to {newest}. "
            "Upgrade pool-assets."
        )

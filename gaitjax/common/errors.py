"""Mistakes that the user can mend, and how commands report them."""

import contextlib
import sys
from collections.abc import Iterator, Sequence

USER_ERROR = 2
STOPPED = 143  # The exit status of a run that saved on a signal and can go on.


class UserError(ValueError):
    """Bad input. The message names the file or key, and the remedy."""


@contextlib.contextmanager
def exit_on_user_error() -> Iterator[None]:
    try:
        yield
    except (UserError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(USER_ERROR)
    except KeyboardInterrupt:
        sys.exit(130)


def some(names: Sequence[object], limit: int = 5) -> str:
    """List the first few names and count the rest."""
    rest = f" and {len(names) - limit:,} more" if len(names) > limit else ""
    return ", ".join(map(str, names[:limit])) + rest

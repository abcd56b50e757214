"""Keeping libraries' noise out of the commands' output. A program that imports gaitjax is left as it is."""

import logging
import sys
from typing import Any


def quieten_orbax() -> None:
    """It logs what it also raises, and after a failure each array still in flight prints a traceback."""
    import absl.logging

    absl.logging.get_absl_logger().setLevel(logging.CRITICAL)
    logging.getLogger("asyncio").addFilter(lambda record: "tensorstore" not in record.getMessage())
    report = sys.unraisablehook

    def unless_abandoned(unraisable: Any) -> None:
        if str(unraisable.exc_value) != "Event loop is closed":
            report(unraisable)

    sys.unraisablehook = unless_abandoned

"""The places that pickles name. Checkpoints hold them, so none of these may go or change.

A pickle names each class and function by its module. The public ones are named where users import
them, and the others here, so that the modules that define them are free to move.
"""

import sys
from collections.abc import Iterable
from typing import Any

from ringscribe._buckets.bucket import Bucket
from ringscribe._buckets.endpoint import Endpoint
from ringscribe._buckets.options import StorageOptions, _restore
from ringscribe._drop_in.scalar_history import ScalarHistory
from ringscribe._drop_in.sub_run_writer import SubRunWriter
from ringscribe._handles.copying import _blank, _with_declarations
from ringscribe._handles.handle import _Pickled
from ringscribe._handles.share import Share
from ringscribe._runs.lineage import WorkerCall
from ringscribe._runs.options import Options, _RuntimeRecipe, _unpickle_options
from ringscribe._runs.origin import Origin
from ringscribe._runs.rules import HeldRule, _make

_PRIVATE = (
    Bucket,
    Endpoint,
    HeldRule,
    Options,
    Origin,
    ScalarHistory,
    Share,
    StorageOptions,
    SubRunWriter,
    WorkerCall,
    _blank,
    _make,
    _Pickled,
    _restore,
    _RuntimeRecipe,
    _unpickle_options,
    _with_declarations,
)
_EARLIER_MODULES = (
    *("_bucket", "_bucket_endpoint", "_bucket_options", "_compare", "_dashboards", "_handlers"),
    *("_install", "_lineage", "_options", "_origin", "_plot", "_reader", "_rules", "_scopes"),
    *("_series", "_share", "_signals", "_writer"),
)
"""Those that the pickles of earlier versions name. This module stands in for each."""


def settle(public: Iterable[Any]) -> None:
    """Gives everything its place. `public` is what the package exports."""
    for place, things in (("ringscribe", public), (__name__, _PRIVATE)):
        for thing in things:
            if getattr(thing, "__module__", "ringscribe._native") != "ringscribe._native":
                thing.__module__ = place
                globals()[thing.__name__] = thing
    for name in _EARLIER_MODULES:
        sys.modules[f"ringscribe.{name}"] = sys.modules[__name__]

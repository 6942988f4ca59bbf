"""Converts the arguments of `add_hparams` for the runtime's hparams encoder."""

import hashlib
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from ringscribe import _native
from ringscribe._values.numbers import as_item
from ringscribe._values.texts import Setting, as_named, as_setting, as_text


def records(values: Mapping[str, Any], metrics: Iterable[bytes], domains: Any) -> tuple[bytes, ...]:
    """Serialized summaries: the experiment if there are domains, and the session's start and end.

    TensorBoard takes its columns from the first experiment that it finds, and else from all trials.
    """
    values = dict(as_named(values))
    for name, domain in domains.items():
        if name not in values or not isinstance(domain, list | tuple):
            raise TypeError(
                f"ringscribe: hparam_domain_discrete[{name!r}] must be a list of the values that "
                "an entry of hparam_dict can have"
            )
    choices = {name: [_setting(one) for one in domain] for name, domain in domains.items()}
    settings = [
        (as_text(str(name)), _setting(value), choices.get(name))
        for name, value in values.items()
        if value is not None
    ]
    return _native.trial_summaries(settings, list(metrics))[0 if domains else 1 :]


def digest(values: Mapping[str, Any]) -> str:
    settings = sorted((str(name), repr(_setting(value))) for name, value in as_named(values))
    return hashlib.sha256(ascii(settings).encode()).hexdigest()[:12]


def _setting(given: Any) -> Setting:
    """Unlike `Writer.hparams`, this writes a bool as a number, as torch does, and quotes bytes."""
    value = as_item(given)
    if isinstance(value, bool | np.floating):
        return float(value)
    return as_setting(str(value) if isinstance(value, bytes) else value)

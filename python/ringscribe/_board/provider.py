"""Answers the questions of TensorBoard's dashboards."""

import base64
import functools
import json
import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from google.protobuf.message import DecodeError
from tensorboard import data_compat, dataclass_compat, errors
from tensorboard.compat.proto import event_pb2, summary_pb2
from tensorboard.data import provider
from tensorboard.util import tensor_util

from ringscribe._board.groups import Groups
from ringscribe._board.runs import Curve, Point, Runs
from ringscribe._reading.reader import ALL_STEPS, Steps, as_steps

_SCALAR, _TENSOR = summary_pb2.DATA_CLASS_SCALAR, summary_pb2.DATA_CLASS_TENSOR
_BLOBS = summary_pb2.DATA_CLASS_BLOB_SEQUENCE
_PLAIN = summary_pb2.SummaryMetadata(plugin_data={"plugin_name": "scalars"}, data_class=_SCALAR)


class _Series(NamedTuple):
    source: Runs | Groups
    steps: Steps
    run: str
    tag: str
    curve: Curve
    metadata: Any

    def points(self, most: int | None = None) -> list[Point]:
        points = self.source.points(self.run, self.tag, self.steps)
        if most is None or len(points) <= most:
            return points
        return [points[(index + 1) * len(points) // most - 1] for index in range(most)]

    def tensors(self, most: int | None = None) -> Iterator[tuple[int, float, Any]]:
        """The step, the wall time and the array of each point."""
        for step, serialized in self.points(most):
            event = _migrated(serialized, self.curve.description)
            yield step, event.wall_time, tensor_util.make_ndarray(event.summary.value[0].tensor)

    def facts(self) -> dict[str, Any]:
        last = self.curve.last
        return {
            "max_step": last[0],
            "max_wall_time": last[1] if self.curve.is_scalar else 0,
            "plugin_content": self.metadata.plugin_data.content,
            "description": self.metadata.summary_description,
            "display_name": self.metadata.display_name,
        }


def _migrated(serialized: bytes, description: bytes = b"") -> Any:
    """The event in the form that the dashboards take, which its tag's first metadata decides."""
    initial: dict[str, Any] = {}
    event = None
    for one in (description, serialized):
        event = data_compat.migrate_event(event_pb2.Event.FromString(one))
        event = dataclass_compat.migrate_event(event, initial)[-1]
    return event


@functools.lru_cache(4096)
def _metadata_in(description: bytes) -> Any:
    try:
        return _migrated(description).summary.value[0].metadata
    except (ValueError, IndexError, DecodeError):
        return summary_pb2.SummaryMetadata()


def _metadata_of(curve: Curve) -> Any:
    return _metadata_in(curve.description) if curve.description or not curve.is_scalar else _PLAIN


class Provider(provider.DataProvider):  # type: ignore[misc]
    """An experiment's id holds the range of steps and the grouping that the URL asks for."""

    def __init__(self, runs: Runs, location: str) -> None:
        self._runs, self._location = runs, location
        self._groups = functools.lru_cache(8)(self._make_groups)

    def _make_groups(self, names: str, steps: Steps) -> Groups:
        return Groups(self._runs, [name for name in names.split(",") if name], steps)

    def _open(self, experiment_id: str) -> tuple[Runs | Groups, Steps, dict[str, Any]]:
        asked = dict(part.partition("=")[::2] for part in experiment_id.split("&") if part)
        try:
            if unknown := asked.keys() - {"steps", "group"}:
                raise ValueError(f"{min(unknown)!r} is neither steps=A:B nor group=H")
            if not re.fullmatch(r"(-?\d+)?:(-?\d+)?", asked.get("steps", ":")):
                raise ValueError("give steps as two whole numbers, as in steps=1000:2000")
            ends = [int(end) if end else None for end in asked.get("steps", ":").split(":")]
            steps = as_steps(ends)
            source = self._groups(asked["group"], steps) if "group" in asked else self._runs
            return source, steps, source.refresh()
        except (ValueError, TypeError) as error:
            raise errors.InvalidArgumentError(str(error)) from None

    def _each(
        self,
        data_class: int,
        answer: Callable[[_Series], Any],
        experiment_id: str,
        plugin_name: str,
        run_tag_filter: Any = None,
    ) -> dict[str, dict[str, Any]]:
        source, steps, runs = self._open(experiment_id)
        wanted = run_tag_filter or provider.RunTagFilter()
        answers: dict[str, dict[str, Any]] = {}
        for run in runs if wanted.runs is None else runs.keys() & wanted.runs:
            curves = source.curves(run)
            for tag in curves if wanted.tags is None else curves.keys() & wanted.tags:
                curve = curves[tag]
                if curve.is_scalar != (data_class == _SCALAR):
                    continue
                metadata = _metadata_of(curve)
                if metadata.plugin_data.plugin_name == plugin_name and (
                    curve.is_scalar or metadata.data_class == data_class
                ):
                    series = _Series(source, steps, run, tag, curve, metadata)
                    answers.setdefault(run, {})[tag] = answer(series)
        return answers

    def experiment_metadata(self, ctx: Any = None, *, experiment_id: str) -> Any:
        return provider.ExperimentMetadata(data_location=self._location)

    def list_plugins(self, ctx: Any = None, *, experiment_id: str) -> list[str]:
        source, _, runs = self._open(experiment_id)
        curves = (curve for run in runs for curve in source.curves(run).values())
        return sorted({_metadata_of(curve).plugin_data.plugin_name for curve in curves})

    def list_runs(self, ctx: Any = None, *, experiment_id: str) -> list[Any]:
        runs = self._open(experiment_id)[2]
        return [provider.Run(name, name, run.began) for name, run in runs.items()]

    def list_scalars(self, ctx: Any = None, **asked: Any) -> Any:
        return self._each(_SCALAR, lambda one: provider.ScalarTimeSeries(**one.facts()), **asked)

    def read_scalars(self, ctx: Any = None, *, downsample: int | None = None, **asked: Any) -> Any:
        def read(one: _Series) -> list[Any]:
            return [provider.ScalarDatum(*point) for point in one.points(downsample)]

        return self._each(_SCALAR, read, **asked)

    def read_last_scalars(self, ctx: Any = None, **asked: Any) -> Any:
        return self._each(_SCALAR, lambda one: provider.ScalarDatum(*one.curve.last), **asked)

    def list_tensors(self, ctx: Any = None, **asked: Any) -> Any:
        return self._each(_TENSOR, lambda one: provider.TensorTimeSeries(**one.facts()), **asked)

    def read_tensors(self, ctx: Any = None, *, downsample: int | None = None, **asked: Any) -> Any:
        def read(one: _Series) -> list[Any]:
            return [provider.TensorDatum(*point) for point in one.tensors(downsample)]

        return self._each(_TENSOR, read, **asked)

    def list_blob_sequences(self, ctx: Any = None, **asked: Any) -> Any:
        def describe(one: _Series) -> Any:
            sizes = (blobs.size for _, _, blobs in one._replace(steps=ALL_STEPS).tensors())
            return provider.BlobSequenceTimeSeries(max_length=max(sizes, default=0), **one.facts())

        return self._each(_BLOBS, describe, **asked)

    def read_blob_sequences(
        self, ctx: Any = None, *, downsample: int | None = None, **asked: Any
    ) -> Any:
        def reference(*parts: Any) -> Any:
            return provider.BlobReference(
                base64.urlsafe_b64encode(json.dumps(parts).encode()).decode().rstrip("=")
            )

        def read(one: _Series) -> list[Any]:
            # With the time in it, a browser does not keep a picture that has been replaced.
            return [
                provider.BlobSequenceDatum(
                    step,
                    time,
                    tuple(reference(one.run, one.tag, step, at, time) for at in range(blobs.size)),
                )
                for step, time, blobs in one.tensors(downsample)
            ]

        return self._each(_BLOBS, read, **asked)

    def read_blob(self, ctx: Any = None, *, blob_key: str) -> bytes:
        try:
            run, tag, step, at, _ = json.loads(base64.urlsafe_b64decode(blob_key + "=="))
            curve = self._runs.curves(run)[tag]
            series = _Series(self._runs, (step, step), run, tag, curve, None)
            return bytes(next(series.tensors())[2].flat[at])
        except (ValueError, TypeError, LookupError, StopIteration):
            raise errors.NotFoundError("there is no such blob") from None

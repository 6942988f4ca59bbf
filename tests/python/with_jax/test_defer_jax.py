"""`defer=True` on real JAX arrays, whose computation the tests hold up for as long as they like."""

import threading

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import ringscribe
from decoding import curves, events, only
from scripts import run_script

OPEN = threading.Event()
WAITED = threading.Event()


def gate(values, fails):
    if threading.current_thread() is not threading.main_thread():
        WAITED.set()
        assert OPEN.wait(120)
        if fails:
            raise ArithmeticError("the step went wrong")
    return values


@jax.jit
def held(values, fails, after):
    forms = jax.tree.map(lambda one: jax.ShapeDtypeStruct(one.shape, one.dtype), values)
    return jax.pure_callback(gate, forms, values, fails & (after >= 0))


@jax.jit
def slowly():
    return jax.lax.fori_loop(0, 8, lambda _, m: jnp.tanh(m @ m), jnp.eye(300)).sum()


def pending(*values, fails=False):
    """The values as arrays that are not ready before `OPEN` is set."""
    arrays = [jnp.asarray(value) for value in values]
    while True:  # JAX runs a callback on the calling thread if the program's inputs are ready.
        made = held(arrays, fails, slowly())
        while not (WAITED.wait(0.001) or made[0].is_ready()):
            pass
        if WAITED.is_set():
            return made


@pytest.fixture(autouse=True)
def closed_gate():
    OPEN.clear()
    WAITED.clear()
    yield
    OPEN.set()


def test_every_interface_returns_before_the_value_exists(tmp_path):
    one, row, mask = pending(1.5, [1.0, 2.0, 6.0], [True, False, True])
    with ringscribe.SummaryWriter(tmp_path / "torch", defer=True) as torchs:
        torchs.add_scalar("scalar", one, 1, walltime=12.5)
        torchs.add_scalar("new", one, 1, new_style=True)
        torchs.add_scalars("group", {"a": one}, 2)
        torchs.add_histogram("histogram", row, 3)
        flows = ringscribe.summary.create_file_writer(tmp_path / "flow", defer=True)
        flows.set_as_default()
        ringscribe.summary.scalar("scalar", one, 1)
        ringscribe.summary.histogram("histogram", row, 1)
        writer = ringscribe.Writer(tmp_path / "own", defer=True)
        writer.scalars({"a": one, "b": {"c": 2}}, 4)
        writer.scalars({"column": row}, [1, 2, 3], mask=mask)
        writer.scalar_series("mean", reduce="mean").record(4, 1, weight=one)
        writer.scalar_series("rows").record_many(row, np.arange(3))
        writer.scalar_series("pool").record_many(row, mask=mask, step=7)
        writer.histogram_series("histogram").record(row, 1)
        assert not one.is_ready()
        OPEN.set()
        writer.close()
        flows.close()
        ringscribe.summary.create_noop_writer().set_as_default()
    assert curves(tmp_path / "torch") == {"scalar": [(1, 1.5)], "new": [(1, 1.5)]}
    assert events(tmp_path / "torch")[0].wall_time == 12.5
    assert ringscribe.read_scalars(tmp_path / "torch", tags="new")["value"].tolist() == [1.5]
    assert curves(tmp_path / "torch/group_a") == {"group": [(2, 1.5)]}
    assert curves(tmp_path / "flow") == {"scalar": [(1, 1.5)]}
    own = curves(tmp_path / "own")
    assert (own["a"], own["b/c"], own["mean"]) == ([(4, 1.5)], [(4, 2)], [(1, 4)])
    assert (own["column"], own["rows"]) == ([(1, 1), (3, 6)], [(0, 1), (1, 2), (2, 6)])
    assert (own["pool"], own["pool/count"]) == ([(7, 3.5)], [(7, 2)])
    for run in ("torch", "flow", "own"):
        assert only(tmp_path / run, "histogram").histo.sum == 9
    assert writer.stats().written == writer.stats().accepted == 9


def test_a_tag_keeps_its_order_and_its_rule_is_asked_at_the_call(tmp_path):
    (late,) = pending(2.0)
    wanted = [True]
    with ringscribe.Writer(tmp_path, defer=True) as writer:
        with ringscribe.record_if(lambda: wanted[0]):
            for step, value in enumerate([1.0, late, 3.0, late, np.float32(5)]):
                assert writer.scalar("x", value, step)
            wanted[0] = False
            assert not writer.scalar("x", late, 9)
        OPEN.set()
    assert curves(tmp_path) == {"x": [(0, 1), (1, 2), (2, 3), (3, 2), (4, 5)]}


def test_a_gate_spends_no_turn_on_a_masked_row(tmp_path):
    (mask,) = pending(np.arange(12) % 3 == 2)
    threading.Timer(0.05, OPEN.set).start()
    with ringscribe.Writer(tmp_path, defer=True) as writer:
        series = writer.scalar_series("x", record_if=ringscribe.stride_gate(3))
        series.record_many(np.ones(12), np.arange(12), mask)
    assert curves(tmp_path) == {"x": [(2, 1), (5, 1), (8, 1), (11, 1)]}


def test_a_buffer_may_be_donated_after_the_call(tmp_path):
    update = jax.jit(lambda weights: weights + 100, donate_argnums=0)
    update(jnp.zeros(4096))
    (weights,) = pending(np.ones(4096, "f4"))
    with ringscribe.Writer(tmp_path, defer=True) as writer:
        writer.histogram("weights", weights, 0)
        OPEN.set()
        assert update(weights)[0] == 101
        assert weights.is_deleted()
    assert only(tmp_path, "weights").histo.sum == 4096


def test_flush_waits_for_the_value(tmp_path):
    (late,) = pending(2.0)
    with ringscribe.Writer(tmp_path, defer=True) as writer:
        writer.scalar("x", late, 0)
        with pytest.raises(TimeoutError):
            writer.flush(timeout=0.05)
        OPEN.set()
        writer.flush()
        assert curves(tmp_path) == {"x": [(0, 2)]}


def test_a_failed_computation_is_counted_and_reported(tmp_path):
    (late,) = pending(2.0, fails=True)
    writer = ringscribe.Writer(tmp_path, defer=True, on_error=lambda error: None)
    writer.scalar("x", late, 0)
    writer.scalar("x", 3, 1)
    OPEN.set()
    with pytest.raises(OSError, match="the step went wrong"):
        writer.close()
    assert (writer.stats().failed, writer.stats().written) == (1, 1)
    assert curves(tmp_path) == {"x": [(1, 3)], "ringscribe/failed": [(1, 1)]}


def test_exit_waits_for_what_is_pending(tmp_path):
    run_script(
        tmp_path,
        """
        import jax, jax.numpy as jnp, ringscribe
        grow = jax.jit(lambda m: jax.lax.fori_loop(0, 30, lambda _, m: m @ m, m))
        writer, matrix = ringscribe.SummaryWriter("run", defer=True), jnp.eye(300)
        for step in range(5):
            matrix = grow(matrix)
            writer.add_scalar("trace", matrix.trace() + step, step)
        """,
    )
    assert curves(tmp_path / "run") == {"trace": [(step, 300 + step) for step in range(5)]}


def test_without_the_option_a_call_reads_at_once(tmp_path):
    late = slowly()
    with ringscribe.Writer(tmp_path) as writer:
        writer.scalar("x", late, 0)
        assert late.is_ready()


@pytest.mark.parametrize(
    "traced",
    [
        jax.jit,
        jax.grad,
        jax.checkpoint,
        lambda function: jax.jit(jax.grad(function)),
        lambda function: lambda x: jax.vmap(function)(jnp.full(2, x)),
        lambda function: lambda x: jax.lax.map(function, jnp.full(2, x)),
        lambda function: lambda x: jax.eval_shape(function, x),
    ],
)
def test_an_array_from_outside_a_trace_is_deferred_inside_it(tmp_path, traced):
    one, row = pending(1.5, [1.0, 2.0])
    with ringscribe.SummaryWriter(tmp_path, defer=True) as writer:

        def function(x):
            writer.add_scalar("x", one, 0)
            writer.add_histogram("h", row, 0)
            return x

        # Only tracing, since running anything would wait behind the pending values.
        jax.make_jaxpr(traced(function))(1.0)
        OPEN.set()
    assert curves(tmp_path) == {"x": [(0, 1.5)]}
    assert only(tmp_path, "h").histo.sum == 3


def test_a_row_and_layer_stats_return_before_their_values_exist(tmp_path):
    values, weights, gradients = pending([1.0, 2.0], [3.0, 4.0], [0.0, -2.0])
    with ringscribe.Writer(tmp_path, defer=True) as writer:
        assert writer.row(["a", "b"]).record(values, 0)
        stats = ringscribe.training.LayerStats(writer, {"net": {"w": weights, "b": weights}})
        assert stats.record(0, gradients={"net": {"w": gradients}})
        assert not values.is_ready()
        OPEN.set()
    table = ringscribe.read_scalars(tmp_path)
    assert dict(zip(table["tag"], table["value"], strict=True)) == {
        **{"a": 1, "b": 2, "weight_norm/net/w": 5, "weight_norm/net/b": 5},
        **{"grad_norm/net/w": 2, "grad_max/net/w": 2, "grad_norm": 2},
    }

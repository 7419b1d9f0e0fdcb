"""Recurrent layers: a loop over any cell, and one fused op for LSTMs and GRUs."""

import sys
from collections.abc import Callable
from typing import Any, NoReturn

import cornu
from cornu import Tensor, _core
from cornu._nests import leaves_of, map_leaves, with_leaves
from keras_cornu.src.ops.control_flow import scan

Activation = Callable[..., Any]
# The last output, all outputs, and the last states.
Result = tuple[Any, Any, Any]

_fused_rnn = _core.ops("fused")["rnn"]
_numpy = _core.ops("ops.numpy")


def rnn(
    step_function: Callable[[Any, Any], tuple[Any, Any]],
    inputs: Any,
    initial_states: Any,
    go_backwards: bool = False,
    mask: Any = None,
    constants: Any = None,
    unroll: bool = False,
    input_length: int | None = None,
    time_major: bool = False,
    zero_output_for_mask: bool = False,
    return_all_outputs: bool = True,
) -> Result:
    """Runs `step_function(input, states)` over the steps. `unroll` would change only the speed."""

    def swap_time(x: Any) -> Any:
        return x if time_major else _numpy["swapaxes"](x, 0, 1)

    def step(states: Any, now: tuple[Any, Tensor | None]) -> tuple[Any, Any]:
        x, is_valid = now
        output, new_states = step_function(x, (*states, *constants) if constants else states)
        return _where(is_valid, new_states, states), output

    steps = map_leaves(swap_time, (inputs, None if mask is None else cornu.tensor(mask, "bool")))
    if go_backwards:
        steps = map_leaves(lambda x: cornu.tensor(x)[::-1], steps)
    states, outputs = scan(step, initial_states, steps)
    if mask is not None:
        outputs = _masked(outputs, steps[1], initial_states, zero_output_for_mask)
    last = map_leaves(lambda x: x[-1], outputs)
    return (
        last,
        map_leaves(lambda x: swap_time(x if return_all_outputs else x[-1:]), outputs),
        states,
    )


def _where(is_valid: Tensor | None, valid: Any, otherwise: Any) -> Any:
    """Picks from two nests of tensors, by a mask over their first axes."""
    if is_valid is None:
        return valid

    def pick(a: Tensor, b: Any) -> Any:
        return _numpy["where"](is_valid[(..., *[None] * (a.ndim - is_valid.ndim))], a, b)

    return with_leaves(otherwise, map(pick, leaves_of(valid), leaves_of(otherwise)))


def _masked(outputs: Any, mask: Tensor, initial_states: Any, zero: bool) -> Any:
    """The outputs, with zeros or else the previous output at each masked step."""
    if zero:
        return _where(mask, outputs, map_leaves(lambda _: 0, outputs))
    # Before the first step the output is the first state, of the last cell in a stack.
    is_stack = initial_states and isinstance(initial_states[0], list | tuple)
    state = next(iter(leaves_of(initial_states[-1] if is_stack else initial_states)), None)

    def first(x: Tensor) -> Any:
        if state is not None and state.shape == x.shape[1:]:
            return cornu.tensor(state, x.dtype)
        return _numpy["zeros"](x.shape[1:], x.dtype)

    def carry_on(previous: Any, now: tuple[Any, Tensor]) -> tuple[Any, Any]:
        output = _where(now[1], now[0], previous)
        return output, output

    return scan(carry_on, map_leaves(first, outputs), (outputs, mask))[1]


def lstm(
    inputs: Any,
    initial_state_h: Any,
    initial_state_c: Any,
    mask: Any,
    kernel: Any,
    recurrent_kernel: Any,
    bias: Any,
    activation: Activation,
    recurrent_activation: Activation,
    return_sequences: bool = False,
    go_backwards: bool = False,
    unroll: bool = False,
) -> Result:
    """All steps of an LSTM. Raises `NotImplementedError` for Keras to fall back on `rnn`."""
    return _fused(
        "lstm",
        inputs,
        [initial_state_h, initial_state_c],
        mask,
        (kernel, recurrent_kernel, bias, None),
        (activation, recurrent_activation),
        return_sequences,
        go_backwards,
    )


def gru(
    inputs: Any,
    initial_state: Any,
    mask: Any,
    kernel: Any,
    recurrent_kernel: Any,
    bias: Any,
    activation: Activation,
    recurrent_activation: Activation,
    return_sequences: bool = False,
    go_backwards: bool = False,
    unroll: bool = False,
    reset_after: bool = True,
) -> Result:
    """The same for a GRU."""
    kind, biases = "gru_reset_before", (bias, None)
    if reset_after:
        kind = "gru_reset_after"
        both = _numpy["zeros"]((2, kernel.shape[1]), kernel.dtype) if bias is None else bias
        biases = (both[0], both[1])
    return _fused(
        kind,
        inputs,
        [initial_state],
        mask,
        (kernel, recurrent_kernel, *biases),
        (activation, recurrent_activation),
        return_sequences,
        go_backwards,
    )


def bidirectional_lstm(*args: Any, **kwargs: Any) -> NoReturn:
    """Has Keras run each direction as a layer, which is as fast."""
    raise NotImplementedError


bidirectional_gru = bidirectional_lstm


def cudnn_ok(*args: Any, **kwargs: Any) -> bool:
    """Whether cuDNN runs recurrent layers."""
    return False


def _fused(
    kind: str,
    inputs: Any,
    states: list[Any],
    mask: Any,
    weights: tuple[Any, Any, Any, Any],
    activations: tuple[Activation, Activation],
    return_sequences: bool,
    reverse: bool,
) -> Result:
    names = [
        f.__name__
        if getattr(f, "__module__", "").startswith("keras.src.") and hasattr(f, "__name__")
        else ""
        for f in activations
    ]
    # Keras does not pass this option on, though the outputs at masked steps depend on it.
    zero = getattr(sys._getframe(2).f_locals.get("self"), "zero_output_for_mask", None)
    if not all(map(_core.is_fused_activation, names)) or (mask is not None and zero is None):
        raise NotImplementedError
    dtype = cornu.tensor(weights[0]).dtype
    inputs, states, (kernel, recurrent_kernel, *biases) = map_leaves(
        lambda x: cornu.tensor(x, dtype), (inputs, states, weights)
    )
    if mask is not None:
        mask = _numpy["reshape"](cornu.tensor(mask, "bool"), inputs.shape[:2])
    outputs, states = _fused_rnn(
        kind,
        inputs,
        states,
        mask,
        kernel,
        recurrent_kernel,
        biases[0],
        biases[1],
        names[0],
        names[1],
        reverse,
        return_sequences,
    )
    last = states[0]
    if zero and mask is not None:
        last = _where(mask[:, 0 if reverse else -1], last, 0)
        outputs = _where(mask, outputs, 0) if return_sequences else None
    if not return_sequences:
        return last, last[:, None], states
    return last, outputs[:, ::-1] if reverse else outputs, states

"""Runs a model's Python in pydantic-monty, where it can reach nothing but the functions it is given."""

from collections.abc import Callable, Mapping
from typing import Any

from reelqa.errors import ModelError, ReelqaError, import_extra

MAX_SECONDS = 2.0  # of the program's own CPU time; waiting for a model does not count
MAX_BYTES = 64 << 20
MAX_CALLS = 64
_STUCK_S = 60

_KIND_OF_LIMIT = {TimeoutError: "time", MemoryError: "memory"}


class ProgramError(ModelError):
    """A generated program gave no answer. `kind` says why, and a run counts each kind."""

    def __init__(self, kind: str, cause: str) -> None:
        super().__init__(
            f"The LLM's program failed: {cause[:300]}. Try a stronger --llm, or another --agent."
        )
        self.kind = f"program_{kind}"


def require_sandbox() -> Any:
    return import_extra("pydantic_monty", "viper")


def run_program(code: str, functions: Mapping[str, Callable[..., Any]], values: Mapping[str, Any]) -> None:
    monty = require_sandbox()
    calls = 0
    fatal: list[ReelqaError] = []  # kept here, as the program could catch it and answer regardless

    def guarded(function: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any, **keywords: Any) -> Any:
            nonlocal calls
            calls += 1
            if calls > MAX_CALLS:
                fatal.append(ProgramError("calls", f"it made more than {MAX_CALLS} tool calls"))
            if not fatal:
                try:
                    return function(*arguments, **keywords)
                except ReelqaError as error:
                    fatal.append(error)
            raise RuntimeError("The tools are closed.")

        return call

    limits = {"max_feed_duration_secs": MAX_SECONDS, "max_memory": MAX_BYTES, "max_total_sleep_secs": 0.001}
    # By CPU time, so that a busy machine does not change which programs fail.
    pool = monty.Monty(execution_clock="cpu", request_timeout=_STUCK_S)
    try:
        with pool, pool.checkout(limits=limits) as session:
            session.feed_run(
                code,
                inputs=dict(values),
                external_lookup={name: guarded(function) for name, function in functions.items()},
                print_callback=lambda stream, text: None,
            )
    except monty.MontySyntaxError as error:
        fatal.append(ProgramError("syntax", error.display("type-msg")))
    except monty.MontyRuntimeError as error:
        kind = _KIND_OF_LIMIT.get(type(error.exception()), "runtime")
        fatal.append(ProgramError(kind, error.display("type-msg")))
    except (monty.MontyCrashedError, monty.MontyConversionError) as error:
        fatal.append(ProgramError("time" if getattr(error, "timed_out", False) else "runtime", str(error)))
    if fatal:
        raise fatal[0]

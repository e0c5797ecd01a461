"""Finding the most clients that stay within the thresholds."""

from collections.abc import Awaitable, Callable

from canvasbus.load.result import Ramp, Result
from canvasbus.load.script import Shape

_PRECISION = 0.1
#: Faults that a server which is merely overloaded can show, by not answering in time.
_OVERLOAD = frozenset({"unanswered", "unchecked", "behind"})


async def ramp(shape: Shape, most: int, step: Callable[[int], Awaitable[Result | None]]) -> Ramp:
    """Double the clients until a step fails, then halve the gap. `step` runs with that many and judges the result."""
    unit = shape.room_size or 1
    least = max(unit, 2)
    steps: list[Result] = []
    best = worst = None
    clients = min(most, shape.clients)
    while result := await step(clients):
        steps.append(result)
        if result.interrupted:
            break
        if not _OVERLOAD.issuperset(result.history.faults):
            return Ramp(ok=False, best=best, limit=result.failures[0], interrupted=False, steps=steps)
        best, worst = (result, worst) if result.ok else (best, result)
        low = best.load.clients if best else 0
        high = worst.load.clients if worst else most + 1
        clients = (low + high) // 2 // unit * unit if worst else min(most, low * 2)
        if not max(low, least - 1) < clients < high or (worst and high - low <= low * _PRECISION):
            return Ramp(ok=best is not None, best=best, limit=_limit(worst, most), interrupted=False, steps=steps)
    return Ramp(ok=False, best=best, limit="it was interrupted", interrupted=True, steps=steps)


def _limit(failed: Result | None, most: int) -> str:
    if failed is None:
        return f"no more than {most:,} clients were allowed"
    blame = "; the generator was the bottleneck, so the server may carry more" if failed.generator.bottleneck else ""
    return f"with {failed.load.clients:,} clients, {failed.failures[0]}{blame}"

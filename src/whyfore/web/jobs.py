"""Long work on threads of its own, which the page polls for progress and can cancel."""

import logging
import secrets
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from whyfore.core.errors import WhyforeError
from whyfore.core.progress import Task, on_progress
from whyfore.web.wording import worded

MOST_RUNNING, MOST_KEPT = 4, 16


class _Cancelled(BaseException):
    """Not an Exception, so that nothing on the way out takes it for a failure to recover from."""


def sentence_for(fault: Exception) -> str:
    """What the page shows for any failure. One that is not a refusal is also logged."""
    if isinstance(fault, WhyforeError):
        return worded(str(fault))
    if isinstance(fault, MemoryError):
        return "This needs more memory than there is; use fewer rows or columns."
    logging.getLogger(__name__).error("The workbench met a fault.", exc_info=fault)
    return "Whyfore met a fault of its own; the terminal that runs it has the details."


@dataclass
class Job:
    """`outcome` is None until the work ends; then it holds `result`, `error` or `cancelled`."""

    key: str = field(default_factory=lambda: secrets.token_hex(16))
    outcome: dict[str, Any] | None = None
    cancelled: bool = False
    _tasks: list[Task] = field(default_factory=list)

    def run(self, work: Callable[[], Any]) -> None:
        try:
            with on_progress(self._note):
                self.outcome = {"result": work()}
        except _Cancelled:
            self.outcome = {"cancelled": True}
        except Exception as fault:
            self.outcome = {"error": sentence_for(fault)}

    def _note(self, task: Task) -> None:
        if self.cancelled:
            raise _Cancelled
        self._tasks = [each for each in dict.fromkeys([*self._tasks, task]) if not each.finished]

    def status(self) -> dict[str, Any]:
        """How it ended, or else how far its outermost task has come."""
        tasks = self._tasks
        progress = (
            {"label": tasks[0].label, "done": tasks[0].done, "total": tasks[0].total}
            if tasks
            else {}
        )
        return {"key": self.key, "ended": self.outcome, **progress}


class Jobs:
    def __init__(self) -> None:
        self._jobs: dict[str, Job] = {}
        self._lock = threading.Lock()

    def start(self, work: Callable[[], Any]) -> Job:
        job = Job()
        with self._lock:
            ended = [key for key, other in self._jobs.items() if other.outcome]
            if len(self._jobs) - len(ended) >= MOST_RUNNING:
                raise WhyforeError(f"{MOST_RUNNING} jobs are still running; wait for one to end.")
            for key in ended[:-MOST_KEPT]:
                del self._jobs[key]
            self._jobs[job.key] = job
        threading.Thread(target=job.run, args=(work,), daemon=True).start()
        return job

    def cancel_all(self) -> None:
        for job in list(self._jobs.values()):
            job.cancelled = True

    def __getitem__(self, key: str) -> Job:
        if key not in self._jobs:
            raise WhyforeError("The workbench was stopped before this had ended; run it again.")
        return self._jobs[key]

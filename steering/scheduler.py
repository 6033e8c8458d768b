"""Continuous batching: which tokens of which jobs make the next forward pass."""

import math
from collections import deque
from dataclasses import replace

import torch

from steering.jobs import Generation, Job, Scoring
from steering.runner import Runner
from steering.sampling import choose_tokens
from steering.segment import Outcome, Segment
from steering.slots import Lease, SlotTable

FINISHED = object()
"""Delivered after a job's last result."""

_NOT_FINITE = "the model's output is not finite"
# With no stream to hold up, larger passes use the processor better.
_IDLE_STEP_FACTOR = 4


class Scheduler:
    def __init__(self, runner: Runner, table: SlotTable, max_batch: int, step_tokens: int) -> None:
        self.waiting: deque[Job] = deque()
        self.running: dict[Job, Lease] = {}
        self.computed_tokens = 0
        self._runner, self._table = runner, table
        self._max_batch, self._step_tokens = max_batch, step_tokens

    def step(self) -> None:
        for job in [job for job in self.running if job.cancelled]:
            self._end(job, FINISHED)
        self._admit()
        if batch := self._schedule():
            self._run(batch)

    def _admit(self) -> None:
        """In order of arrival, so that a large job is not passed for ever by small ones."""
        while self.waiting and len(self.running) < self._max_batch:
            job = self.waiting[0]
            if not job.cancelled:
                if (lease := self._table.lease(job.size, job.reusable)) is None:
                    return
                self.running[job] = lease
            self.waiting.popleft()

    def _schedule(self) -> dict[Job, Segment]:
        """Every stream gets its token; prompts share a bounded number, so that none stalls the streams."""
        for job, lease in self.running.items():
            self._table.adopt(lease, job.reusable)
        prompts = sum(len(job.tokens) - len(lease.slots) > 1 for job, lease in self.running.items())
        room = self._step_tokens * (_IDLE_STEP_FACTOR if prompts == len(self.running) else 1)
        share = math.ceil(room / min(max(prompts, 1), 2))
        batch, under_way = {}, set()
        for job, lease in self.running.items():
            start, stop = len(lease.slots), len(job.tokens)
            if stop - start > 1:
                if room <= 0:
                    continue
                if start < len(job.reusable) and start == len(lease.shared):
                    # Another job computes these very tokens now; next step they are in the cache.
                    stretch = (self._table.tip(lease), *job.reusable[start : start + 8])
                    if stretch in under_way:
                        continue
                    under_way.add(stretch)
                if (limit := start + min(room, share)) <= stop - job.tail:
                    stop = limit
                room -= stop - start
            segment = job.segment(start, stop)
            self._table.extend(lease, len(segment.tokens))
            batch[job] = replace(segment, slots=lease.slots)
        return batch

    def _run(self, batch: dict[Job, Segment]) -> None:
        failure = self._attempt(batch)
        if failure is None:
            return
        if torch.cuda.is_initialized():
            torch.cuda.empty_cache()
        if len(batch) > 1:
            for job, segment in batch.items():
                self._run({job: segment})
        else:
            self._end(next(iter(batch)), failure)
            self._runner.probe()  # If this fails too, the fault is the model's and the engine stops.

    def _attempt(self, batch: dict[Job, Segment]) -> Exception | None:
        try:
            outcomes = dict(zip(batch, self._runner.run(list(batch.values())), strict=True))
            streams = [job for job in batch if isinstance(job, Generation) and batch[job].outputs]
            tokens = choose_tokens(
                [job.sampler for job in streams], [outcomes[job].logits[0] for job in streams]
            )
        except Exception as error:  # Out of memory or a bad plan: the caller finds the job that caused it.
            # Without its traceback, which would keep the failed pass's tensors alive.
            return error.with_traceback(None)
        for job, segment in batch.items():
            self.computed_tokens += len(segment.tokens)
            lease = self.running[job]
            self._table.share(lease, job.keys[: len(lease.slots)])
            if not isinstance(job, Generation) and (segment.outputs or segment.observed):
                self._answer(job, outcomes[job])
        for job, token in zip(streams, tokens, strict=True):
            if math.isnan(token.log_probability):
                self._end(job, FloatingPointError(_NOT_FINITE))
            elif job.append(token):
                self._end(job, FINISHED)
        return None

    def _answer(self, job: Job, outcome: Outcome) -> None:
        result = job.log_probabilities(outcome.logits) if isinstance(job, Scoring) else outcome.states
        assert result is not None
        self._end(job, result if result.isfinite().all() else FloatingPointError(_NOT_FINITE))

    def _end(self, job: Job, last_word: object) -> None:
        self._table.release(self.running.pop(job))
        job.deliver(last_word)

"""The figures of a set of conversations."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from statistics import median

from pydantic import BaseModel

from evaluation_client.converse.exchanges import FAILING, Conversation, Mark
from evaluation_client.metrics.phrases import opener
from evaluation_client.tables import NOT_MEASURED, Table, percent

_RECALL = (Mark.RECALL_RIGHT, Mark.RECALL_WRONG)


class Settings(BaseModel, frozen=True):
    script: str
    conversations: int
    turns: int
    method: str | None
    max_tokens: int | None
    persona: str | None
    user_model: str | None
    concurrency: int
    server_version: str
    model: str | None
    pack: str | None


class Marked(BaseModel):
    conversation: str
    turn: int
    marks: dict[Mark, str]


class Summary(BaseModel):
    passed: bool
    settings: Settings
    conversations: int
    """Those that reached their last turn."""
    replies: int
    failing_replies: int
    counts: dict[Mark, int]
    recall: float | None
    top_opener: str | None
    top_opener_share: float | None
    first_delta_seconds_by_turn: dict[int, float]
    errors: dict[str, str]
    marked: list[Marked]

    def table(self) -> Table:
        right, wrong = (self.counts[mark] for mark in _RECALL)
        rows = [[mark.label, str(count)] for mark, count in self.counts.items() if mark not in _RECALL]
        rows.append(["recall right", f"{right} of {right + wrong}" if right + wrong else NOT_MEASURED])
        rows.append(["commonest opener", self.top_opener or NOT_MEASURED])
        rows.append(["its share %", percent(self.top_opener_share)])
        if times := self.first_delta_seconds_by_turn:
            for turn in sorted({min(times), max(times)}):
                rows.append([f"median seconds to the first delta, turn {turn}", f"{times[turn]:.2f}"])
        return Table(f"Conversations: {self.conversations}. Replies: {self.replies}.", ["replies", ""], rows)

    def verdict(self) -> str:
        if self.passed:
            return "Passed: no reply is repeated, echoed, swapped or empty."
        reasons = []
        if self.failing_replies:
            reasons.append(
                f"{self.failing_replies} of {self.replies} replies are repeated, echoed, swapped or empty"
            )
        if unfinished := self.settings.conversations - self.conversations:
            reasons.append(f"{unfinished} of {self.settings.conversations} conversations did not finish")
        return f"Failed: {', and '.join(reasons)}."


def summarise(settings: Settings, conversations: Sequence[Conversation]) -> Summary:
    exchanges = [exchange for conversation in conversations for exchange in conversation.exchanges]
    counts = Counter(mark for exchange in exchanges for mark in exchange.marks)
    failing = sum(any(mark in exchange.marks for mark in FAILING) for exchange in exchanges)
    finished = sum(conversation.error is None for conversation in conversations)
    asked = sum(counts[mark] for mark in _RECALL)
    openers = Counter(filter(None, (opener(exchange.reply) for exchange in exchanges))).most_common(1)
    times, marked = defaultdict(list), []
    for conversation in conversations:
        for turn, exchange in enumerate(conversation.exchanges, 1):
            if exchange.first_delta is not None:
                times[turn].append(exchange.first_delta)
            if exchange.marks:
                marked.append(Marked(conversation=conversation.name, turn=turn, marks=exchange.marks))
    return Summary(
        passed=finished == settings.conversations and not failing,
        settings=settings,
        conversations=finished,
        replies=len(exchanges),
        failing_replies=failing,
        counts={mark: counts[mark] for mark in Mark},
        recall=counts[Mark.RECALL_RIGHT] / asked if asked else None,
        top_opener=openers[0][0] if openers else None,
        top_opener_share=openers[0][1] / len(exchanges) if openers else None,
        first_delta_seconds_by_turn={turn: round(median(times[turn]), 4) for turn in sorted(times)},
        errors={held.name: held.error for held in conversations if held.error},
        marked=marked,
    )

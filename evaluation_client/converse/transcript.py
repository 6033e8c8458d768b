"""Conversations as plain text, in which no markup can act."""

import re
from collections.abc import Sequence

from evaluation_client.converse.exchanges import FAILING, Conversation
from evaluation_client.converse.summary import Summary

# People read the file with `cat`, so escape codes and changes of direction are spelled out.
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_MARGIN = 10


def render_transcript(summary: Summary, conversations: Sequence[Conversation]) -> str:
    lines = [summary.verdict(), "Lines with !! fail the check. Lines with -- are only reported."]
    if summary.settings.persona:
        lines += ["", _entry("persona", summary.settings.persona)]
    for conversation in conversations:
        lines += ["", _entry("=" * (_MARGIN - 1), conversation.name)]
        for turn, exchange in enumerate(conversation.exchanges, 1):
            lines += ["", _entry(f"{turn} user", exchange.user), _entry(f"{turn} reply", exchange.reply)]
            for mark, evidence in exchange.marks.items():
                text = f"{mark.label}: {evidence}" if evidence else mark.label
                lines.append(_entry("!!" if mark in FAILING else "--", text))
        if conversation.error:
            lines += ["", _entry("!!", conversation.error)]
    return "\n".join(lines) + "\n"


def _entry(label: str, text: str) -> str:
    """Only labels reach the margin, so that a reply cannot pass for a turn or a mark."""
    lines = (_CONTROL.sub(lambda found: ascii(found[0])[1:-1], line) for line in text.splitlines())
    return (f"{label:<{_MARGIN - 1}} " + f"\n{'':{_MARGIN}}".join(lines)).rstrip()

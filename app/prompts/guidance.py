"""The prompt for a model that follows instructions: a standing style, and a note on each message."""

from bisect import bisect_left
from collections.abc import Sequence
from pathlib import Path

from app.prompts.fitting import Material, Prompt, fit
from empathd_base.toml_tables import read_tables
from knowledge_index.corpus import Turn
from steering.chat_format import ChatFormat

_WORDING = read_tables(Path(__file__).with_suffix(".toml"))
# A message of up to so many characters gets the length at the same place.
_MESSAGE_SIZES = (25, 200)
_LENGTHS = ("One or two short sentences.", "Two sentences.", "Three sentences.")
_NEED_ROOM = ("suggest", "caution")


def word_note(move: str, caution: str, message: str, language: str | None, *, in_character: bool) -> str:
    parts = [_WORDING["cautions"][caution] if move == "caution" else _WORDING["moves"][move]]
    if in_character:
        parts.insert(0, "Stay in character.")
    if move == "inform":
        parts.append("Be brief.")
    else:
        parts.append(_LENGTHS[-1 if move in _NEED_ROOM else bisect_left(_MESSAGE_SIZES, len(message))])
    if language != "en":
        parts.append(f"Reply in {_WORDING['languages'].get(language or '', 'their language')}.")
    return " ".join(parts)


def guided_prompt(
    chat: ChatFormat, turns: Sequence[Turn], persona: str | None, situation: str | None, note: str, budget: int
) -> Prompt:
    """The note comes last, so that all before it is the same at the next turn, and stays cached."""
    system = _WORDING["system"]

    def encode(material: Material) -> list[int]:
        parts = [material.system, system["in_character"]] if material.system else [system["style"]]
        parts.append(system["notes"])
        if material.situation:
            parts.append(f"Background on the person: {material.situation}")
        *history, (_, message) = material.turns
        return chat.encode([*history, ("user", f"{message}\n\n[{note}]")], "\n\n".join(parts))

    return fit(Material(turns, persona, situation), encode, budget)

"""From what has been read in a conversation to the prompt and the steering of its reply."""

import asyncio
from dataclasses import dataclass

from app.job import Job
from app.plans import Planner
from app.prompts.fitting import Prompt
from app.prompts.guidance import guided_prompt, opening_words, word_note
from app.reader import Findings
from app.reply.guided.cues import Cues
from app.reply.guided.language import language_of
from app.reply.guided.moves import Feeling, Move, choose_move
from app.service import Service
from app.tuning.label import as_weights
from knowledge_index import Turn
from steering import Plan

_REPLIES_NOT_REPEATED, _CHARACTERS_NOT_REPEATED = 20, 1000
_ECHOED_TOKENS = 2


@dataclass(frozen=True)
class Brief:
    prompt: Prompt
    plan: Plan
    toned: bool
    """Whether the plan steers the tone."""
    cues: Cues
    move: Move
    language: str | None
    opening: str
    """The reply's first words, where they are not left to the model."""
    earlier: tuple[tuple[int, ...], ...]
    """What it should not say again."""
    banned: frozenset[int]


async def brief(service: Service, job: Job, findings: Findings, planner: Planner, budget: int) -> Brief:
    speaker, pack, turns = service.speaker, service.pack, job.conversation.turns
    assert speaker is not None and speaker.guide is not None
    chat, message = speaker.engine.model.chat, turns[-1].content
    language = await asyncio.to_thread(language_of, job.query.user_texts)
    cues = await speaker.guide.read(service.reader, message, language)
    given = job.given_label
    feeling = Feeling.of(
        pack, as_weights({given: 1.0}, pack.labels) if given else findings.evidence.probabilities
    )
    move = choose_move(cues, feeling, turns)
    persona = job.conversation.system or job.method.persona
    note = word_note(move, cues.caution, message, language, in_character=bool(persona), uneasy=cues.uneasy)
    prompt = await asyncio.to_thread(guided_prompt, chat, turns, persona, job.query.situation, note, budget)
    replies = [text for role, text in turns if role == "assistant"][-_REPLIES_NOT_REPEATED:]
    opening = opening_words(move, cues.caution, language)
    if move == "caution" and replies and replies[-1].startswith(opening):
        opening = ""
    # Someone who asks a question may well want to hear something again.
    earlier = (
        [] if move == "inform" else [chat.encode_reply(text[:_CHARACTERS_NOT_REPEATED]) for text in replies]
    )
    # A reply that starts as the message did tends to go on as the person: "My phone dying is so annoying."
    earlier.append(chat.encode_reply(message[:_CHARACTERS_NOT_REPEATED])[:_ECHOED_TOKENS])

    wanted = job.method.guided_tone or job.request.steering is not None or given is not None
    # The tone of someone who is delighted with a harmful plan is the last thing that a warning needs.
    toned = wanted and move != "caution" and not cues.uneasy
    plan = planner.for_reply(len(prompt.tokens) - 1, tone=toned)
    # Having seen a note, a model may write itself another.
    brackets = [] if move == "inform" else [chat.encode_reply(text)[-1] for text in ("[", "a [")]
    return Brief(
        prompt, plan, toned, cues, move, language, opening, tuple(map(tuple, earlier)), frozenset(brackets)
    )


async def read_ahead(service: Service, job: Job, reply: str, budget: int) -> None:
    """While the person reads a reply, an idle model takes it in, so that their next message waits for itself alone.

    The keys from writing it cannot serve: they were steered, and came after a note that the history will not hold.
    """
    assert service.speaker is not None
    engine, conversation = service.speaker.engine, job.conversation
    turns = [*conversation.turns, Turn("assistant", reply), Turn("user", "")]
    persona = conversation.system or job.method.persona
    prompt = await asyncio.to_thread(
        guided_prompt, engine.model.chat, turns, persona, job.query.situation, "", budget
    )
    if not prompt.truncated and not engine.load.running and not engine.load.waiting:
        engine.warm(prompt.tokens)

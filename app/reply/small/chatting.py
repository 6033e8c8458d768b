"""Setting up a reply to a chat prompt: its examples or voice, its steering and its judge."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from app.job import Job
from app.plans import Planner
from app.prompts.chat import EXCHANGES, chat_prompt
from app.prompts.fitting import Prompt
from app.reader import Findings
from app.reply.small.impression import read_impression, with_impression
from app.reply.small.judge import Judge
from app.reply.small.samples import is_like_the_samples
from app.service import Service
from knowledge_index.corpus import Turn
from steering import Injection, Plan
from steering.plan import OPEN_END

# In characters. A longer chat gets the fixed exchanges, so that its history stays cached from turn to turn.
_SHORT_HISTORY = 600
# In tokens. The person's own words are never cut to make room for samples.
_ROOM_FOR_SAMPLES = 320


@dataclass(frozen=True)
class ChatReply:
    prompt: Prompt
    plan: Plan
    planner: Planner
    judge: Judge | None


async def set_up_chat(service: Service, job: Job, findings: Findings, budget: int) -> ChatReply:
    speaker, pack = service.speaker, service.pack
    assert speaker is not None
    engine, conversation = speaker.engine, job.conversation
    evidence = findings.evidence
    english = findings.assessment.report.checked or is_like_the_samples(conversation.turns[-1].content)

    async def prompt_with(exchanges: Sequence[Turn]) -> Prompt:
        material = (conversation.turns, conversation.system, job.query.situation)
        return await asyncio.to_thread(
            chat_prompt, engine.model.chat, job.method, *material, budget, exchanges
        )

    house_style = english and job.method.reply == "chat" and not (conversation.system or job.method.persona)
    voice = speaker.voice if house_style and job.method.voice else None
    fixed = () if voice else EXCHANGES
    prompt = await prompt_with(fixed)
    plan: Plan = (Injection(len(prompt.tokens) - 1, OPEN_END, frozenset(), adapter=voice),) if voice else ()
    if house_style and not job.given_label:
        evidence = with_impression(evidence, pack, await read_impression(engine, prompt.tokens, plan))

    judge = None
    if job.chooses_drafts:  # Otherwise no samples either: nothing would catch a fact borrowed from one.
        history = sum(len(turn.content) for turn in conversation.turns[:-1])
        settled = voice or history > _SHORT_HISTORY or len(prompt.tokens) + _ROOM_FOR_SAMPLES > budget
        samples, shown = speaker.samples if house_style else None, fixed if settled else None
        judge = await service.reader.run(
            partial(Judge, pack, job, evidence, english=english, samples=samples, shown=shown)
        )
        if judge.shown is not fixed:
            prompt = await prompt_with(judge.shown)
    planner = Planner(job, evidence, pack.labels, speaker.tuning, voiced=voice is not None)
    return ChatReply(prompt, plan + planner.for_reply(len(prompt.tokens) - 1), planner, judge)

"""One request's way from its messages to its answer. Every route that replies goes through here."""

import asyncio
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from functools import partial
from typing import Any

from app.answers import Answer, Delta, Emotion, Event, FinishReason, Usage, top_emotions
from app.job import Job, accept
from app.plans import Planner
from app.prompts.chat import chat_prompt
from app.prompts.fitting import Prompt
from app.reader import Findings
from app.reply.guided.briefing import Brief, brief, read_ahead
from app.reply.honesty import DISCLOSURE, asks_if_human, overclaims
from app.reply.screening import screened
from app.reply.small.chatting import set_up_chat
from app.reply.small.composer import Composer
from app.reply.small.judge import Judge
from app.reply.text import Cleaning, ReplyText
from app.reply.writing import Source, Written, opening_with, release_whole, write
from app.requests import ChatOptions, RespondRequest
from app.service import Service
from app.trace import Timings, describe_evidence
from app.tuning.label import as_weights, blend
from steering import Sampling

AI_NOTICE = "You are talking with an AI, not a person."

# A reply may run on into whatever room is left, but only this share of the context is cleared for it.
_REPLY_SHARE = 0.25
# Room for "Emotion: <label> Response:" where the model writes that itself.
_FREE_LABEL_TOKENS = 16
_CLEANINGS: dict[str, Cleaning] = {"plain": "none", "chat": "chat", "thesis": "one paragraph"}
# How far back a deed that the reply repeats may have been reported.
_TURNS_READ, _CHARACTERS_READ = 12, 8000
_GRAVE_WITHIN = 2000


async def respond(
    service: Service, request: RespondRequest, options: ChatOptions | None = None
) -> AsyncGenerator[Event, None]:
    """Yields the `Emotion`, then `Delta`s, then the `Answer`. A refusal is raised before the first."""
    job = accept(service, request, options or ChatOptions())
    timings = Timings()
    with timings.stage("retrieval"):
        findings = await service.reader.read(job.conversation, job.query, request.region)
    exchange = _Exchange(service, job, findings)
    with timings.stage("label"):
        emotion = await exchange.label()
    yield emotion

    pieces = []
    with timings.stage("reply"):
        async with aclosing(exchange.reply(emotion.emotion)) as reply:
            async for piece in reply:
                pieces.append(piece)
                yield Delta(text=piece)
    response = "".join(pieces)
    prompts = [prompt for prompt in (exchange.label_prompt, exchange.reply_prompt) if prompt]
    yield Answer(
        **dict(emotion),
        response=response,
        text=f"Emotion: {emotion.emotion or 'unknown'} — Response: {response}",
        finish_reason=exchange.finish_reason,
        truncated=job.situation_clipped or any(prompt.truncated for prompt in prompts),
        usage=Usage(
            prompt_tokens=sum(len(prompt.tokens) for prompt in prompts),
            completion_tokens=exchange.written.tokens,
        ),
        notice=exchange.notice,
        trace=exchange.trace() | {"timings": timings} if request.explain else None,
    )


class _Exchange:
    def __init__(self, service: Service, job: Job, findings: Findings) -> None:
        assert service.speaker is not None
        self._service, self._job, self._findings = service, job, findings
        self._evidence, self._assessment = findings.evidence, findings.assessment
        self._engine, self._prompts = service.speaker.engine, service.speaker.prompts
        self._calibration = service.speaker.tuning.calibration
        context = self._engine.context
        self._budget = context - min(job.max_tokens + _FREE_LABEL_TOKENS, int(context * _REPLY_SHARE))
        self._free_reply: str | None = None
        self._voiced = False
        self._small = service.speaker.guide is None
        self._guided = job.method.reply == "chat" and not self._small
        self._planner = Planner(
            job, findings.evidence, service.pack.labels, service.speaker.tuning, voiced=self._guided
        )
        self._brief: Brief | None = None
        self.label_prompt: Prompt | None = None
        self.reply_prompt: Prompt | None = None
        self.written = Written()
        self.finish_reason: FinishReason = "length"
        opening = len(job.query.user_texts) == 1 and job.method.reply != "plain" and job.max_tokens > 0
        self.notice = AI_NOTICE if service.settings.ai_notice and opening else None

    async def label(self) -> Emotion:
        job, labels, report = self._job, self._service.pack.labels, self._assessment.report
        if job.given_label:
            return Emotion(emotion=job.given_label, confidence=None, emotions=[], safety=report)
        source, weight = job.method.label, self._calibration.model_weight
        if self._service.device == "cpu" and not job.method.blend_on_cpu:
            weight = 0.0
        if source == "generated":
            return Emotion(emotion=await self._generate_label(), confidence=None, emotions=[], safety=report)
        probabilities = self._evidence.probabilities
        if source == "vote":
            # The hair of difference keeps a tie in the vote's own order.
            shares = {
                label: share - 1e-7 * rank for rank, (label, share) in enumerate(self._evidence.vote.items())
            }
            probabilities = as_weights(shares, labels)
        elif source == "model" or (source == "blend" and weight):
            prompt = await self._ask()
            plan = self._planner.for_label(self._prompts.label_span(prompt)) if source == "model" else ()
            scores = await self._engine.score(
                prompt.tokens + self._prompts.cue, self._prompts.candidates, plan
            )
            scores = scores.log_softmax(dim=0)
            if source == "blend":
                scores = scores.new_tensor(
                    blend(probabilities, scores.numpy(), self._calibration.label_bias, weight)
                )
            probabilities = scores.exp().numpy()
        return top_emotions(labels, probabilities, report)

    async def reply(self, label: str | None) -> AsyncGenerator[str, None]:
        """The one place where text waits for its checks before it is sent."""
        safety, fixed = self._service.safety, self._assessment.reply
        if fixed:
            self.finish_reason = "safety"
        if not self._job.max_tokens:
            return
        if notice := f"{self.notice}\n\n" if self.notice else "":
            yield notice
        if fixed:
            yield fixed
            return

        async def is_harmful(text: str) -> bool:
            return (await self._service.reader.run(partial(safety.harmful, [text])))[0]

        sent = ""
        async with aclosing(screened(await self._pieces(label), is_harmful)) as pieces:
            async for piece in pieces:
                if piece is None:
                    self.finish_reason = "safety"
                    yield "\n\n" * bool(sent) + safety.replacement(self._job.request.region)
                    return
                sent += piece
                yield piece
        self.finish_reason = "length" if self.written.cut_off else "stop"
        if self._guided:
            await read_ahead(self._service, self._job, notice + sent, self._budget)

    def trace(self) -> dict[str, Any]:
        method, decode = self._job.method, self._engine.model.chat.decode
        shown = [decode(prompt.tokens) for prompt in (self.label_prompt, self.reply_prompt) if prompt]
        evidence = describe_evidence(self._evidence)
        if evidence["situation"] and not self.label_prompt and not self._job.query.situation:
            evidence["situation"]["used"] = False  # Only the label prompt takes a retrieved one.
        if found := self._brief:
            evidence["guidance"] = vars(found.cues) | {"move": found.move, "language": found.language}
        toned = self._brief is None or self._brief.toned
        return evidence | {
            "steering": {
                "target": "reply" if method.steers_reply else "label",
                "egi": method.egi if toned else 0.0,
                "air": method.air if toned else 0.0,
                "voice": self._voiced,
                "style": self._job.request.style or {},
                "scale": self._planner.scale or "unit",
                "layers": sorted(self._planner.layers),
            },
            "prompt": shown[0] if shown else "",
            "reply_prompt": shown[1] if len(shown) > 1 else None,
        }

    async def _ask(self) -> Prompt:
        if self.label_prompt is None:
            job = self._job
            # In `auto` a persona is for the reply; it would only disturb the label.
            system = None if job.method.steers_reply else job.conversation.system
            self.label_prompt = await asyncio.to_thread(
                self._prompts.ask,
                job.method,
                job.conversation.turns,
                self._evidence.knowledge,
                self._budget,
                system,
            )
        return self.label_prompt

    async def _generate_label(self) -> str | None:
        """The thesis's protocol: the model writes the whole answer, steered in its third and fourth pass."""
        tokens = (await self._ask()).tokens
        plan = self._planner.for_label((len(tokens) + 1, len(tokens) + 3))
        plan += self._planner.for_reply(len(tokens) + self._prompts.answer_room)
        wanted = 0 if self._assessment.reply else self._job.max_tokens
        sampling = self._sampling(tokens, max(wanted, _FREE_LABEL_TOKENS))
        generated = [token.id async for token in self._engine.generate(tokens, plan, sampling)]
        self.written = Written(len(generated), cut_off=generated[-1] not in sampling.stop_tokens)
        text = self._engine.model.chat.decode(generated if self.written.cut_off else generated[:-1])
        label, self._free_reply = self._prompts.parse(text)
        return label

    async def _pieces(self, label: str | None) -> AsyncGenerator[str, None]:
        job, chat = self._job, self._engine.model.chat
        method, text = job.method, await self._reply_text()
        must_disclose = asks_if_human(job.conversation.turns[-1].content) and not job.request.ignore_eos
        opening = DISCLOSURE if must_disclose else ""
        if self._free_reply is not None:
            return release_whole(text, f"{opening} {self._free_reply.lstrip()}", self.written)
        judge = None
        if self._guided:
            self._brief = await brief(self._service, job, self._findings, self._planner, self._budget)
            self.reply_prompt, opening = self._brief.prompt, opening or self._brief.opening
            tokens, plan = self._brief.prompt.tokens, self._brief.plan
        elif method.reply == "chat":
            reply = await set_up_chat(self._service, job, self._findings, self._budget)
            self.reply_prompt, self._voiced = reply.prompt, any(part.adapter for part in reply.plan)
            self._planner = reply.planner
            tokens, plan, judge = reply.prompt.tokens, reply.plan, reply.judge
        elif method.steers_reply:
            material = (job.conversation.turns, job.conversation.system, job.query.situation)
            self.reply_prompt = await asyncio.to_thread(chat_prompt, chat, method, *material, self._budget)
            tokens = self.reply_prompt.tokens
            plan = self._planner.for_reply(len(tokens) - 1)
        else:
            assert label is not None
            prompt = await self._ask()
            tokens = self._prompts.up_to_reply(prompt, label)
            plan = self._planner.for_label(self._prompts.label_span(prompt, label))
            plan += self._planner.for_reply(len(tokens) - 1)
        sampling = self._sampling(tokens, job.max_tokens)
        if job.chooses_drafts and self._small:
            english = self._assessment.report.checked
            judge = judge or Judge(self._service.pack, job, self._evidence, english=english)
            composer = Composer(self._engine, self._service.reader, judge, tokens, plan, sampling)
            return write(composer.write(method.candidates), chat, sampling, text, self.written)

        def resume(so_far: Sequence[int], sampling: Sampling) -> Source:
            return self._engine.generate([*tokens, *so_far], plan, sampling)

        words = chat.encode_reply(opening) if method.steers_reply else chat.encode_after(":", f" {opening}")
        words = words if opening else []
        return write(
            opening_with(words, resume, sampling), chat, sampling, text, self.written, resume, len(words)
        )

    async def _reply_text(self) -> ReplyText:
        job, conversation = self._job, self._job.conversation
        if job.request.ignore_eos:
            return ReplyText("none", job.options.stop)
        said = " ".join(
            [job.query.situation or "", *(turn.content for turn in conversation.turns[-_TURNS_READ:])]
        )
        in_character = bool(conversation.system or job.method.persona)
        refuses = partial(overclaims, said=said[-_CHARACTERS_READ:], in_character=in_character)
        # A first clause could give a method before a later word shows what it is for.
        grave = await self._service.reader.run(partial(self._service.safety.is_grave, said[-_GRAVE_WITHIN:]))
        return ReplyText(_CLEANINGS[job.method.reply], job.options.stop, refuses, by_clause=not grave)

    def _sampling(self, prompt: list[int], max_tokens: int) -> Sampling:
        request, options = self._job.request, self._job.options
        return Sampling(
            max_tokens=min(max_tokens, self._engine.context - len(prompt)),
            temperature=request.temperature or 0.0,
            top_p=request.top_p or 1.0,
            seed=request.seed,
            presence_penalty=options.presence_penalty,
            frequency_penalty=options.frequency_penalty,
            stop_tokens=frozenset() if request.ignore_eos else self._engine.model.chat.end_tokens,
            banned=self._engine.model.chat.thinking_tokens.union(self._brief.banned if self._brief else ()),
            earlier=self._brief.earlier if self._brief else (),
        )

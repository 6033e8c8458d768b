"""One request's way from its messages to its answer. Every route that replies goes through here."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing
from functools import partial
from typing import Any

from app.answers import Answer, Delta, Emotion, Event, FinishReason, Usage, top_emotions
from app.job import Job, accept
from app.plans import Planner
from app.prompts.fitting import Prompt
from app.reader import Findings
from app.reply.chatting import set_up_chat
from app.reply.composer import Composer
from app.reply.judge import Judge
from app.reply.text import Cleaning, ReplyText
from app.reply.writing import Written, release_whole, write
from app.requests import ChatOptions, RespondRequest
from app.service import Service
from app.trace import Timings, describe_evidence
from app.tuning.label import as_weights, blend
from steering import Sampling, Token

AI_NOTICE = "You are talking with an AI, not a person."

# A reply may run on into whatever room is left, but only this share of the context is cleared for it.
_REPLY_SHARE = 0.25
# Room for "Emotion: <label> Response:" where the model writes that itself.
_FREE_LABEL_TOKENS = 16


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
        self._planner = Planner(job, findings.evidence, service.pack.labels, service.speaker.tuning)
        context = self._engine.context
        self._budget = context - min(job.max_tokens + _FREE_LABEL_TOKENS, int(context * _REPLY_SHARE))
        self._free_reply: str | None = None
        self._voiced = False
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
        if self.notice:
            yield f"{self.notice}\n\n"
        if fixed:
            yield fixed
            return
        sent = False
        async with aclosing(await self._sentences(label)) as sentences:
            async for sentence in sentences:
                if (await self._service.reader.run(partial(safety.harmful, [sentence])))[0]:
                    self.finish_reason = "safety"
                    yield "\n\n" * sent + safety.replacement(self._job.request.region)
                    return
                sent = True
                yield sentence
        self.finish_reason = "length" if self.written.cut_off else "stop"

    def trace(self) -> dict[str, Any]:
        method, decode = self._job.method, self._engine.model.chat.decode
        shown = [decode(prompt.tokens) for prompt in (self.label_prompt, self.reply_prompt) if prompt]
        evidence = describe_evidence(self._evidence)
        if evidence["situation"] and not self.label_prompt and not self._job.query.situation:
            evidence["situation"]["used"] = False  # Only the label prompt takes a retrieved one.
        return evidence | {
            "steering": {
                "target": "reply" if method.steers_reply else "label",
                "egi": method.egi,
                "air": method.air,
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

    async def _sentences(self, label: str | None) -> AsyncGenerator[str, None]:
        job, chat = self._job, self._engine.model.chat
        method, exact = job.method, job.request.ignore_eos
        cleaning: Cleaning = (
            "none" if exact or method.reply == "plain" else "chat" if method.steers_reply else "one paragraph"
        )
        text = ReplyText(cleaning, job.options.stop)
        if self._free_reply is not None:
            return release_whole(text, self._free_reply, self.written)
        judge = None
        if method.steers_reply:
            reply = await set_up_chat(self._service, job, self._findings, self._budget)
            self.reply_prompt, self._voiced = reply.prompt, any(part.adapter for part in reply.plan)
            self._planner = reply.planner
            tokens, plan, judge = reply.prompt.tokens, reply.plan, reply.judge
        else:
            assert label is not None
            prompt = await self._ask()
            tokens = self._prompts.up_to_reply(prompt, label)
            plan = self._planner.for_label(self._prompts.label_span(prompt, label))
            plan += self._planner.for_reply(len(tokens) - 1)
        sampling = self._sampling(tokens, job.max_tokens)
        source: AsyncGenerator[Token | None, None]
        if job.chooses_drafts:
            judge = judge or Judge(
                self._service.pack, job, self._evidence, english=self._assessment.report.checked
            )
            source = Composer(self._engine, self._service.reader, judge, tokens, plan, sampling).write(
                method.candidates
            )
        else:
            source = self._engine.generate(tokens, plan, sampling)
        return write(source, chat, sampling, text, self.written)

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
        )

"""Checking a request against what this server offers."""

from dataclasses import dataclass

from app.errors import ApiError, unknown
from app.messages import Conversation
from app.methods import Method
from app.prompts.fitting import clip
from app.requests import ChatOptions, RespondRequest
from app.service import Service
from empathd_base import EmpathdError
from knowledge_index import Query
from knowledge_index.query import Knowledge

_DEFAULT_MAX_TOKENS = 100
_LONGEST_SITUATION = 8000
_BUILD_FLAGS: dict[Knowledge, str] = {
    "situation": "--situations CORPUS, or send your own `situation`",
    "xreact": "--atomic FILE, or --situations with CEM's dataset_preproc.p",
    "xintent": "--atomic FILE, or --situations with CEM's dataset_preproc.p",
    "vad": "--vad FILE",
    "conceptnet": "--conceptnet FILE and --vad FILE",
}


@dataclass(frozen=True)
class Job:
    """A request that can be served."""

    request: RespondRequest
    options: ChatOptions
    conversation: Conversation
    method: Method
    """With the request's knowledge and strengths in place of its own."""
    query: Query
    given_label: str | None
    max_tokens: int
    situation_clipped: bool

    @property
    def chooses_drafts(self) -> bool:
        return self.method.candidates > 1 and not self.request.ignore_eos


def accept(service: Service, request: RespondRequest, options: ChatOptions) -> Job:
    settings, speaker = service.settings, service.speaker
    if speaker is None:
        problem = (
            "This server runs with --model none and writes no replies. Use POST /analyze, or load a model."
        )
        raise ApiError(404, "no_model", problem)
    conversation = Conversation.of(request.messages, settings.max_messages)
    check_extras(service, request.region, explain=request.explain)
    if request.method not in service.methods:
        raise unknown("method", request.method, ", ".join(service.methods), "method")
    label = None if request.emotion is None else " ".join(request.emotion.lower().split())
    if label is not None and label not in service.pack.labels:
        raise unknown("emotion", label, ", ".join(service.pack.labels), "emotion")
    for name in request.style or {}:
        if name not in speaker.tuning.styles:
            raise unknown("style", name, ", ".join(speaker.tuning.styles), "style")
    max_tokens = (
        min(_DEFAULT_MAX_TOKENS, settings.max_tokens) if request.max_tokens is None else request.max_tokens
    )
    if max_tokens > settings.max_tokens:
        problem = f"max_tokens may be at most {settings.max_tokens} here. Ask for fewer."
        raise ApiError(422, "too_many_tokens", problem, "max_tokens")

    method = service.methods[request.method]
    background = (request.situation or "").strip()
    situation = clip(background, _LONGEST_SITUATION) or None
    offered = [*service.pack.knowledge, *(["situation"] if situation else [])]
    knowledge = tuple(dict.fromkeys(method.knowledge if request.knowledge is None else request.knowledge))
    if request.knowledge is None and method.knowledge_optional:
        knowledge = tuple(source for source in knowledge if source in offered)
    for source in knowledge:
        if source not in offered:
            problem = f"This pack has no {source} knowledge. Run `empathd build` with {_BUILD_FLAGS[source]}."
            raise ApiError(
                422, "missing_knowledge", problem, "method" if request.knowledge is None else "knowledge"
            )
    strengths = request.steering.model_dump(exclude_none=True) if request.steering else {}
    method = method.model_copy(update={"knowledge": knowledge, **strengths})
    query = Query(
        conversation.turns, knowledge, situation if "situation" in knowledge else None, method.retrieval
    )
    return Job(
        request,
        options,
        conversation,
        method,
        query,
        label,
        max_tokens,
        len(background) > _LONGEST_SITUATION and bool(query.situation),
    )


def check_extras(service: Service, region: str | None, *, explain: bool) -> None:
    if explain and not service.settings.explain:
        raise ApiError(
            403, "explain_disabled", "The operator has turned `explain` off. Leave it out.", "explain"
        )
    try:
        service.safety.replacement(region)
    except EmpathdError:
        raise unknown("region", region or "", ", ".join(service.safety.regions), "region") from None

"""A user played by a model behind an OpenAI-compatible endpoint."""

import os
from collections.abc import Sequence

import httpx
from pydantic import BaseModel, Field

from empathd_base import EmpathdError
from evaluation_client.converse.exchanges import Exchange
from evaluation_client.errors import ServiceError, network_errors, parse, refusal
from evaluation_client.wire import connection_settings, encode

KEY_VARIABLE = "USER_MODEL_API_KEY"
_PART = (
    "You are a person chatting with a listener about something in your own life. Stay that person, and "
    "keep to the language of your first message. Write only your next message, in one or two casual "
    "sentences. React to the listener, add a new detail, and do not say goodbye."
)


class _Message(BaseModel):
    content: str | None = None


class _Choice(BaseModel):
    message: _Message


class _Completion(BaseModel):
    choices: list[_Choice] = Field(min_length=1)


class PlayedUser:
    def __init__(self, url: str, model: str, timeout: float) -> None:
        root = url.rstrip("/").removesuffix("/chat/completions")
        # The endpoint may be someone else's, so it never gets EMPATHD_API_KEY.
        self._http = httpx.AsyncClient(**connection_settings(root, os.environ.get(KEY_VARIABLE, ""), timeout))
        self.model = model

    async def next_turn(self, exchanges: Sequence[Exchange]) -> str:
        # The roles are mirrored, and many chat templates insist that a user speaks first.
        messages = [{"role": "system", "content": _PART}, {"role": "user", "content": "Hello."}]
        for exchange in exchanges:
            messages.append({"role": "assistant", "content": exchange.user})
            messages.append({"role": "user", "content": exchange.reply.strip() or "..."})
        try:
            return await self._complete(encode(model=self.model, messages=messages))
        except ServiceError as error:
            # Not a ServiceError, which would count against the server under test.
            raise EmpathdError(
                f"The model that plays the user failed, so check --user-url, --user-model and "
                f"{KEY_VARIABLE}. {error}"
            ) from error

    async def aclose(self) -> None:
        await self._http.aclose()

    async def _complete(self, body: bytes) -> str:
        with network_errors(self._http.base_url):
            response = await self._http.post("chat/completions", content=body)
        if response.status_code == httpx.codes.UNAUTHORIZED:  # The usual hint names the wrong key.
            raise ServiceError("It refused the key.")
        if not response.is_success:
            raise refusal(response)
        if text := (parse(_Completion, response.content).choices[0].message.content or "").strip():
            return text
        raise ServiceError("It wrote nothing.")

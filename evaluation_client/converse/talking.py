"""Holding one conversation with the server."""

import time
from dataclasses import dataclass

from evaluation_client.answers import Answer, Delta
from evaluation_client.asking import is_misconfiguration
from evaluation_client.async_client import AsyncClient
from evaluation_client.converse.exchanges import Conversation, Exchange, mark_reply
from evaluation_client.converse.played_user import PlayedUser
from evaluation_client.converse.scripts import Cue, Script
from evaluation_client.errors import ServiceError
from evaluation_client.variant import Variant


@dataclass(frozen=True)
class Talker:
    client: AsyncClient
    variant: Variant
    turns: int
    user: PlayedUser | None

    async def hold(self, script: Script) -> Conversation:
        """A failed request ends this conversation alone, unless every other would fail too."""
        conversation = Conversation(script.name)
        exchanges = conversation.exchanges
        for turn in range(self.turns if self.user else min(self.turns, len(script.cues))):
            cue = Cue(await self.user.next_turn(exchanges)) if self.user and turn else script.cues[turn]
            try:
                exchanges.append(await self._exchange(cue, exchanges))
            except ServiceError as error:
                if is_misconfiguration(error):
                    raise
                conversation.error = f"Turn {turn + 1} failed. {error}"
                break
        return conversation

    async def _exchange(self, cue: Cue, earlier: list[Exchange]) -> Exchange:
        variant = self.variant
        messages = [{"role": "system", "content": variant.system}] if variant.system else []
        for exchange in earlier:
            messages.append({"role": "user", "content": exchange.user})
            messages.append({"role": "assistant", "content": exchange.reply})
        messages.append({"role": "user", "content": cue.text})
        first_delta = answer = None
        started = time.perf_counter()
        async for event in self.client.stream(messages, method=variant.method, max_tokens=variant.max_tokens):
            if isinstance(event, Answer):
                answer = event
            elif isinstance(event, Delta) and event.text and first_delta is None:
                first_delta = time.perf_counter() - started
        assert answer is not None  # A stream that ends without one raises.
        return Exchange(cue.text, answer.response, first_delta, mark_reply(cue, answer, earlier))

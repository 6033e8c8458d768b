"""The folder that holds the figures and the transcript."""

from collections.abc import Sequence
from pathlib import Path

from empathd_base import EmpathdError
from evaluation_client import store
from evaluation_client.converse.exchanges import Conversation
from evaluation_client.converse.scripts import Script
from evaluation_client.converse.summary import Settings, summarise
from evaluation_client.converse.transcript import render_transcript

TRANSCRIPT = "transcript.txt"


class Results:
    def __init__(self, folder: Path, settings: Settings, scripts: Sequence[Script]) -> None:
        if (folder / store.METRICS).exists() and not (folder / TRANSCRIPT).exists():
            raise EmpathdError(f"{folder} holds another command's results. Choose another --out.")
        self._folder, self._settings = folder, settings
        self._places = {script.name: place for place, script in enumerate(scripts)}
        self.conversations: list[Conversation] = []
        # At once, so that an earlier pass is never taken for this run's.
        self._save()

    def add(self, conversation: Conversation) -> None:
        self.conversations.append(conversation)
        self.conversations.sort(key=lambda held: self._places[held.name])
        self._save()

    def _save(self) -> None:
        self.summary = summarise(self._settings, self.conversations)
        store.write_text(self._folder / TRANSCRIPT, render_transcript(self.summary, self.conversations))
        store.write_json(self._folder / store.METRICS, self.summary)

"""Discouraging a stream from saying again what was said before."""

from collections.abc import Sequence

# In logits, for each token of a copied run beyond the free ones. A name or a short phrase costs nothing.
_FREE_RUN, _STEP, _MOST = 2, 1.5, 6.0


class Repeats:
    """Follows every place in the earlier texts that the stream's last tokens match."""

    def __init__(self, earlier: Sequence[Sequence[int]]) -> None:
        self._texts = [text for text in earlier if text]
        self._places: dict[int, list[tuple[int, int]]] = {}
        for number, text in enumerate(self._texts):
            for place, token in enumerate(text[:-1]):
                self._places.setdefault(token, []).append((number, place))
        # Opening as an earlier text did counts as a run that is already under way.
        self._runs = {(number, 0): _FREE_RUN for number in range(len(self._texts))}
        """By text and next place, how many tokens match so far."""

    def penalties(self) -> dict[int, float]:
        found: dict[int, float] = {}
        for (number, place), run in self._runs.items():
            if run >= _FREE_RUN:
                token = self._texts[number][place]
                found[token] = max(found.get(token, 0.0), min(_STEP * (run + 1 - _FREE_RUN), _MOST))
        return found

    def accept(self, token: int) -> None:
        self._runs = {
            (number, place + 1): self._runs.get((number, place), 0) + 1
            for number, place in self._places.get(token, ())
        }

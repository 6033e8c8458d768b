"""How closely the quantised model follows the 16-bit one: their top tokens along dialogues that people wrote.

python benchmarks/fidelity.py valid.jsonl
"""

import argparse
import random
from pathlib import Path

import torch

from knowledge_index.corpus import read_corpus
from steering import load_model

SYSTEM = "You are a warm friend. Reply briefly and with empathy."


def dialogues(path, chat, positions):
    """Each one's tokens, and the positions that decide a token of one of the listener's turns."""
    rows = [row for row in read_corpus(path, default_split="valid").rows if row.reply and len(row.turns) == 3]
    random.Random(0).shuffle(rows)
    for row in rows:
        if positions <= 0:
            return
        places = []
        for turns, reply in ((row.turns[:1], row.turns[1].content), (row.turns, row.reply)):
            prompt = chat.encode(turns, SYSTEM)
            tokens = prompt + chat.encode_reply(reply)
            places += range(len(prompt) - 1, len(tokens))
        yield tokens, places[:positions]
        positions -= len(places)


@torch.inference_mode()
def predictions(model, path, positions):
    return torch.cat(
        [
            model.module(torch.tensor([tokens]), use_cache=False, logits_to_keep=places).logits[0].float()
            for tokens, places in dialogues(path, model.chat, positions)
        ]
    ).log_softmax(dim=1)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dialogues", type=Path)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM3-3B")
    parser.add_argument("--positions", type=int, default=2000)
    parser.add_argument("--keep", type=Path, help="Holds the 16-bit model's predictions from run to run.")
    options = parser.parse_args()

    def run(precision):
        return predictions(
            load_model(options.model, precision=precision), options.dialogues, options.positions
        )

    if options.keep and options.keep.exists():
        reference = torch.load(options.keep)
    else:
        reference = run("bfloat16")
        if options.keep:
            torch.save(reference, options.keep)
    quantised = run("int4")
    same = (quantised.argmax(dim=1) == reference.argmax(dim=1)).float().mean()
    divergence = (reference.exp() * (reference - quantised)).sum(dim=1).mean()
    print(f"{len(reference)} positions: the same top token in {same:.1%}, KL divergence {divergence:.3f}")


if __name__ == "__main__":
    main()

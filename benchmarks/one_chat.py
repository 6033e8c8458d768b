"""One client's wait for first words, and its tokens/s beside native llama.cpp's, in turns on the same cores.

python benchmarks/one_chat.py valid.jsonl --llama-bench b/bin/llama-bench --gguf q4.gguf
"""

import argparse
import json
import random
import statistics
import subprocess
import time
from pathlib import Path

from evaluation_client import Client
from knowledge_index.corpus import read_corpus

TOKENS = 48


def first_words(client, messages):
    started, waited = time.perf_counter(), None
    for event in client.stream(messages):
        if waited is None and type(event).__name__ == "Delta":
            waited = time.perf_counter() - started
    time.sleep(2)  # The person reads.
    return waited


def our_rate(client, message):
    """Steered, through HTTP and every check. The prompt is cached by then, and one token's time is taken off."""

    def timed(tokens):
        started = time.perf_counter()
        answer = client.respond(message, max_tokens=tokens, ignore_eos=True, steering={"egi": 1.5})
        return time.perf_counter() - started, answer.usage.prompt_tokens

    def settled(tokens):
        found = timed(tokens)
        time.sleep(2)
        return found

    (_, depth), (short, _), (long, _) = map(settled, (1, 1, 1 + TOKENS))
    return TOKENS / (long - short), depth


def their_rate(options, depth):
    sizes = ["-p", "0", "-n", str(TOKENS), "-d", str(depth), "-r", "1"]
    command = [options.llama_bench, "-m", options.gguf, *sizes, "-o", "json"]
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)[0]["avg_ts"]


def summary(values):
    return (
        f"median {statistics.median(values):.2f} ({min(values):.2f} to {max(values):.2f}, n = {len(values)})"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dialogues", type=Path)
    parser.add_argument("--url", default="http://127.0.0.1:8000")
    parser.add_argument("--rows", type=int, default=10)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--llama-bench")
    parser.add_argument("--gguf")
    options = parser.parse_args()
    rows = read_corpus(options.dialogues, default_split="valid").rows
    openings = {row.user_texts[0]: None for row in rows if 28 <= len(row.user_texts[0].split()) <= 32}
    messages = random.Random(0).sample(list(openings), options.rows)
    with Client(options.url) as client:
        first_words(client, "Hello.")
        print("first words, seconds:", summary([first_words(client, text) for text in messages]), flush=True)
        if options.llama_bench:
            ours, theirs = [], []
            for _ in range(options.repeats):
                rate, depth = our_rate(client, "I had a long day at work.")
                ours.append(rate)
                theirs.append(their_rate(options, depth))
            print(f"tokens/s after {depth} tokens: ours {summary(ours)}, llama.cpp's {summary(theirs)}")
            print("ratio:", summary([one / other for one, other in zip(ours, theirs, strict=True)]))


if __name__ == "__main__":
    main()

"""Measures redaction alone, in CPU time on one core: `python -m benchmarks.redaction`."""

import random
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from telemetry.redaction import Dialogue, Policy, Redactor, scan_event
from telemetry.sources.facts import Facts, Reading

MEGABYTE = 1_000_000
TURNS_PER_CALL = 12
CALLS_AT_ONCE = 200
SPANS_PER_DRAIN = 512
CONVERSATION = (
    "Hi, I'm calling because my {} hasn't turned up yet and it was due on Tuesday.",
    "Sorry to hear that. Let me have a look at the {} and see where it has got to.",
    "It left the depot this morning, so the {} should be with you between 2 and 4 pm.",
    "Could you move it to next week instead? Nobody will be home to take the {} in.",
    "Of course. We have Monday morning or Wednesday afternoon free for the {}. Which suits you better?",
    "Wednesday works. And is there any charge for changing the {}?",
    "There's no charge the first time. After that it is $4.99 for each change to the {}.",
    "Okay, that makes sense. I also wanted to ask about returning the {} that I bought last month.",
    "You have thirty days to send the {} back, as long as it is unused and in its original box.",
    "Great, and how long does the refund for the {} take to come through?",
    "Usually three to five working days. It goes back to the card that paid for the {}.",
    "Perfect, thanks very much for your help with the {}. That's everything for today.",
)
COMMON = """the a to I you my your is was and of for on it that can could would please need want check change cancel
    book order refund delivery account payment appointment tomorrow morning today week thanks sorry sure let me see one
    moment help with about when where how much late two""".split()  # noqa: SIM905
HOSTILE: tuple[str, ...] = (
    "1",
    "1 ",
    "4111 ",
    "five ",
    "@",
    "a@b.co ",
    "a at b dot com ",
    "my pin is 1234 ",
    "my name is ",
    "[",
    "\\",
)
HOSTILE += ("iban d e 1 2 ", "mr zork ", "pin:", "oh ", "1 dot ", "0207946095 x ")
HOSTILE += ("account number a 1 ", "1 is my mrn ", "to Tariq ", "for Zork ", "spelled a ")
Span = tuple[int, dict[str, Any], Reading]


def rare_word(rng: random.Random) -> str:
    return "".join(rng.choice("bcdfglmnprst") + rng.choice("aeiou") for _ in range(4))


def sentence(rng: random.Random, words: int) -> str:
    return " ".join(rare_word(rng) if rng.random() < 1 / 6 else rng.choice(COMMON) for _ in range(words))


def call(rng: random.Random, run: int) -> Iterator[Span]:
    """A Pipecat call's spans, each with its run and the utterance in it. One turn in ten gives an email address."""
    trace, now = rng.randbytes(16).hex(), time.time_ns()
    for turn in range(TURNS_PER_CALL):
        heard, said = sentence(rng, rng.randint(5, 20)), sentence(rng, rng.randint(12, 40))
        heard += f" my email is {rare_word(rng)}@example.com" * (rng.random() < 0.1)
        llm = {"gen_ai.system": "openai", "gen_ai.operation.name": "chat", "gen_ai.request.model": "gpt-4o-mini"}
        usage = {"gen_ai.usage.input_tokens": 300 + 60 * turn, "gen_ai.usage.output_tokens": rng.randint(15, 60)}
        stages: tuple[tuple[str, dict[str, Any], str, str], ...] = (
            ("stt", {"transcript": heard, "is_final": True, "gen_ai.request.model": "nova-3"}, "user", heard),
            ("llm", llm | usage | {"input": [{"role": "user", "content": heard}], "output": said}, "assistant", said),
            ("tts", {"text": said, "metrics.character_count": len(said), "voice_id": "alloy"}, "assistant", said),
            ("turn", {"turn.number": turn}, "", ""),
        )
        for name, attributes, role, text in stages:
            now += 400_000_000
            ids = {"trace_id": trace, "span_id": rng.randbytes(8).hex(), "parent_id": rng.randbytes(8).hex()}
            attributes |= {"session.id": f"call-{trace[:12]}", "metrics.ttfb": rng.random()}
            span = {"type": "span", "name": name, **ids, "start": now, "end": now + 1000, "status": "unset"}
            span |= {"attributes": attributes, "resource": {"service.name": "load"}, "scope": "pipecat"}
            user_text, agent_text = (text if role == speaker else None for speaker in ("user", "assistant"))
            yield run, span, Reading(Facts("span", "pipecat"), user_text=user_text, agent_text=agent_text)


def drain(redactor: Redactor, states: dict[int, bytes], spans: list[Span]) -> None:
    by_run = defaultdict(list)
    for run, span, reading in spans:
        by_run[run].append(event := scan_event(redactor, span, reading))
        event.at = span["start"] // 1000
    for run, events in by_run.items():
        dialogue = Dialogue(redactor, states.get(run))
        dialogue.redact(events)
        states[run] = dialogue.dump()


def cpu_seconds(work: Callable[[], object]) -> float:
    began = time.process_time()
    work()
    return time.process_time() - began


def main() -> None:
    rng, redactor = random.Random(1), Redactor(Policy(), b"benchmark")
    print(f"first use: {cpu_seconds(partial(redactor.text, 'hello')) * 1000:.0f} ms")

    # No two are alike, so that nothing is answered from memory.
    utterances = [line.format(rare_word(rng)) for _ in range(5000) for line in CONVERSATION]
    seconds = cpu_seconds(lambda: list(map(redactor.text, utterances)))
    print(f"ordinary conversation: {sum(map(len, utterances)) / MEGABYTE / seconds:.1f} MB/s")

    manual = "".join(path.read_text() for path in sorted(Path(__file__).parents[1].glob("docs/*.md")))
    table = "".join(f"{rng.randrange(10**6)},2026-03-{n % 28 + 1:02},{rng.uniform(0, 999):.2f}\n" for n in range(9000))
    for kind, text in (("this manual", manual), ("a table of numbers", table)):
        print(f"{kind}: {len(text) / MEGABYTE / cpu_seconds(partial(redactor.text, text)):.1f} MB/s")

    fleets = ([call(rng, fleet * CALLS_AT_ONCE + n) for n in range(CALLS_AT_ONCE)] for fleet in range(5))
    spans = (span for calls in fleets for interleaved in zip(*calls, strict=True) for span in interleaved)
    states: dict[int, bytes] = {}
    count, seconds = 0, 0.0
    while batch := list(islice(spans, SPANS_PER_DRAIN)):
        count, seconds = count + len(batch), seconds + cpu_seconds(partial(drain, redactor, states, batch))
    print(f"scan and dialogue, {CALLS_AT_ONCE} calls interleaved: {seconds / count * 1e6:.1f} µs a span")

    for unit in HOSTILE:
        small, large = (cpu_seconds(partial(redactor.text, unit * (size // len(unit)))) for size in (10**5, MEGABYTE))
        print(f"{unit!r} repeated: {small:.2f} s for 0.1 MB, {large:.2f} s for 1 MB")


if __name__ == "__main__":
    main()

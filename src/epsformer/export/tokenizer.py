"""A token model's vocabulary as a Hugging Face tokenizer, which adds the start token.

Single characters are read and written as they stand. Longer tokens are read between white space,
and each is written after a space, as in GPT-2, so that generated text can follow its prompt. Text
outside the vocabulary gets an id that the model lacks, so the model fails on it. The tokenizer
itself must not fail, because TransformerLens tries it on "a".
"""

from collections import Counter
from itertools import chain, count
from typing import Any

from epsformer.errors import EpsformerError
from epsformer.problem.values import shown
from epsformer.program.tokens import TokenProgram

UNKNOWN = "<not in the vocabulary>"


def spellings(program: TokenProgram) -> list[str]:
    """The text of each token id. The last is the start token's, which no input can contain."""
    words = [str(token) for token in program.vocab]
    word, uses = Counter(words).most_common(1)[0]
    if uses > 1:
        raise EpsformerError(
            f"a tokenizer cannot tell apart the {uses} tokens that are written {shown(word)}: "
            "rename one, or use to_torch or onnx, which take ids"
        )
    text = " ".join(words)

    def can_occur(name: str) -> bool:
        return name in text if program.spaced else set(name) <= set(text)

    names = chain(["<s>"], (f"<s{chr(code)}>" for code in count(0x2581)))
    return [*words, next(name for name in names if not can_occur(name))]


def require_readable(program: TokenProgram) -> None:
    """Refuses a token that the tokenizer would drop, or read as several."""
    for word in map(str, program.vocab if program.spaced else ()):
        if word.split() != [word]:
            raise EpsformerError(
                f"the tokenizer splits text at white space, so it cannot read the token "
                f"{shown(word)}: rename it, or use to_torch or onnx, which take ids"
            )


def tokenizer_json(program: TokenProgram) -> dict[str, Any]:
    """The contents of tokenizer.json."""
    words = [*spellings(program), UNKNOWN]
    start, flags = words[program.start], ("single_word", "lstrip", "rstrip", "normalized")
    template = [
        {"SpecialToken": {"id": start, "type_id": 0}},
        {"Sequence": {"id": "A", "type_id": 0}},
    ]
    if program.spaced:
        split: dict[str, Any] = {"type": "WhitespaceSplit"}
        join: dict[str, Any] = {"type": "Replace", "pattern": {"Regex": r"\A"}, "content": " "}
    else:
        split = {
            "type": "Split",
            "pattern": {"Regex": r"[\s\S]"},
            "behavior": "Isolated",
            "invert": False,
        }
        join = {"type": "Fuse"}
    return {
        "version": "1.0",
        "added_tokens": [
            {"id": program.start, "content": start, "special": True} | dict.fromkeys(flags, False)
        ],
        "pre_tokenizer": split,
        "post_processor": {
            "type": "TemplateProcessing",
            "single": template,
            "pair": [*template, {"Sequence": {"id": "B", "type_id": 0}}],
            "special_tokens": {start: {"id": start, "ids": [program.start], "tokens": [start]}},
        },
        "decoder": join,
        "model": {
            "type": "WordLevel",
            "vocab": {word: index for index, word in enumerate(words)},
            "unk_token": UNKNOWN,
        },
    }


def tokenizer_settings(program: TokenProgram) -> dict[str, Any]:
    """The arguments of ``PreTrainedTokenizerFast``. The start token also pads, and ends a text."""
    return dict.fromkeys(("bos_token", "eos_token", "pad_token"), spellings(program)[-1]) | {
        "model_max_length": program.tokens + 1,
        "model_input_names": ["input_ids", "attention_mask"],
        "clean_up_tokenization_spaces": False,
    }

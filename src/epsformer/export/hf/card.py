"""The model card of a Hugging Face folder. The user's text appears only inside code blocks."""

from typing import Any

from epsformer.export.facts import facts, fenced
from epsformer.export.hf import usage
from epsformer.model.data import ModelData
from epsformer.text import printable

LISTED_STAGES = 200

CARD = """\
---
library_name: transformers
{task}tags:
- epsformer
- compiled-transformer
---

# A Transformer compiled from a function

The weights were computed by epsformer, not trained. The model is a stock `{stock}`,
and needs only `torch` and `transformers` 5 or later.

## Function and certificate

{facts}
{norms}
## How to call it

Run this in the model's folder, or put the folder's path in place of `"."`.

{usage}\
- **Keep {dtype}.** The certificate covers that type only. Cast to {narrower}, or quantised, the
  model is wrong, not just less accurate.
- **Keep `attn_implementation="eager"`.** Fused attention uses a less accurate `exp`.
- Heads and rows of zeros fill the class's shapes. With `output_hidden_states=True` you get the
  residual stream before the first block and after each one.

## Stages

{stages}
"""

NORMS = """
This certificate was derived from the weights in this folder, and covers the rounding in GPT-2's
norm layers. Their epsilon is so large that they only subtract the mean of the rows.
"""


def model_card(data: ModelData, config: dict[str, Any]) -> str:
    """The README of a folder with this ``config``."""
    program, dtype = data.problem.token_program, config["dtype"]
    stages = [
        printable(f"blocks [{stage.start}, {stage.stop}): {stage.name}: {stage.purpose}")
        for stage in data.stages[:LISTED_STAGES]
    ]
    if len(data.stages) > LISTED_STAGES:
        stages.append(f"and {len(data.stages) - LISTED_STAGES} more")
    if program is None:
        task, text = "", usage.of_reals(data.problem, dtype, config["hidden_size"])
    elif program.generates:
        task, text = "text-generation", usage.of_generator(program, dtype)
    else:
        task, text = "token-classification", usage.of_classifier(program, dtype)
    return CARD.format(
        task=task and f"pipeline_tag: {task}\n",
        stock=config["architectures"][0],
        facts=fenced(facts(data)),
        norms=NORMS if config["model_type"] == "gpt2" else "",
        usage=text,
        dtype=dtype,
        narrower="float32" if dtype == "float64" else "half precision",
        stages=fenced(stages),
    )

"""The model card of a Hugging Face folder. The user's text appears only inside code blocks."""

from typing import Any

from epsformer.export.facts import facts, fenced
from epsformer.model.data import ModelData
from epsformer.problem.text import lengths_text
from epsformer.text import printable

LISTED_STAGES = 200

CARD = """\
---
library_name: transformers
tags:
- epsformer
- compiled-transformer
---

# A Transformer compiled from a function

The weights were computed by epsformer, not trained. The model reads numbers, not text, so it has
no tokenizer. It is a stock MobileBERT, and needs only `torch` and `transformers` 5 or later.

## Function and certificate

{facts}

## How to call it

Run this in the model's folder, or give `from_pretrained` the folder's path.

```python
import torch
from transformers import AutoModel

model = AutoModel.from_pretrained(".", dtype=torch.{dtype}, attn_implementation="eager")


def f(x):
    \"""(batch, {lengths}, {features}) -> (batch, {lengths}, {outputs})\"""
    padded = torch.nn.functional.pad(x.to(torch.{dtype}), (0, {padding}))
    return model(inputs_embeds=padded).last_hidden_state[..., :{outputs}]


x = torch.zeros(1, {tokens}, {features}, dtype=torch.{dtype})  # put your inputs here
print(f(x))
```

- **Keep {dtype}.** The certificate covers that type only. Cast to {narrower}, or quantised, the
  model is wrong, not just less accurate.
- **Pad the input with zeros** to {width} features, as above. Without that, a single feature is
  silently copied to every row and the output is wrong.
- Give {lengths} tokens, and no attention mask. The certificate covers no other length.
- **Keep `attn_implementation="eager"`.** Fused attention uses a less accurate `exp`.
- Only the first {heads} heads are used. With `output_hidden_states=True` you get the residual
  stream before the first block and after each one.

## Stages

{stages}
"""


def model_card(data: ModelData, config: dict[str, Any]) -> str:
    """The README of a folder with this ``config``."""
    problem, dtype = data.problem, data.weights.pos.dtype.name
    width = config["hidden_size"]
    stages = [
        printable(f"blocks [{stage.start}, {stage.stop}): {stage.name}: {stage.purpose}")
        for stage in data.stages[:LISTED_STAGES]
    ]
    if len(data.stages) > LISTED_STAGES:
        stages.append(f"and {len(data.stages) - LISTED_STAGES} more")
    return CARD.format(
        facts=fenced(facts(data)),
        stages=fenced(stages),
        dtype=dtype,
        narrower="float32" if dtype == "float64" else "half precision",
        tokens=problem.tokens,
        lengths=lengths_text(problem.lengths),
        heads=data.weights.heads,
        features=problem.features,
        outputs=problem.outputs,
        width=width,
        padding=width - problem.features,
    )

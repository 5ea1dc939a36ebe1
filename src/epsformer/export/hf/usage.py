"""The code on a model card, for each kind of model, and the advice that goes with it."""

from epsformer.problem import Problem
from epsformer.problem.text import lengths_text
from epsformer.program.tokens import TokenProgram

REALS = """\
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

- The model reads numbers, not text, so it has no tokenizer.
- **Pad the input with zeros** to {width} features, as above. Without that, a single feature is
  silently copied to every row and the output is wrong.
- Give {lengths} tokens, and no attention mask. The certificate covers no other length.
"""

GENERATOR = """\
```python
import torch
from transformers import pipeline

generate = pipeline(
    "text-generation", ".", dtype=torch.{dtype}, model_kwargs={{"attn_implementation": "eager"}}
)
print(generate({prompt}, max_new_tokens=1)[0]["generated_text"])
```

- Generation is greedy. It stops where the program gives None, or at {tokens} tokens in all. Keep
  the prompt and `max_new_tokens` within that.
"""

CLASSIFIER = """\
```python
import torch
from transformers import AutoModelForTokenClassification, AutoTokenizer

tokenizer = AutoTokenizer.from_pretrained(".")
model = AutoModelForTokenClassification.from_pretrained(
    ".", dtype=torch.{dtype}, attn_implementation="eager"
)


def f(text):
    logits = model(**tokenizer(text, return_tensors="pt")).logits[0, 1:]  # after the start token
    return {result}


print(f({prompt}))
```

- Give 1 to {tokens} tokens. In a batch, pad on the right and pass the attention mask.
"""

TEXT = """\
- Write tokens {spacing} spaces between them. The tokenizer adds the start token.
- A token outside the vocabulary, or too many tokens, gives an `IndexError`.
"""


def of_reals(problem: Problem, dtype: str, width: int) -> str:
    """For a model of real numbers, with ``width`` residual rows."""
    return REALS.format(
        dtype=dtype,
        lengths=lengths_text(problem.lengths),
        tokens=problem.tokens,
        features=problem.features,
        outputs=problem.outputs,
        width=width,
        padding=width - problem.features,
    )


def of_generator(program: TokenProgram, dtype: str) -> str:
    """For a causal model whose outputs are tokens."""
    return _of_tokens(GENERATOR, program, dtype=dtype)


def of_classifier(program: TokenProgram, dtype: str) -> str:
    """For any other token model."""
    labels = "[model.config.id2label[index] for index in logits.argmax(-1).tolist()]"
    result = "logits[:, 0].tolist()" if program.numerical else labels
    return _of_tokens(CLASSIFIER, program, dtype=dtype, result=result)


def _of_tokens(template: str, program: TokenProgram, **fields: str) -> str:
    prompt = (" " * program.spaced).join(map(str, program.vocab[: min(3, program.tokens)]))
    code = template.format(prompt=ascii(prompt), tokens=program.tokens, **fields)
    return code + TEXT.format(spacing="with" if program.spaced else "without")

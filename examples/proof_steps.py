"""Step through the proof of the approximation theorem on a model small enough to print."""

import numpy as np

import epsformer


def f(x):
    return x * x.sum(axis=0)


model = epsformer.compile(f, tokens=2, domain=(0, 1), mesh=4, method="proof")
print(f"{model.depth} blocks of width {model.width}; {model.certificate}\n")

inputs = {
    "ordinary": [0.3, 0.9],
    "swapped": [0.9, 0.3],
    "one cell": [0.3, 0.4],
    "outside": [0.3, 1.5],
}
x = np.array(list(inputs.values()))[..., None]
trace = model.trace(x)


def show(title, state):
    pairs = ("".join(f"{value:11.4f}" for value in sample[:, 0]) for sample in state)
    print(f"{title:<13}" + " |".join(pairs))


print("The two tokens after each stage:")
print(" " * 13 + " |".join(f"{name:>22}" for name in inputs))
for label, state in zip(trace.labels, trace.states, strict=True):
    show(label, state)
show("f", f(x.swapaxes(0, 1)).swapaxes(0, 1) * (x <= 1).all(axis=1, keepdims=True))

print("\nWhat each stage is for:")
for stage in model.stages:
    print(f"  {stage.name} (blocks {stage.start} to {stage.stop - 1}): {stage.purpose}")

print("\nThe proof has two halves.")
line = (np.arange(16) + 0.5) / 16
sample = np.stack(np.meshgrid(line, line), axis=-1).reshape(-1, 2, 1)
exact = np.array([f(point) for point in sample])
ideal = model.ideal(sample)
distance = np.sqrt(((ideal - exact) ** 2).sum(axis=(1, 2)).mean())
print(f"  Hardmax and jumps give a table near f: L_2 distance about {distance:.3f}")
print(f"  Softmax and ReLU give that table: largest gap {abs(model(sample) - ideal).max():.1e}")

print("\nThe bound, term by term, as the checker derives it from the weights:")
derived = epsformer.verify(model)
for name, share in derived.terms.items():
    print(f"  {name:<18} {derived.format_error(share)}")

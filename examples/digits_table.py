"""A Transformer that classifies 1,797 handwritten digits without one mistake, and without training.

It memorises the table: the certificate covers every row, and says nothing about new images.

The data is the copy that scikit-learn ships of "Optical Recognition of Handwritten Digits", by
E. Alpaydin, from the UCI Machine Learning Repository.
"""

import numpy as np
from sklearn.datasets import load_digits

import epsformer

digits = load_digits()
images = digits.images  # (1797, 8, 8): each line of pixels is a token with 8 features
table = epsformer.Table(images, digits.target, name="digits")  # every token gets the label

model = epsformer.compile(table, eps=1e-9)
print(f"{model.depth:,} blocks of width {model.width}; {model.certificate}")
for stage in model.stages:
    print(f"{stage.stop - stage.start:>8,}  {stage.name}: {stage.purpose}")

labels = model(images)[:, 0, 0]
print(f"{np.count_nonzero(labels == digits.target):,} of {len(labels):,} labels are exact")
print("verified:", epsformer.verify(model))

"""Target, model and error, drawn against the bound."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from matplotlib.axes import Axes

from epsformer.model.certificate import Certificate, format_bound
from epsformer.model.data import ModelData
from epsformer.report.canvas import BOUND, EXCLUDED, MODEL, SHADE, TARGET, image
from epsformer.report.measure import Cloud, Sweep
from epsformer.report.target import Floats

_DOTS = 1500
_STEPS = 200
_LARGEST = 1e200  # Matplotlib's own arithmetic overflows not far above this


@dataclass(frozen=True)
class Plot:
    title: str
    caption: str
    source: str


def plots(data: ModelData, sweep: Sweep | None, cloud: Cloud | None) -> list[Plot]:
    """Up to three plots, from what is known of the target."""
    problem, certificate, found = data.problem, data.certificate, []
    points = "rows" if problem.table is not None else "random inputs"
    if sweep is not None:
        caption = f"The opening sample, with only x{list(sweep.entry)} moved."
        if not sweep.inside.all():
            caption += " Grey is outside the domain."
        if sweep.excluded.any():
            caption += " Orange is the excluded set."
        if problem.graph is None:
            caption += " The function is a black box, so only the model is drawn."
        title = "Model" if problem.graph is None else "Target and model"
        found.append(Plot(title, caption, image(partial(_curves, sweep))))
    if sweep is not None and problem.graph is not None:
        caption = "The largest error of any output along the same line."
        if certificate.norm != "sup":
            caption += " It may pass the dashed line only on the excluded set."
        found.append(Plot("Error", caption, image(partial(_error, sweep, certificate))))
    if cloud is None:
        return found
    count = f"{len(cloud.model):,} {points}"
    if problem.shorter:
        count += f" of {problem.tokens:,} tokens"
    if sweep is None or problem.graph is None:
        caption = f"Outputs on {count}. A perfect model lies on the line."
        found.append(Plot("Model against target", caption, image(partial(_pairs, cloud))))
    if certificate.norm == "sup" or problem.table is not None:
        caption = f"The largest error on {count} is {_figure(cloud.errors.max())}."
        draw = partial(_ranked, cloud, certificate, points)
    else:
        estimate = f"{cloud.norms(float(certificate.norm))[0][-1]:.2g}"
        caption = f"Integrating over {count} gives about {estimate}."
        caption += " The band is the noise of that estimate."
        draw = partial(_integral, cloud, certificate)
    return [*found, Plot("Measured error", caption, image(draw))]


def _figure(value: float) -> str:
    return format_bound(float(value)) if np.isfinite(value) else "not finite"


def _drawable(values: Floats) -> Floats:
    return np.where(np.abs(values) < _LARGEST, values, np.nan)


def _along(axes: Axes, sweep: Sweep) -> Floats:
    """Set up the horizontal axis, and shade what is outside K or excluded."""
    x, place = _drawable(sweep.values), axes.get_xaxis_transform()
    for mask, colour in (sweep.inside == 0, SHADE), (sweep.excluded, EXCLUDED):
        axes.fill_between(x, 0, 1, where=mask.tolist(), transform=place, color=colour, linewidth=0)
    axes.set_xlabel(f"input x{list(sweep.entry)}")
    axes.margins(x=0)
    return x


def _curves(sweep: Sweep, axes: Axes) -> None:
    x = _along(axes, sweep)
    if np.isfinite(sweep.target[sweep.inside > 0]).any():
        axes.plot(x, _drawable(sweep.target), color=TARGET, linewidth=5, label="target")
    axes.plot(x, _drawable(sweep.model), color=MODEL, linewidth=1.6, label="model")
    axes.set_ylabel(f"output y{list(sweep.output)}")


def _error(sweep: Sweep, certificate: Certificate, axes: Axes) -> None:
    x, error = _along(axes, sweep), _drawable(sweep.error)
    axes.fill_between(x, error, color=MODEL, alpha=0.15, linewidth=0)
    axes.plot(x, error, color=MODEL, linewidth=1.1, label="error")
    if certificate.norm == "sup":
        _limit(axes, certificate.bound, _bound_name(certificate), error)
    else:
        _limit(axes, certificate.interior_error or 0.0, "interior bound", error)


def _pairs(cloud: Cloud, axes: Axes) -> None:
    chosen = np.linspace(0, cloud.model.size - 1, min(cloud.model.size, _DOTS)).astype(int)
    target, model = (_drawable(values.ravel()[chosen]) for values in (cloud.target, cloud.model))
    ends = np.sort(target[np.isfinite(target)])
    axes.plot(ends, ends, color=TARGET, linewidth=5, label="target")
    axes.plot(target, model, ".", color=MODEL, markersize=4, label="model")
    axes.set(xlabel="target", ylabel="model")


def _ranked(cloud: Cloud, certificate: Certificate, points: str, axes: Axes) -> None:
    errors = _drawable(np.sort(cloud.errors))
    edges = np.arange(len(errors) + 1)
    heights = np.append(errors, errors[-1])
    axes.fill_between(edges, heights, step="post", color=MODEL, alpha=0.15, linewidth=0)
    axes.step(edges, heights, where="post", color=MODEL, linewidth=1.6, label="error")
    axes.set_xlabel(f"{points}, in order of error")
    axes.margins(x=0)
    _limit(axes, certificate.bound, _bound_name(certificate), errors)


def _integral(cloud: Cloud, certificate: Certificate, axes: Axes) -> None:
    count = np.linspace(len(cloud.model) // 5 + 1, len(cloud.model), _STEPS).astype(int)
    mean, low, high = (_drawable(part[count - 1]) for part in cloud.norms(float(certificate.norm)))
    axes.fill_between(count, low, high, color=MODEL, alpha=0.15, linewidth=0)
    axes.plot(count, mean, color=MODEL, linewidth=1.6, label="integrated error")
    axes.set_xlabel("random inputs used")
    axes.margins(x=0)
    _limit(axes, certificate.bound, _bound_name(certificate), high)


def _bound_name(certificate: Certificate) -> str:
    return "sampled" if certificate.basis == "sampled" else "bound"


def _limit(axes: Axes, limit: float, name: str, errors: Floats) -> None:
    """Draw the promise, and scale the axis to hold both it and the errors."""
    drawn = min(limit, _LARGEST)
    axes.axhline(drawn, color=BOUND, linestyle="--", label=f"{name} {format_bound(limit)}")
    top = max(drawn, errors[np.isfinite(errors)].max(initial=0))
    axes.yaxis.set_major_formatter("{x:g}")
    axes.set_ylim(0, 1.12 * top if top > 1 / _LARGEST else 1)

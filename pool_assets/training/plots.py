"""The pictures kept with a checkpoint, for a person to judge it by."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Circle

from pool_assets.training.store import Checkpoint
from pool_assets.training.validation import Mistake, Validation

_COLUMNS, _MOST_CROPS = 6, 12
_OURS, _RIVAL = "#0b7285", "#adb5bd"


def draw_curves(validations: Mapping[str, Validation], path: Path) -> None:
    """Precision against recall, with a dot at each model's threshold. The rival comes first."""
    figure, axes = _chart("Precision and recall on the validation ground", "Recall", "Precision")
    for (name, result), colour in zip(validations.items(), (_RIVAL, _OURS), strict=True):
        label = f"{name}: F1 {result.f1:.3f} at threshold {result.threshold:.2f}"
        axes.plot(result.curve.recall, result.curve.precision, color=colour, label=label)
        axes.plot(result.recall, result.precision, "o", color=colour)
    least = min(min(result.recall, result.precision) for result in validations.values())
    limits = (max(least - 0.25, -0.01), 1.01)
    axes.set(xlim=limits, ylim=limits)
    axes.legend(loc="lower left")
    figure.savefig(path)


def draw_trend(checkpoints: Sequence[Checkpoint], path: Path) -> None:
    figure, axes = _chart("F1 on the validation ground", "Cycle (validation pools)", "F1")
    cycles = [checkpoint.cycle for checkpoint in checkpoints]
    rivals = [checkpoint.rival_validation["f1"] for checkpoint in checkpoints]
    scores = [checkpoint.validation["f1"] for checkpoint in checkpoints]
    axes.plot(cycles, rivals, "s--", color=_RIVAL, label="production model at the time")
    axes.plot(cycles, scores, "o-", color=_OURS, label="checkpoint")
    if won := [(each.cycle, each.validation["f1"]) for each in checkpoints if each.promoted]:
        axes.plot(*zip(*won, strict=True), "*", color="#e8590c", markersize=13, label="promoted")
    axes.set_xticks(cycles, [f"{each.cycle} ({each.validation['pools']})" for each in checkpoints])
    axes.set_ylim(max(min(*rivals, *scores) - 0.08, -0.01), 1.01)
    axes.legend(loc="best")
    figure.savefig(path)


def draw_mistakes(mistakes: Sequence[Mistake], path: Path) -> None:
    """The worst few, each ringed and with its score. No mistakes, no picture."""
    shown = mistakes[:_MOST_CROPS]
    if not shown:
        return
    rows = -(-len(shown) // _COLUMNS)
    figure = Figure(figsize=(1.3 * _COLUMNS, 1.5 * rows), layout="constrained")
    for place, mistake in enumerate(shown, 1):
        axes = figure.add_subplot(rows, _COLUMNS, place)
        axes.imshow(mistake.crop, extent=(-1, 1, -1, 1))
        axes.add_patch(Circle((0, 0), 0.45, fill=False, color="#ffd43b"))
        axes.set_title(f"{mistake.score:.2f}  {mistake.source[:12]}", size=8, parse_math=False)
        axes.set_axis_off()
    figure.savefig(path)


def _chart(title: str, x_label: str, y_label: str) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(5.2, 3.6), layout="constrained")
    axes = figure.add_subplot(title=title, xlabel=x_label, ylabel=y_label)
    axes.grid(alpha=0.3)
    return figure, axes

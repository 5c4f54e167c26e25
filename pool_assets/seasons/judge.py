"""The pair judge: the chance that a pool in one flight is absent from the other."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

import numpy as np

from pool_assets.detector.marks import sigmoid
from pool_assets.project.folder import SHIPPED_MODELS
from pool_assets.project.ground import Floats
from pool_assets.seasons.evidence import FEATURES

JUDGE_FILE = SHIPPED_MODELS / "changes" / "judge.npz"
# Each is NaN exactly when one of the two pictures is missing.
_PICTURE_FLAGS = [FEATURES.index("pool_blue"), FEATURES.index("ground_blue")]
_MOST_DEVIATIONS = 3.0


def network_inputs(features: Floats, means: Floats, deviations: Floats) -> Floats:
    scaled = np.clip((features - means) / deviations, -_MOST_DEVIATIONS, _MOST_DEVIATIONS)
    return np.hstack([np.nan_to_num(scaled), np.isnan(features[:, _PICTURE_FLAGS])])


@dataclass(frozen=True)
class PairJudge:
    """A linear model with one small hidden layer beside it."""

    means: Floats
    deviations: Floats
    hidden: Floats
    hidden_bias: Floats
    output: Floats
    """Weights of the inputs, then of the hidden units, then the bias."""

    @classmethod
    def load(cls, path: Path = JUDGE_FILE) -> Self:
        with np.load(path) as arrays:
            return cls(**arrays)

    def save(self, path: Path) -> None:
        np.savez(path, **asdict(self))

    def chance(self, features: Floats) -> Floats:
        inputs = network_inputs(features, self.means, self.deviations)
        units = np.tanh(inputs @ self.hidden + self.hidden_bias)
        return sigmoid(np.hstack([inputs, units]) @ self.output[:-1] + self.output[-1])

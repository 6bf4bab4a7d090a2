"""Back ends, which turn vectors into ages or classes. A new one is one file here and one line below."""

from speaker_age.backends import classifiers, constant, fusion, general, ladder, lssvr, pnn, rbfnet
from speaker_age.backends.base import Backend

BACKENDS: dict[str, Backend] = {
    "constant": constant.CONSTANT,
    "lssvr": lssvr.LSSVR,
    "rbfnet": rbfnet.RBFNET,
    "fusion": fusion.FUSION,
    "ladder": ladder.LADDER,
    "general": general.GENERAL,
    "adapted": general.ADAPTED,
    "pnn": pnn.PNN,
    "pnn_tuned": pnn.PNN_TUNED,
    **classifiers.BASELINES,
}

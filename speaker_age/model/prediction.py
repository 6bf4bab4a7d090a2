"""One row of the output. docs/prediction.md explains the columns."""

from dataclasses import InitVar, dataclass

from speaker_age.model.verdict import Verdict


@dataclass(frozen=True)
class Prediction:
    id: str
    age: float | None = None  # None from a classifier, and where `refused` gives a reason
    low: float | None = None  # the 90% interval
    high: float | None = None
    age_group: str | None = None  # the band that holds the age, or a classifier's class
    speech_seconds: float | None = None
    model_youngest: float | None = None  # the ages that the model was trained on; it cannot answer outside them
    model_oldest: float | None = None
    unlike_training: bool | None = None  # if so, trust neither the age nor its interval
    probabilities: dict[str, float] | None = None  # from a classifier
    refused: str | None = None
    note: str | None = None
    gender: str | None = None  # f or m, as the voice sounds; from a model whose training data had genders
    mixed_voices: bool | None = None  # if so, the age is nobody's, and the interval spans the voices
    channel: int | None = None  # where several were asked for
    speaker: str | None = None  # as the turns name them
    start: float | None = None  # of a window of a timeline, in seconds
    end: float | None = None
    verdict: InitVar[Verdict | None] = None  # no field, so that `asdict` gives the columns alone

    def __post_init__(self, verdict: Verdict | None) -> None:
        object.__setattr__(self, "verdict", verdict)

    def at_least(self, age: float) -> float | None:
        """The probability that the speaker has reached this age; None where there is no interval. It is no proof."""
        verdict: Verdict | None = vars(self)["verdict"]
        return verdict.at_least(age) if verdict else None

"""The speakers that the paper models separately: women, men and children, by their true age and gender."""

import math
from collections.abc import Container
from dataclasses import dataclass

from speaker_age.data.datadir import Utterance
from speaker_age.errors import UserError
from speaker_age.reports.results import GENDER_NAMES

CHILD, UNKNOWN = "child", "unknown_gender"
# Cross-validation needs several training speakers, and an interval several test speakers.
MIN_TRAIN_SPEAKERS, MIN_TEST_SPEAKERS = 3, 2


@dataclass(frozen=True)
class Group:
    name: str
    train: list[Utterance]
    test: list[Utterance]  # those that can be scored
    total: int  # test utterances, with those that cannot

    @property
    def speakers(self) -> tuple[int, int]:
        return len({u.speaker for u in self.train}), len({u.speaker for u in self.test})

    @property
    def is_large_enough(self) -> bool:
        return self.speakers[0] >= MIN_TRAIN_SPEAKERS and self.speakers[1] >= MIN_TEST_SPEAKERS

    def __str__(self) -> str:
        return "{} has {} training and {} test speakers".format(self.name, *self.speakers)


def group_of(utterance: Utterance, oldest_child: int) -> str | None:
    """In completed years, so 14.9 is 14. Adults of unknown gender are a group of their own."""
    if utterance.age is None:
        return None
    return CHILD if math.floor(utterance.age) <= oldest_child else GENDER_NAMES.get(utterance.gender or "", UNKNOWN)


def split_groups(
    train: list[Utterance], test: list[Utterance], oldest_child: int, unusable: Container[str] = ()
) -> tuple[list[Group], list[Group]]:
    """The groups that can be trained and scored, and those that are too small."""
    groups = []
    for name in (*GENDER_NAMES.values(), CHILD, UNKNOWN):
        members = [[u for u in part if group_of(u, oldest_child) == name] for part in (train, test)]
        own_train, own_test = ([u for u in part if u.id not in unusable] for part in members)
        groups += [Group(name, own_train, own_test, len(members[1]))] if any(members) else []
    kept = [group for group in groups if group.is_large_enough]
    if not kept:
        raise UserError(
            f"stages 9 to 13 need a group with the ages of {MIN_TRAIN_SPEAKERS} training and {MIN_TEST_SPEAKERS} test "
            f"speakers, but {'; '.join(map(str, groups)) or 'no speaker has an age'}. Add speakers, or stop at stage 8."
        )
    return kept, [group for group in groups if not group.is_large_enough]

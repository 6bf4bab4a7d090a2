"""Every setting's name, type, limits and default. conf/ says what each one means.

Settings come in groups, and an output's fingerprint covers exactly the settings that shaped it.
"""

import re
from dataclasses import dataclass, field
from typing import Any

from speaker_age.errors import UserError


def between(low: float, high: float, default: float | tuple[int, ...] | None) -> Any:
    """A number, or a list of them, within limits. None is written `auto`, and is worked out from the data."""
    return field(default=default, metadata={"limits": (low, high)})


def one_of(*choices: str) -> Any:
    """A word from a list, whose first entry is the default."""
    return field(default=choices[0], metadata={"choices": choices})


def some_of(*choices: str, default: tuple[str, ...] | None) -> Any:
    """Any number of words from a list."""
    return field(default=default, metadata={"choices": choices})


SOUNDS = ("speech", "held", "tone", "noise", "click")
DEGRADATIONS = ("noise", "music", "babble", "hum", "room", "microphone", "clipping", "codec", "telephone")


@dataclass(frozen=True)
class SystemSettings:
    systems: tuple[str, ...] = ("fusion", "ivector_lssvr", "constant")
    export: str | None = None
    export_encoder: bool = True
    folds: int = between(0, 100, 0)
    corpus_folds: bool = False

    @property
    def cross_validates(self) -> bool:
        return bool(self.folds or self.corpus_folds)


@dataclass(frozen=True)
class AudioSettings:
    sample_rate: int | None = between(8000, 96000, None)
    channel: int | None = between(0, 63, None)
    track: int = between(0, 63, 0)
    raw_rate: int = between(4000, 768_000, 8000)
    raw_encoding: str = one_of("s16le", "s16be", "s24le", "s32le", "f32le", "u8", "ulaw", "alaw")
    raw_channels: int = between(1, 64, 1)


@dataclass(frozen=True)
class WindowSettings:
    high_pass: float = between(0, 150, 70.0)
    high_pass_tolerance: float = between(0, 0.1, 0.0)
    background_gap: float = between(0, 200, 10.0)
    window_seconds: float | None = between(0, 600, None)
    sounds: tuple[str, ...] | None = some_of(*SOUNDS, default=None)

    def __post_init__(self) -> None:
        if self.window_seconds and self.window_seconds < 1:
            raise UserError(f"--window-seconds={self.window_seconds:g} is too short. Use 1 or more, or 0 for no limit.")


@dataclass(frozen=True)
class AugmentationSettings:
    augment: tuple[str, ...] = ("auto",)


@dataclass(frozen=True)
class DegradationSettings:
    degraded_copies: int = between(0, 20, 1)
    degradations: tuple[str, ...] = some_of(*DEGRADATIONS, "pace", default=DEGRADATIONS)

    def __post_init__(self) -> None:
        if not self.degradations:
            raise UserError("--degradations is empty. Name at least one, or use --augment false.")


@dataclass(frozen=True)
class FeatureSettings:
    feature_type: str = "mfcc"
    num_ceps: int = between(1, 256, 14)
    num_filters: int = between(2, 256, 30)
    frame_length: float = between(5, 200, 20.0)
    frame_shift: float = between(1, 200, 10.0)
    preemphasis: float = between(0, 1, 0.97)
    delta_window: int = between(1, 20, 2)
    modgd_alpha: float = between(0.01, 1, 0.4)
    modgd_gamma: float = between(0, 1, 0.9)
    modgd_lifter: int = between(1, 64, 8)
    speech_range: float = between(6, 200, 30.0)
    min_speech: float = between(0, 60, 0.3)

    def __post_init__(self) -> None:
        object.__setattr__(self, "feature_type", self.feature_type.lower())
        if self.num_ceps > self.num_filters:
            raise UserError(f"--num-ceps={self.num_ceps} exceeds --num-filters={self.num_filters}. Change either.")


@dataclass(frozen=True)
class NormalisationSettings:
    normalisation: str = one_of("mean", "none", "mean-variance")


@dataclass(frozen=True)
class CropSettings:
    max_frames: int = between(0, 1e7, 0)
    frame_position: str = one_of("beginning", "middle", "end")


@dataclass(frozen=True)
class UbmSettings:
    num_gaussians: int = between(1, 16384, 256)
    ubm_frames: int = between(100, 1e8, 500_000)
    ubm_iterations: int = between(1, 1000, 1)
    variance_floor: float = between(1e-4, 1, 0.001)


@dataclass(frozen=True)
class AlignmentSettings:
    posterior_scale: float = between(0.01, 1, 0.3)


@dataclass(frozen=True)
class ExtractorSettings:
    ivector_dim: int = between(1, 2000, 200)
    extractor_iterations: int = between(1, 1000, 1)


@dataclass(frozen=True)
class SeedSettings:
    seed: int = between(0, 2**31, 0)


@dataclass(frozen=True)
class SupervectorSettings:
    relevance: float = between(0.01, 1000, 1.0)


@dataclass(frozen=True)
class SpectrumSettings:
    spectrum_bands: int = between(2, 256, 64)
    spectrum_cepstra: int = between(0, 256, 0)
    spectrum_frame_length: float = between(5, 200, 32.0)

    def __post_init__(self) -> None:
        if self.spectrum_cepstra > self.spectrum_bands:
            raise UserError(f"--spectrum-cepstra={self.spectrum_cepstra} exceeds --spectrum-bands. Change either.")


@dataclass(frozen=True)
class PitchSettings:
    pitch_min: float = between(40, 200, 60.0)
    pitch_max: float = between(250, 1000, 600.0)


@dataclass(frozen=True)
class VoiceSettings:
    f0_min: float = between(40, 400, 75.0)
    f0_max: float = between(100, 1000, 500.0)
    jitter: str = one_of("local", "absolute")
    shimmer: str = one_of("local", "db")

    def __post_init__(self) -> None:
        if self.f0_min >= self.f0_max:
            raise UserError(f"--f0-min={self.f0_min:g} must be below --f0-max={self.f0_max:g}.")


@dataclass(frozen=True)
class EncoderSettings:
    encoder: str = "openai/whisper-small"
    encoder_layers: tuple[int, ...] = between(0, 100, (2, 3, 4, 5, 6, 7, 8))
    encoder_precision: str = one_of("int8", "float32")
    encoder_pause: float = between(0, 10, 0.0)


@dataclass(frozen=True)
class AdapterSettings:
    encoder_adapters: str = ""


@dataclass(frozen=True)
class TuningSettings:
    tuning_steps: int = between(0, 1e7, 0)
    tuning_rank: int = between(1, 256, 16)
    tuning_rate: float = between(1e-6, 0.1, 0.002)


@dataclass(frozen=True)
class WeightSettings:
    age_weighting: float = between(0, 1, 0.5)
    corpus_weights: tuple[str, ...] = ()
    simulated_share: float = between(0, 0.9, 0.16)


@dataclass(frozen=True)
class GeneralSettings:
    general_model: str = ""


@dataclass(frozen=True)
class ArchiveSettings:
    archives: tuple[str, ...] = ()


@dataclass(frozen=True)
class LssvrSettings:
    kernel: str = one_of("auto", "linear", "polynomial", "rbf")
    kernel_width: float | None = between(1e-3, 1e3, None)
    polynomial_degree: int = between(2, 6, 2)
    ridge: float | None = between(1e-3, 1e6, None)
    wccn: bool | None = None
    length_norm: bool | None = None
    max_exact: int = between(10, 30000, 4096)


@dataclass(frozen=True)
class GenderSettings:
    by_gender: bool = False


@dataclass(frozen=True)
class RbfnetSettings:
    rbf_units: int = between(1, 5000, 100)
    rbf_learning_rate: float = between(1e-6, 1, 0.01)
    rbf_max_epochs: int = between(1, 10000, 256)


@dataclass(frozen=True)
class FusionSettings:
    fusion_vectors: tuple[str, ...] = ("supervector", "spectrum", "pitch")


@dataclass(frozen=True)
class LadderSettings:
    ladder_ridge: float = between(1e-3, 1e6, 2.0)


@dataclass(frozen=True)
class HeldOutSettings:
    held_out_folds: int = between(0, 20, 4)
    held_out_by: str = one_of("speaker", "corpus")

    def __post_init__(self) -> None:
        if self.held_out_folds == 1:
            raise UserError("--held-out-folds takes 2 or more, or 0 to do without intervals and a model.")


@dataclass(frozen=True)
class PnnSettings:
    pnn_std: float = between(1e-6, 1e9, 25.0)


@dataclass(frozen=True)
class ClassSettings:
    classes: tuple[str, ...] = (
        "MK:m:6-11", "FK:f:6-11", "MY:m:15-29", "FY:f:15-29", "MA:m:30-54", "FA:f:30-54", "MS:m:55-90", "FS:f:55-90",
    )  # fmt: skip


@dataclass(frozen=True)
class ClassificationSettings:
    train_percents: tuple[int, ...] = between(1, 99, (80, 66, 50))
    num_splits: int = between(1, 1000, 5)

    def __post_init__(self) -> None:
        if not self.train_percents:
            raise UserError("--train-percents is empty. Name at least one, such as 80.")


@dataclass(frozen=True)
class ScoringSettings:
    age_bands: tuple[int, ...] = between(1, 120, (13, 18, 30, 45, 60))
    at_least: tuple[int, ...] = between(1, 120, (18, 65))
    bootstrap_samples: int = between(100, 100_000, 1000)
    name_test_sets: bool = False


@dataclass(frozen=True)
class StudySettings:
    by_label: tuple[str, ...] = ()
    sweep: str = ""


@dataclass(frozen=True)
class SpeakerSettings:
    similar_speakers: str = one_of("refuse", "distinct")


@dataclass(frozen=True)
class SkipSettings:
    allow_narrowband: bool = False
    max_skipped: float = between(0, 1, 0.1)


@dataclass(frozen=True)
class GridSettings:
    grid_features: tuple[str, ...] = ("mfcc", "pfmfcc", "rfcc", "lfcc", "modgd")
    grid_frames: tuple[int, ...] = between(2, 1e7, (50, 100, 200, 300, 400, 500, 750, 1000))
    grid_position_frames: int = between(2, 1e7, 50)
    grid_mismatch_frames: tuple[int, ...] = between(2, 1e7, (200, 500, 1000))
    grid_seconds: tuple[int, ...] = between(1, 1e5, (3, 5, 10))
    grid_oldest_child: int = between(0, 120, 14)


@dataclass(frozen=True)
class RunSettings:
    """How the work is done, which changes no result. These can run programs, so no conf file may set them."""

    nj: int | None = between(1, 10000, None)
    cmd: str = ""
    device: str = "cpu"
    memory: float | None = between(0.01, 1e6, None)  # in GB
    allow_pipes: bool = False

    def __post_init__(self) -> None:
        if not re.fullmatch(r"cpu|torch-cpu|cuda(:[0-9]+)?", self.device):
            raise UserError(f"--device {self.device} is unknown. Use cpu, cuda or cuda:N.")
        if self.cmd and re.fullmatch(r"cuda:0*[1-9][0-9]*", self.device):
            raise UserError(
                f"--device {self.device} cannot go with --cmd, since a scheduler chooses each job's GPU. "
                "Use --device cuda. With utils/run.py, choose the GPU in CUDA_VISIBLE_DEVICES."
            )

    @property
    def on_gpu(self) -> bool:
        return self.device.startswith("cuda")


@dataclass(frozen=True)
class Settings:
    systems: SystemSettings = SystemSettings()
    audio: AudioSettings = AudioSettings()
    speakers: SpeakerSettings = SpeakerSettings()
    windows: WindowSettings = WindowSettings()
    augmentation: AugmentationSettings = AugmentationSettings()
    degradation: DegradationSettings = DegradationSettings()
    features: FeatureSettings = FeatureSettings()
    normalisation: NormalisationSettings = NormalisationSettings()
    crop: CropSettings = CropSettings()
    ubm: UbmSettings = UbmSettings()
    alignment: AlignmentSettings = AlignmentSettings()
    extractor: ExtractorSettings = ExtractorSettings()
    random: SeedSettings = SeedSettings()
    supervector: SupervectorSettings = SupervectorSettings()
    spectrum: SpectrumSettings = SpectrumSettings()
    pitch: PitchSettings = PitchSettings()
    voice: VoiceSettings = VoiceSettings()
    encoder: EncoderSettings = EncoderSettings()
    adapters: AdapterSettings = AdapterSettings()
    tuning: TuningSettings = TuningSettings()
    weights: WeightSettings = WeightSettings()
    general: GeneralSettings = GeneralSettings()
    own: ArchiveSettings = ArchiveSettings()
    lssvr: LssvrSettings = LssvrSettings()
    gender: GenderSettings = GenderSettings()
    rbfnet: RbfnetSettings = RbfnetSettings()
    fusion: FusionSettings = FusionSettings()
    ladder: LadderSettings = LadderSettings()
    held_out: HeldOutSettings = HeldOutSettings()
    pnn: PnnSettings = PnnSettings()
    classes: ClassSettings = ClassSettings()
    classification: ClassificationSettings = ClassificationSettings()
    scoring: ScoringSettings = ScoringSettings()
    study: StudySettings = StudySettings()
    skip: SkipSettings = SkipSettings()
    grid: GridSettings = GridSettings()
    run: RunSettings = RunSettings()

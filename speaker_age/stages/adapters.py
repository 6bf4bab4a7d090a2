"""Stage 4, for an encoder: training its adapters on crops of the training audio, each freshly altered."""

from pathlib import Path

import numpy as np
from safetensors.numpy import save_file

from speaker_age.audio.crops import Crops
from speaker_age.audio.excerpts import WINDOW_SETTINGS
from speaker_age.data.datadir import label_files, read_data_dir, real
from speaker_age.encoders.encoder import Encoder, detector_name, is_whisper, whisper_weights
from speaker_age.encoders.tuning import BatchesAhead, Tuner, TuningState
from speaker_age.errors import UserError
from speaker_age.files import conf
from speaker_age.models.torch_arrays import torch_device
from speaker_age.settings import Settings
from speaker_age.stages.copy_data import settled_for, stamps_of
from speaker_age.stages.voice_detector import fit_voice_detector
from speaker_age.vectors.encoder import ADAPTERS_FILE
from speaker_age.workflow.checkpoints import iterate
from speaker_age.workflow.fingerprints import digest
from speaker_age.workflow.outputs import Output, log
from speaker_age.workflow.shards import local_threads, progress_bar

STEPS_PER_CHECKPOINT = 100


def train_adapters(data: Path, out: Path, settings: Settings) -> None:
    everyone = read_data_dir(data, allow_pipes=settings.run.allow_pipes, check_audio=False)
    settings, steps = settled_for(data, everyone, settings), settings.tuning.tuning_steps
    if not steps or not is_whisper(settings.encoder):
        raise UserError("adapters need a Whisper --encoder, and --tuning-steps above 0.")

    def build(partial: Path) -> str:
        device = torch_device(settings.run.device)
        import torch

        torch.set_num_threads(local_threads(settings.run))
        weights = whisper_weights(settings.encoder)
        crops = Crops([u for u in real(everyone) if u.age], weights.bands, settings)
        # A GPU leaves the cores free, and takes a step far sooner than one of them makes a batch.
        batch_at = BatchesAhead(crops.batch, steps, local_threads(settings.run)) if settings.run.on_gpu else crops.batch
        tuner = Tuner(weights, settings.encoder.encoder_layers, batch_at, crops.importance, settings.tuning, device)
        with progress_bar(str(out), steps, "steps") as bar:

            def update(state: TuningState, _: int) -> TuningState:
                bar.update(state.steps_done - bar.n)
                state = tuner.advance(state, min(STEPS_PER_CHECKPOINT, steps - state.steps_done), bar.update)
                log.info("step %d: loss %.2f", state.steps_done, state.loss)
                return state

            rng, rounds = np.random.default_rng(settings.random.seed), -(-steps // STEPS_PER_CHECKPOINT)
            final = iterate(lambda: tuner.start(rng), update, rounds, TuningState, partial / "state.npz")
        save_file(final.adapters(), partial / ADAPTERS_FILE)
        detector = fit_voice_detector(Encoder(settings.encoder, "cpu", partial / ADAPTERS_FILE), crops, settings)
        save_file(final.adapters() | {detector_name(settings.encoder): detector}, partial / ADAPTERS_FILE)
        (partial / "state.npz").unlink()
        (partial / ADAPTERS_FILE).chmod((partial / "log").stat().st_mode)  # it is written private
        return f"rank {settings.tuning.tuning_rank} after {steps} steps, with a loss of {final.loss:.2f}"

    names = [*WINDOW_SETTINGS, "encoder", "tuning", "weights", "degradations", "random"]
    values = conf.values_of(settings, names)
    del values["encoder_precision"]  # it changes too little to train them again
    inputs = [*label_files(data), *sorted(Path(settings.encoder.encoder).glob("*.safetensors"))]
    Output(out, [__name__], values, inputs, digest(stamps_of(data, everyone))).make(build, resume=True)

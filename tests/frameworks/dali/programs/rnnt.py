"""Feeds a speech recognizer with normalized log-mel features, as DALI's RNN-T does."""

import math

import numpy as np
import nvidia.dali as dali
import nvidia.dali.fn as fn
import nvidia.dali.ops as ops
import nvidia.dali.types as types
from nvidia.dali.plugin.base_iterator import LastBatchPolicy
from nvidia.dali.plugin.pytorch import DALIGenericIterator

RATE = 16000
SPEEDS = [0.85, 1.15]
DITHER = 1e-5
WINDOWS = {"nfft": 512, "window_length": 0.02 * RATE, "window_step": 0.01 * RATE}
BANDS = {"sample_rate": RATE, "nfilter": 80, "normalize": True}
LOGARITHM = {"multiplier": np.log(10), "reference": 1.0, "cutoff_db": math.log(1e-20)}
IN_SAMPLES = {"normalized_anchor": False, "normalized_shape": False, "axes": [0]}


def data_set(folder, is_training):
    return {
        "file_root": folder,
        "file_list": f"{folder}/clips.txt",
        "shard_id": 0,
        "num_shards": 1,
        "shuffle_after_epoch": is_training,
        "pad_last_batch": True,
    }


@dali.pipeline_def
def features(folder, device, is_training):
    files, labels = fn.readers.file(name="Reader", **data_set(folder, is_training))
    rate = fn.random.uniform(range=SPEEDS) * RATE if is_training else RATE
    audio, _ = fn.decoders.audio(files, sample_rate=rate, dtype=types.FLOAT, downmix=True)
    begin, length = fn.nonsilent_region(audio, cutoff_db=-60)
    audio = fn.slice(audio, begin, length, **IN_SAMPLES)
    if device == "gpu":
        audio = audio.gpu()
    if is_training:
        audio = audio + fn.random.normal(audio) * DITHER
    audio = fn.preemphasis_filter(audio, preemph_coeff=0.97)
    bands = fn.to_decibels(
        fn.mel_filter_bank(fn.spectrogram(audio, **WINDOWS), **BANDS), **LOGARITHM
    )
    return fn.pad(fn.normalize(bands, axes=[1]), fill_value=0), labels, fn.shapes(bands)


class Features(dali.pipeline.Pipeline):
    def __init__(self, folder, device, is_training, *, batch_size, num_threads, device_id, seed):
        super().__init__(batch_size, num_threads, device_id, seed)
        self.device, self.train = device, is_training
        self.read = ops.FileReader(name="Reader", device="cpu", **data_set(folder, is_training))
        self.speed = ops.Uniform(device="cpu", range=SPEEDS)
        self.decode = ops.AudioDecoder(
            device="cpu", sample_rate=None if is_training else RATE, dtype=types.FLOAT, downmix=True
        )
        self.find_speech = ops.NonsilentRegion(device="cpu", cutoff_db=-60)
        self.to_float = ops.Cast(device="cpu", dtype=types.FLOAT)
        self.cut = ops.Slice(device="cpu", **IN_SAMPLES)
        self.noise = ops.NormalDistribution(device=device)
        self.stages = [
            ops.PreemphasisFilter(device=device, preemph_coeff=0.97),
            ops.Spectrogram(device=device, **WINDOWS),
            ops.MelFilterBank(device=device, **BANDS),
            ops.ToDecibels(device=device, **LOGARITHM),
        ]
        self.shapes = ops.Shapes(device=device)
        self.normalize = ops.Normalize(device=device, axes=[1])
        self.pad = ops.Pad(device=device, fill_value=0)

    def define_graph(self):
        files, labels = self.read()
        rate = {"sample_rate": self.speed() * RATE} if self.train else {}
        audio, _ = self.decode(files, **rate)
        audio = self.cut(audio, *map(self.to_float, self.find_speech(audio)))
        if self.device == "gpu":
            audio = audio.gpu()
        if self.train:
            audio = audio + self.noise(audio) * DITHER
        for stage in self.stages:
            audio = stage(audio)
        return self.pad(self.normalize(audio)), labels, self.shapes(audio)


def main(folder, style, device, report):
    options = {"batch_size": 4, "num_threads": 2, "device_id": 0 if device == "gpu" else None}
    for is_training in True, False:
        pipe = (features if style == "fn" else Features)(
            folder, device, is_training, seed=3, **options
        )
        loader = DALIGenericIterator(
            [pipe],
            ["audio", "label", "audio_shape"],
            reader_name="Reader",
            dynamic_shape=True,
            auto_reset=True,
            last_batch_policy=LastBatchPolicy.DROP if is_training else LastBatchPolicy.PARTIAL,
        )
        for (data,) in loader:
            audio, lengths = data["audio"], data["audio_shape"][:, 1]
            if is_training:
                assert audio.shape[2] == lengths.max()
                report.drawn(start=audio[..., :100], lengths=lengths)
            else:
                report.fixed(audio=audio, lengths=lengths, label=data["label"])

"""usage: whisper_loader.py MANIFEST NOISE_FOLDER

Loads one epoch of Whisper's training input from a NeMo manifest: clips of similar length in each
batch, with noise from any folder of recordings, as log-mel features under SpecAugment.
"""

import sys

from feedline import DataNode, fn, pipeline_def

RATE, LONGEST_SECONDS = 16000, 30


# A batch holds up to 32 clips, or as many as last 200 s when each is padded to the longest.
@pipeline_def(batch_size=32, bucket_by="duration", max_batch_length=200)
def whisper(
    manifest: str, noise_folder: str, chunk_length: int = LONGEST_SECONDS
) -> tuple[DataNode, ...]:
    """Whisper's features of clips with added noise, and their text.

    With a `chunk_length` of 0, for a model that takes any length, only the batch is padded.
    """
    audio, _, text = fn.readers.nemo_asr(
        manifest_filepaths=manifest,
        sample_rate=RATE,
        max_duration=LONGEST_SECONDS,
        random_shuffle=True,
    )
    # The noises are drawn apart from the epoch, so there may be any number of them.
    files, _ = fn.readers.file(
        file_root=noise_folder, kind="audio", recursive=True, independent=True
    )
    noise, _ = fn.decoders.audio(
        files, device="auto", downmix=True, sample_rate=RATE, duration=LONGEST_SECONDS
    )
    noisy = fn.add_noise(audio, noise, snr=fn.random.uniform(range=(5, 20)), device="auto")
    features, length = fn.whisper_features(noisy, chunk_length=chunk_length, return_length=True)
    features = fn.spec_augment(features, length=length, time_mask_param=40, freq_mask_param=27)
    return fn.pad(features), length, text


def main(manifest: str, noise_folder: str) -> None:
    for features, lengths, text in whisper(manifest, noise_folder):
        # A model would take `torch.from_dlpack(features)`, and its tokenizer the strings.
        transcripts, seconds = text.as_strings(), lengths.as_array() / 100
        print(
            f"{features.as_tensor().shape()} on the {features.device}, of {seconds.min():.1f} to "
            f"{seconds.max():.1f} s: {transcripts[0]!r} and {len(transcripts) - 1} more"
        )


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])

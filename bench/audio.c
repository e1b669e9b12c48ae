/* The audio workload: from WAV files, which it makes itself, to padded log-mel features. */
#include <stdlib.h>
#include <string.h>

#include "bench.h"

enum { CLIPS = 64, RATE = 44100, QUIET_FRAMES = RATE / 2, HEADER_WORDS = 11 };

/* Mono, 16 bits. The host is little-endian, as the format is. */
static void write_clip(const char* path, uint32_t frames, uint32_t noise) {
  const uint32_t bytes = 2 * frames;
  uint32_t header[HEADER_WORDS] = {0, 36 + bytes, 0, 0, 16, 0x10001, RATE, 2 * RATE, 0x100002, 0};
  header[10] = bytes;
  memcpy(&header[0], (char[]){"RIFF"}, 4);
  memcpy(&header[2], (char[]){"WAVEfmt "}, 8);
  memcpy(&header[9], (char[]){"data"}, 4);
  int16_t* file = malloc(sizeof header + bytes);
  memcpy(file, header, sizeof header);
  for (uint32_t i = 0; i < frames; ++i) {
    noise = noise * 1664525 + 1013904223;
    const int quiet = i < QUIET_FRAMES || i >= frames - QUIET_FRAMES;
    file[2 * HEADER_WORDS + i] = (int16_t)((int16_t)(noise >> 16) / (quiet ? 16384 : 2));
  }
  write_file(path, file, sizeof header + bytes);
  free(file);
}

/* From 5 to 15 s long. */
static void add_reader(fdl_graph* graph, fdl_value outputs[2]) {
  for (int i = 0; i < CLIPS; ++i) {
    write_clip(scratch("clips/%02d.wav", i), 5 * RATE + 10 * RATE * i / (CLIPS - 1), i);
  }
  OK(try_add(graph, "readers.file", 0, outputs, "file_root=%s random_shuffle=1", scratch("clips")));
}

static fdl_value add_features(fdl_graph* graph, fdl_value audio) {
  fdl_value inputs[3] = {audio};
  OK(try_add(graph, "nonsilent_region", audio, &inputs[1], ""));
  fdl_args* args = args_of("axes=0");
  OK(fdl_graph_add(graph, "slice", args, inputs, NULL, 3, &audio, 1, NULL));
  fdl_args_release(args);
  fdl_value value = add(graph, "preemphasis_filter", audio, "");
  value = add(graph, "spectrogram", value, "nfft=512 window_length=400 window_step=160");
  value = add(graph, "mel_filter_bank", value, "nfilter=80 sample_rate=16000");
  return add(graph, "pad", add(graph, "to_decibels", value, ""), "");
}

static const Unit CLIP = {"clips", CLIPS};

void read_clips(Settings settings) {
  fdl_graph* graph = new_graph();
  fdl_value outputs[2];
  add_reader(graph, outputs);
  measure(graph, outputs, settings, CLIP, 0);
}

static void speech(Settings settings, int on_gpu) {
  fdl_graph* graph = new_graph();
  fdl_value outputs[2];
  add_reader(graph, outputs);
  outputs[0] =
      add_features(graph, add(graph, "decoders.audio", outputs[0],
                              "downmix=1 sample_rate=16000 device=%s", on_gpu ? "gpu" : "cpu"));
  measure(graph, outputs, settings, CLIP, on_gpu);
}

void audio_gpu(Settings settings) { speech(settings, 1); }
void audio_cpu(Settings settings) { speech(settings, 0); }

/* As a script written for DALI has it, whose decoder runs only on the CPU. */
void audio_host_decoder(Settings settings) {
  fdl_graph* graph = new_graph();
  fdl_value outputs[2];
  add_reader(graph, outputs);
  const fdl_value decoded = add(graph, "decoders.audio", outputs[0], "downmix=1");
  const fdl_value audio = add(graph, "copy", decoded, "device=gpu");
  outputs[0] =
      add_features(graph, add(graph, "audio_resample", audio, "in_rate=%d out_rate=16000", RATE));
  measure(graph, outputs, settings, CLIP, 1);
}

static void whisper(Settings settings, int on_gpu) {
  fdl_graph* graph = new_graph();
  fdl_value outputs[2];
  add_reader(graph, outputs);
  const fdl_value audio = add(graph, "decoders.audio", outputs[0],
                              "downmix=1 sample_rate=16000 device=%s", on_gpu ? "gpu" : "cpu");
  outputs[0] = add(graph, "whisper_features", audio, "");
  measure(graph, outputs, settings, CLIP, on_gpu);
}

void whisper_gpu(Settings settings) { whisper(settings, 1); }
void whisper_cpu(Settings settings) { whisper(settings, 0); }

import static java.nio.charset.StandardCharsets.US_ASCII;
import static org.junit.jupiter.api.Assertions.*;

import io.feedline.*;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** From WAV files to trimmed and padded log-mel features, on tones between silences. */
class SpeechTest {
  private static final int RATE = 44100;
  private static final int BANDS = 80;
  private static final int[] HERTZ = {1000, 3000};
  private static final double[] SECONDS = {1, 0.5};
  @TempDir Path root;

  /** The tone has half a second of silence at each end. */
  private static byte[] wav(int hertz, double seconds) {
    int frames = (int) ((seconds + 1) * RATE);
    var file = ByteBuffer.allocate(44 + 2 * frames).order(ByteOrder.LITTLE_ENDIAN);
    file.put("RIFF".getBytes(US_ASCII)).putInt(36 + 2 * frames).put("WAVEfmt ".getBytes(US_ASCII));
    file.putInt(16).putShort((short) 1).putShort((short) 1).putInt(RATE).putInt(2 * RATE);
    file.putShort((short) 2).putShort((short) 16).put("data".getBytes(US_ASCII)).putInt(2 * frames);
    for (int i = 0; i < frames; i++) {
      boolean loud = i >= RATE / 2 && i < frames - RATE / 2;
      file.putShort((short) (loud ? 10000 * Math.sin(2 * Math.PI * hertz * i / RATE) : 0));
    }
    return file.array();
  }

  /** Gives the features, and each region's begin and length. It serves graphs and eager calls. */
  private static <T extends Operand<T>> List<T> features(T files, Device device) {
    var clip = Fn.Decoders.audio(files).downmix(true).device(device).apply();
    T audio = Fn.audioResample(clip.audio()).inRate(clip.sampleRate()).outRate(16000).apply();
    var region = Fn.nonsilentRegion(audio).apply();
    audio = Fn.slice(audio, region.begin(), region.length()).axes(0).apply();
    audio = Fn.preemphasisFilter(audio).apply();
    T power = Fn.spectrogram(audio).nfft(512).windowLength(400).windowStep(160).apply();
    T mel = Fn.melFilterBank(power).nfilter(BANDS).sampleRate(16000).apply();
    T padded = Fn.pad(Fn.toDecibels(mel).cutoffDb(-80).apply()).fillValue(-100).apply();
    return List.of(padded, region.begin(), region.length());
  }

  /** Slaney's scale, from 1 kHz up. */
  private static double mel(double hertz) {
    return 15 + 27 * Math.log(hertz / 1000) / Math.log(6.4);
  }

  private void check(Device device) throws IOException {
    byte[][] clips = {wav(HERTZ[0], SECONDS[0]), wav(HERTZ[1], SECONDS[1])};
    Files.write(root.resolve("0.wav"), clips[0]);
    Files.write(root.resolve("1.wav"), clips[1]);
    try (Pipeline pipeline = Pipelines.of(Pipelines.batchOf(2),
             g -> features(Fn.Readers.file(g).fileRoot(root).apply().data(), device));
        Outputs step = pipeline.run()) {
      assertEquals(device, step.get(0).device());
      int[] lengths = step.get(2).toIntArray();
      int frames = lengths[0] / 160 + 1;
      assertArrayEquals(new long[] {2, BANDS, frames}, step.get(0).shape());
      for (int clip = 0; clip < 2; clip++) {
        // The region reaches a window of 2048 beyond the tone. Resampling blurs its edges.
        assertEquals(8000 - 2047, step.get(1).toIntArray()[clip], 32);
        assertEquals(16000 * SECONDS[clip] + 2 * 2047, lengths[clip], 64);
        float[] decibels = step.get(0).get(clip).toFloatArray();
        int middle = lengths[clip] / 320;
        Comparator<Integer> loudness = Comparator.comparing(b -> decibels[b * frames + middle]);
        int loudest = IntStream.range(0, BANDS).boxed().max(loudness).orElseThrow();
        assertEquals(mel(HERTZ[clip]) / mel(8000) * (BANDS + 1) - 1, loudest, 1);
        assertEquals(clip == 1, decibels[frames - 1] == -100, "only the shorter clip is padded");
      }
      Batch eager = features(Batch.of(clips), device).get(0);
      assertArrayEquals(step.get(0).toFloatArray(), eager.toFloatArray());
    }
  }

  @Test
  void bucketsHoldClipsOfSimilarDurations() throws IOException {
    Files.write(root.resolve("a.wav"), wav(1000, 1));
    String line = "{\"audio_filepath\": \"a.wav\", \"duration\": %s, \"text\": \"\"}\n";
    String lines = (line.formatted("0.2") + line.formatted("0.9")).repeat(3);
    Path manifest = Files.writeString(root.resolve("m.json"), lines);
    var options = Pipelines.batchOf(8).bucketBy("duration").maxBatchLength(2);
    var seen = new StringBuilder();
    try (Pipeline pipeline = Pipelines.of(options,
             g -> List.of(Fn.Readers.nemoAsr(g).manifestFilepaths(manifest).apply().audio()))) {
      for (Outputs step : pipeline) {
        step.get(0).forEach(sample -> seen.append(sample.index().getAsLong()));
        seen.append('|');
      }
    }
    assertEquals("13|5|024|", seen.toString());
  }

  @Test
  void aManifestGivesFeaturesAndTranscripts() throws IOException {
    Files.write(root.resolve("a.wav"), wav(1000, 1));
    Path manifest = Files.writeString(root.resolve("m.json"),
        "{\"audio_filepath\": \"a.wav\", \"offset\": 0.5, \"duration\": 1, \"text\": \"\u00e9\"}");
    try (Pipeline pipeline = Pipelines.of(Pipelines.batchOf(1), g -> {
      var read = Fn.Readers.nemoAsr(g)
                     .manifestFilepaths(manifest)
                     .sampleRate(16000)
                     .readSampleRate(false)
                     .apply();
      assertNull(read.sampleRate());
      Node noisy = Fn.addNoise(read.audio(), read.audio()).snr(10).apply();
      var whisper = Fn.whisperFeaturesWithLength(noisy).apply();
      Node masked = Fn.specAugment(whisper.features()).length(whisper.length()).apply();
      return List.of(masked, whisper.length(), Fn.kaldiFbank(noisy).apply(), read.text());
    }); Outputs step = pipeline.run()) {
      assertArrayEquals(new long[] {1, BANDS, 3000}, step.get(0).shape());
      assertArrayEquals(new int[] {100}, step.get(1).toIntArray());
      assertArrayEquals(new long[] {1, 98, 23}, step.get(2).shape());
      assertEquals(List.of("\u00e9"), step.get(3).toStrings());
    }
  }

  @Test
  void aPathInJsonLeadsToALabel() throws IOException {
    Files.writeString(root.resolve("a.cls"), "9\n");
    Batch records = Batch.of("{\"f\": \"a.cls\"}".getBytes(US_ASCII));
    Batch paths = Fn.Decoders.json(records).field("f").apply();
    Batch labels = Fn.Decoders.number(Fn.Io.File.read(paths).fileRoot(root).apply()).apply();
    assertArrayEquals(new int[] {9}, labels.toIntArray());
    assertEquals(List.of("a", ""), Batch.of(new byte[] {'a', 0}, new byte[0]).toStrings());
    assertThrows(IllegalStateException.class, labels::toStrings);
    assertThrows(IllegalStateException.class, Batch.of(new byte[] {-1})::toStrings);
  }

  @Test
  void onTheCpu() throws IOException {
    check(Device.CPU);
  }

  @Test
  void onTheGpu() throws IOException {
    Cuda.require();
    check(Device.GPU);
  }
}

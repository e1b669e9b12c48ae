import static org.junit.jupiter.api.Assertions.*;

import io.feedline.*;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A clip of a video, by the reader and by the decoder. */
class VideoTest {
  // An AVI file of raw pixels, word by word. Its three frames are one pixel each, ever bluer.
  private static final String WORDS =
      "RIFF 188 AVI_ LIST 128 hdrl LIST 116 strl strh 56 vids 0 0 0 0 1 10 0 3 0 0 0 0 0 "
      + "strf 40 40 1 1 2097153 0 0 0 0 0 0 LIST 40 movi 00db 4 10 00db 4 20 00db 4 30";
  @TempDir Path root;

  private static byte[] video() {
    var file = ByteBuffer.allocate(196).order(ByteOrder.LITTLE_ENDIAN);
    for (String word : WORDS.split(" ")) {
      if (word.matches("\\d+")) {
        file.putInt(Integer.parseInt(word));
      } else {
        file.put(word.replace('_', ' ').getBytes(StandardCharsets.US_ASCII));
      }
    }
    return file.array();
  }

  @Test
  void theReaderAndTheDecoderGiveClips() throws IOException {
    Path file = Files.write(root.resolve("a.avi"), video());
    try (var graph = new Graph()) {
      assertNull(Fn.Readers.video(graph).filenames(file).numFrames(1).apply().labels());
      var read = Fn.Readers.video(graph)
                     .fileRoot(root)
                     .numFrames(2)
                     .sampling(ClipSampling.UNIFORM)
                     .apply();
      Node bytes = Fn.Readers.file(graph).files(file).apply().data();
      graph.setOutputs(read.video(), read.labels(), Fn.Decoders.video(bytes).startFrame(2).apply());
      try (var pipeline = new Pipeline(graph, new PipelineOptions().batchSize(1));
          Outputs step = pipeline.run()) {
        assertArrayEquals(new byte[] {0, 0, 10, 0, 0, 30}, step.get(0).toByteArray());
        assertArrayEquals(new int[] {0}, step.get(1).toIntArray());
        assertArrayEquals(new byte[] {0, 0, 30}, step.get(2).toByteArray());
      }
    }
  }

  @Test
  void aFedFileGivesSeveralSteps() {
    try (var graph = new Graph()) {
      graph.setOutputs(Fn.Inputs.video(graph).name("file").sequenceLength(2).apply());
      try (var pipeline = new Pipeline(graph, new PipelineOptions().batchSize(1));
          Batch file = Batch.of(video())) {
        pipeline.feed("file", file);
        for (byte[] frames : new byte[][] {{0, 0, 10, 0, 0, 20}, {0, 0, 30}}) {
          try (Outputs step = pipeline.run()) {
            assertArrayEquals(frames, step.get(0).toByteArray());
          }
        }
      }
    }
  }
}

import static org.junit.jupiter.api.Assertions.*;

import io.feedline.*;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.zip.CRC32C;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** TFRecord and RecordIO files, whose checksums the JDK computes. */
class RecordTest {
  @TempDir Path root;

  private static ByteBuffer buffer(int size) {
    return ByteBuffer.allocate(size).order(ByteOrder.LITTLE_ENDIAN);
  }

  private static void putWithChecksum(ByteBuffer file, byte[] bytes) {
    var crc = new CRC32C();
    crc.update(bytes);
    file.put(bytes).putInt(Integer.rotateRight((int) crc.getValue(), 15) + 0xA282EAD8);
  }

  /** Each record has one feature, "n". */
  private void writeShard(String name, int... numbers) throws IOException {
    ByteBuffer file = buffer(30 * numbers.length);
    for (int n : numbers) {
      byte[] example = {10, 12, 10, 10, 10, 1, 'n', 18, 5, 26, 3, 10, 1, (byte) n};
      putWithChecksum(file, buffer(8).putLong(example.length).array());
      putWithChecksum(file, example);
    }
    Files.write(root.resolve(name), file.array());
  }

  @Test
  void streamsAndMixesTwoSets() throws IOException {
    writeShard("a.tfrecord", 1, 2, 3);
    writeShard("b.tfrecord", 9);
    Files.writeString(root.resolve("sizes.json"), "{\"a.tfrecord\": 3, \"b.tfrecord\": 1}");
    try (Pipeline pipeline = Pipelines.of(Pipelines.batchOf(4),
             g
             -> Fn.Readers.tfrecord(g)
                 .path(root.resolve("a.tfrecord"), root.resolve("b.tfrecord"))
                 .features("n:int64[]")
                 .stream(true)
                 .proportions(1, 1)
                 .apply());
        Outputs step = pipeline.run()) {
      long[] numbers = step.get(0).toLongArray();
      Arrays.sort(numbers);
      assertArrayEquals(new long[] {1, 2, 9, 9}, numbers);
    }
  }

  @Test
  void readsRecordIo() throws IOException {
    ByteBuffer file = buffer(36).putInt(0xCED7230A).putInt(26).putInt(0).putFloat(7);
    Path path = Files.write(root.resolve("a.rec"), file.put(32, new byte[] {4, 5}).array());
    var record = Fn.Readers.mxnet(new Eager().withBatchSize(1)).path(path).apply();
    List<Batch> parts = List.of(record.files(), record.labels());
    assertArrayEquals(new byte[] {4, 5}, parts.get(0).toByteArray());
    assertArrayEquals(new float[] {7}, parts.get(1).toFloatArray());
  }
}

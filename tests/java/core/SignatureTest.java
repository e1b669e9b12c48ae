import static org.junit.jupiter.api.Assertions.*;

import io.feedline.*;
import java.io.IOException;
import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The generated functions' rarer forms: scalars, repeating or optional inputs, many outputs. */
class SignatureTest {
  private final Batch a = Batch.of(new int[] {1, 2}, new int[] {3});
  private final Batch b = Batch.of(new int[] {4}, new int[] {5, 6});

  private static <T extends Operand<T>> List<T> arithmetic(T x) {
    return List.of(Fn.Math.sub(10, x).apply(), Fn.Math.mul(x, 0.5).apply(),
        Fn.Math.add(x, 1L << 40).apply(), Fn.Math.clamp(x, 2, 2.5f).apply());
  }

  private static void checkArithmetic(Iterable<Batch> results) {
    var next = results.iterator();
    assertArrayEquals(new int[] {9, 8, 7}, next.next().toIntArray());
    assertArrayEquals(new float[] {0.5f, 1, 1.5f}, next.next().toFloatArray());
    assertEquals((1L << 40) + 3, next.next().toLongArray()[2]);
    assertArrayEquals(new float[] {2, 2, 2.5f}, next.next().toFloatArray());
  }

  @Test
  void numbersServeAsOperandsEagerlyAndInGraphs() {
    checkArithmetic(arithmetic(a));
    try (Pipeline pipeline = Pipelines.of(Pipelines.batchOf(8),
             graph -> arithmetic(Fn.externalSource(graph).name("x").apply()))) {
      pipeline.feed("x", a);
      checkArithmetic(pipeline.run());
    }
    assertEquals(0, Fn.Math.add(Batch.of(new int[0][]), 1).apply().size());
    assertThrows(IllegalArgumentException.class, Fn.Math.add(a, BigDecimal.ONE)::apply);
  }

  @Test
  void aLongIsInt64WhateverItsValue() {
    assertEquals(DType.INT32, Fn.Math.mul(a, 2).apply().dtype());
    assertEquals(DType.INT64, Fn.Math.mul(a, 2L).apply().dtype());
  }

  @Test
  void operatorsShareATypeOfChoices() {
    InterpType nearest = InterpType.NN;
    try (var graph = new Graph()) {
      Node x = Fn.externalSource(graph).name("x").apply();
      x = Fn.resize(x).size(4).minFilter(nearest).apply();
      assertSame(graph, Fn.rotate(x).angle(1).interpType(nearest).apply().graph());
      Checks.assertFails(Status.INVALID_ARGUMENT, "cubic",
          Fn.rotate(x).angle(1).interpType(InterpType.CUBIC)::apply);
    }
  }

  @Test
  void anInputMayRepeat() {
    assertArrayEquals(new int[] {1, 2, 4, 1, 2}, Fn.cat(a, b, a).apply().get(0).toIntArray());
    assertArrayEquals(new int[] {5, 6, 3}, Fn.cat(List.of(b, a)).apply().get(1).toIntArray());
    List<Batch> sets = Fn.catEach(List.of(a, b), List.of(b, b)).apply();
    assertArrayEquals(new int[] {1, 2, 4}, sets.get(0).get(0).toIntArray());
    assertArrayEquals(new int[] {4, 4}, sets.get(1).get(0).toIntArray());
  }

  @Test
  void anInputMayBeOptional() {
    Batch like = Fn.Random.uniform(a).apply();
    assertEquals(List.of(8L, 4L), List.of(like.get(0).byteSize(), like.get(1).byteSize()));
    Batch alone = Fn.Random.uniform(new Eager().withBatchSize(3)).shape(5).apply();
    assertArrayEquals(new long[] {3, 5}, alone.shape());
  }

  @Test
  void aFlagThatAddsAnOutputIsAFunction() {
    Batch image = Fn.reshape(a).shape(1, -1).apply();
    Fn.Flip.WithMatrix<Batch> flipped = Fn.flipWithMatrix(image).apply();
    assertArrayEquals(new int[] {2, 1, 3}, flipped.images().toIntArray());
    assertArrayEquals(new float[] {-1, 0, 2, 0, 1, 0}, flipped.matrix().get(0).toFloatArray());
    var both = Fn.resizeWithAttrsAndMatrixEach(List.of(image, image)).size(4).apply();
    assertArrayEquals(new int[] {1, 2, 1, 1}, both.get(1).attrs().toIntArray());
  }

  @Test
  void anOutputThatIsNotThereIsNull() {
    Batch image = Fn.reshape(a).shape(1, -1).apply();
    assertNull(Fn.letterbox(image).size(4).apply().matrix());
    assertEquals(2, Fn.letterbox(image).size(4).returnMatrix(true).apply().matrix().size());
    Batch boxes = Fn.reshape(Batch.of(new int[4], new int[4])).shape(1, 4).apply();
    Fn.Mosaic.Result<Batch> mosaic = Fn.mosaic(image, boxes).size(4).apply();
    assertEquals(DType.FLOAT32, mosaic.boxes().dtype());
    assertNull(mosaic.labels());
    Batch mask = Batch.of(new int[] {0, 7, 7}, new int[] {7, 0, 0});
    var joined = Fn.Segmentation.randomObjectBbox(mask).format("box").outputClass(true).apply();
    assertNull(joined.shape());
    assertEquals(2, joined.labels().size());
  }

  @Test
  void inputSetsMustBeEquallyMany() {
    Checks.assertFails(IllegalArgumentException.class,
        "math.add: the lists of inputs have the "
            + "lengths [2, 1]",
        () -> Fn.Math.addEach(List.of(a, a), List.of(a)));
  }

  /** A tar member of one byte. */
  private static byte[] member(String name, int value) {
    var block = ByteBuffer.allocate(1024).put(name.getBytes());
    block.put(124, (byte) '1').put(156, (byte) '0').put(148, " ".repeat(8).getBytes());
    block.put(257,
        ("ustar\0"
            + "00")
            .getBytes());
    int sum = 0;
    for (byte item : block.array()) {
      sum += item;
    }
    return block.put(148, "%06o\0".formatted(sum).getBytes()).put(512, (byte) value).array();
  }

  @Test
  void anArgumentMaySetTheNumberOfOutputs(@TempDir Path root) throws IOException {
    var tar = ByteBuffer.allocate(3072).put(member("0.x", 7)).put(member("0.y", 8));
    Path shard = Files.write(root.resolve("shard.tar"), tar.array());
    List<Batch> parts =
        Fn.Readers.webdataset(new Eager().withBatchSize(1)).paths(shard).ext("y", "x").apply();
    assertEquals(List.of(8, 7), parts.stream().map(p -> (int) p.toByteArray()[0]).toList());
  }
}

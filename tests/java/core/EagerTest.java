import static org.junit.jupiter.api.Assertions.*;

import io.feedline.*;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.zip.CRC32;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Calling operators on batches, and looking at the results. */
class EagerTest {
  private final Eager eager = new Eager().withBatchSize(64);
  @TempDir Path root;

  private static String flips(Call<Batch, Batch> call) {
    try (Batch batch = call.apply()) {
      return Arrays.toString(batch.toByteArray());
    }
  }

  private static Batch rows(int... pixels) {
    byte[] bytes = new byte[pixels.length];
    for (int i = 0; i < bytes.length; i++) {
      bytes[i] = (byte) pixels[i];
    }
    return Batch.copyOf(bytes, BatchSpec.of(DType.UINT8, pixels.length / 2, 1, 2, 1));
  }

  @Test
  void anArgumentIsAConstantOrABatchWhicheverWasSetLast() {
    Batch which = Batch.copyOf(new int[] {0, 1}, BatchSpec.of(DType.INT32, 2));
    var flip = Fn.flip(rows(1, 2, 3, 4)).horizontal(1).horizontal(which);
    assertArrayEquals(new byte[] {1, 2, 4, 3}, flip.apply().toByteArray());
    assertArrayEquals(new byte[] {2, 1, 4, 3}, flip.horizontal(1).apply().toByteArray());
    assertEquals("HWC", flip.apply().layout());
  }

  @Test
  void repeatedCallsDrawAnewAndASeedRepeatsThem() {
    Eager seeded = eager.withSeed(7);
    String first = flips(Fn.Random.coinFlip(seeded));
    String second = flips(Fn.Random.coinFlip(seeded.withNumThreads(1)));
    assertNotEquals(first, second);
    Eager again = seeded.withSeed(7);
    assertEquals(first, flips(Fn.Random.coinFlip(again)));
    assertEquals(second, flips(Fn.Random.coinFlip(again)));
    assertNotEquals(first, flips(Fn.Random.coinFlip(eager.withSeed(8))));
    try (Pipeline pipeline = Pipelines.of(
             Pipelines.batchOf(64).seed(7), g -> List.of(Fn.Random.coinFlip(g).apply()))) {
      assertEquals(first, Arrays.toString(pipeline.run().get(0).toByteArray()));
    }
  }

  @Test
  void repeatDrawsRepeatsTheCallBefore() {
    flips(Fn.Random.coinFlip(eager));
    String image = flips(Fn.Random.coinFlip(eager));
    assertEquals(image, flips(Fn.Random.coinFlip(eager).repeatDraws(true)));
    assertNotEquals(image, flips(Fn.Random.coinFlip(eager).repeatDraws(false)));
  }

  @Test
  void aCallWithItsOwnSeedIgnoresOtherCalls() {
    String first = flips(Fn.Random.coinFlip(eager).seed(3));
    String second = flips(Fn.Random.coinFlip(eager).seed(3));
    assertNotEquals(first, second);
    Eager other = eager.withSeed(99);
    flips(Fn.Random.coinFlip(other));
    assertEquals(first, flips(Fn.Random.coinFlip(other).seed(3)));
    flips(Fn.Random.coinFlip(other).seed(4));
    assertEquals(second, flips(Fn.Random.coinFlip(other).seed(3)));
  }

  @Test
  void inputSetsShareTheirDrawsUnderTheDefaultSettings() {
    byte[] ramp = new byte[1024];
    for (int i = 0; i < ramp.length; i++) {
      ramp[i] = (byte) i;
    }
    Batch pictures = Batch.copyOf(ramp, BatchSpec.of(DType.UINT8, 4, 16, 16, 1));
    var crop = Fn.randomResizedCropEach(List.of(pictures, pictures)).size(4, 4);
    Eager before = Eager.getDefault();
    try {
      Eager.setDefault(before.withSeed(1));
      List<Batch> sets = crop.apply();
      assertArrayEquals(sets.get(0).toByteArray(), sets.get(1).toByteArray());
      assertFalse(Arrays.equals(sets.get(0).toByteArray(), crop.apply().get(0).toByteArray()));
      assertArrayEquals(
          sets.get(0).toByteArray(), crop.apply(eager.withSeed(1)).get(1).toByteArray());
    } finally {
      Eager.setDefault(before);
    }
  }

  @Test
  void aReaderGoesOnFromCallToCall() throws IOException {
    Pictures.folder(root, 3);
    List<List<Integer>> steps = new ArrayList<>();
    for (int i = 0; i < 3; i++) {
      Batch files = Fn.Readers.file(eager.withBatchSize(2)).fileRoot(root).apply().data();
      steps.add(Pipelines.levels(Fn.Decoders.image(files).apply()));
    }
    assertEquals(List.of(List.of(0, 1), List.of(2), List.of(0, 1)), steps);
  }

  @Test
  void maxPixelsRefusesLargerPictures() throws IOException {
    var decode = Fn.Decoders.image(Batch.of(Pictures.png(8, 8, Pictures.gray(64, 1))));
    assertEquals(192, decode.apply(eager.withMaxPixels(64)).byteSize());
    Eager strict = eager.withMaxPixels(63).withSeed(1).withNumThreads(1);
    Checks.assertContains("max_pixels",
        assertThrows(FeedlineException.class, () -> decode.apply(strict)).getMessage());
  }

  @Test
  void mistakesNameTheirCause() {
    Checks.assertFails(
        IllegalStateException.class, "withBatchSize", Fn.Random.coinFlip(new Eager())::apply);
    Checks.assertFails(
        Status.BAD_DATA, "decoders.image", Fn.Decoders.image(Batch.of(new byte[9]))::apply);
    Checks.assertFails(
        IllegalArgumentException.class, "flip: ", Fn.flipEach(List.<Batch>of())::apply);
  }

  @Test
  void aBatchShowsAsTextAndAsAContactSheet() throws IOException {
    Pictures.folder(root.resolve("in"), 3);
    Batch files = Fn.Readers.file(eager).fileRoot(root.resolve("in")).apply().data();
    Batch pictures = Fn.Decoders.image(files).apply();
    for (String part : List.of("uint8", "HWC", "002.png")) {
      Checks.assertContains(part, pictures.toString());
    }
    pictures.contactSheet().write(root.resolve("sheet.png"));
    long[] wide =
        Fn.Decoders.image(Batch.of(Files.readAllBytes(root.resolve("sheet.png")))).apply().shape();
    long[] tall =
        Fn.Decoders.image(Batch.of(pictures.contactSheet().columns(1).tileSize(8).toPng()))
            .apply()
            .shape();
    assertTrue(wide[2] >= 24 && wide[1] < 24, Arrays.toString(wide));
    assertTrue(tall[1] >= 24 && tall[2] < 24, Arrays.toString(tall));
    Batch normalized = Fn.cropMirrorNormalize(pictures).mean(1).std(4).apply();
    assertArrayEquals(pictures.contactSheet().maxSamples(2).toPng(),
        normalized.contactSheet().maxSamples(2).mean(1).std(4).toPng());
  }

  @Test
  void theEvaluationSampleSumsWhatEagerCallsGive() throws IOException {
    Pictures.folder(root, 33);
    var crc = new CRC32();
    for (int step = 0; step < 2; step++) {
      var files = Fn.Readers.file(eager.withBatchSize(32)).fileRoot(root).apply();
      Batch image = Fn.resize(Fn.Decoders.image(files.data()).apply()).size(224, 224).apply();
      var normalize = Fn.cropMirrorNormalize(image).mean(123.675, 116.28, 103.53);
      ByteBuffer floats = normalize.std(58.395, 57.12, 57.375).apply().buffer();
      assertEquals(((step == 0 ? 0 : 32) - 123.675) / 58.395, floats.getFloat(0), 1e-6);
      crc.update(floats);
      crc.update(files.labels().buffer());
    }
    assertEquals(crc.getValue(), Evaluate.checksum(root));
  }
}

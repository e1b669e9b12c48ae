import static org.junit.jupiter.api.Assertions.*;

import io.feedline.*;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;

/** Blocks that run for the samples for which a condition holds. */
class ConditionalTest {
  private static final int[] NUMBERS = {-2, 0, 1, 2, 3, 6};
  private final Batch numbers = Batch.copyOf(NUMBERS, BatchSpec.of(DType.INT32, NUMBERS.length));

  private static <T extends Operand<T>> T halveOrTriple(T x) {
    return Fn.ifElse(Fn.Math.bitAnd(x, 1).apply(),
        () -> Fn.Math.mul(x, 3).apply(), () -> Fn.Math.floorDiv(x, 2).apply());
  }

  private static <T extends Operand<T>> List<T> nested(T x) {
    return Fn.ifElseAll(Fn.Math.gt(x, 0).apply(),
        () -> List.of(halveOrTriple(x), x), () -> List.of(x, Fn.Math.sub(x, 10).apply()));
  }

  private static void checkNested(Batch first, Batch second) {
    assertArrayEquals(new int[] {-2, 0, 3, 1, 9, 3}, first.toIntArray());
    assertArrayEquals(new int[] {-12, -10, 1, 2, 3, 6}, second.toIntArray());
  }

  @Test
  void blocksNestAndGiveSeveralResultsInAGraph() {
    try (Pipeline pipeline = Pipelines.of(
             Pipelines.batchOf(8), graph -> nested(Fn.externalSource(graph).name("x").apply()))) {
      pipeline.feed("x", numbers);
      Outputs outputs = pipeline.run();
      checkNested(outputs.get(0), outputs.get(1));
    }
  }

  @Test
  void eagerBlocksCloseOnlyTheResultsThatTheyMade() {
    List<Batch> results = nested(numbers);
    checkNested(results.get(0), results.get(1));
    Batch[] made = new Batch[1];
    Fn.ifElse(numbers, () -> made[0] = Fn.copy(numbers).apply(), () -> numbers).close();
    assertThrows(IllegalStateException.class, made[0] ::toIntArray);
    assertArrayEquals(NUMBERS, numbers.toIntArray());
  }

  @Test
  void aBlockGetsOnlyItsOwnSamplesButAnInputIsFedAll() {
    var calls = new AtomicInteger();
    HostFunction counting = HostFunction.perBatch(call -> {
      calls.addAndGet(call.input(0).size());
      return call.input(0);
    });
    try (Pipeline pipeline = Pipelines.of(Pipelines.batchOf(8), graph -> {
      Node x = Fn.externalSource(graph).name("x").apply();
      Node large = Fn.Math.gt(x, 2).apply();
      return List.of(Fn.ifElse(large,
          ()
              -> Fn.javaFunction(counting, x).apply(),
          () -> Fn.externalSource(graph).name("y").apply()));
    })) {
      pipeline.feed("x", numbers);
      pipeline.feed("y", Fn.Math.neg(numbers).apply());
      assertArrayEquals(new int[] {2, 0, -1, -2, 3, 6}, pipeline.run().get(0).toIntArray());
      assertEquals(2, calls.get());
    }
  }

  @Test
  void drawsInABlockAreThoseOfTheWholeBatch() {
    Eager first = new Eager().withSeed(5).withBatchSize(NUMBERS.length);
    int[] whole = Fn.Random.uniform(first).range(1, 999).dtype(DType.INT32).apply().toIntArray();
    Eager again = first.withSeed(5);
    Batch merged = Fn.ifElse(again, numbers,
        () -> Fn.Random.uniform(again).range(1, 999).dtype(DType.INT32).apply(), () -> numbers);
    int[] expected = Arrays.copyOf(whole, whole.length);
    expected[1] = 0;
    assertArrayEquals(expected, merged.toIntArray());
  }

  @Test
  void mistakesAreRefusedAndLeaveNoBlockOpen() {
    Checks.assertFails(IllegalArgumentException.class, "one block gives 1 results and the other 0",
        () -> Fn.ifElseAll(numbers, () -> List.of(numbers), List::of));
    Checks.assertFails(NullPointerException.class, "a block's result",
        () -> Fn.ifElse(numbers, () -> null, () -> numbers));
    Checks.assertFails(Status.WRONG_TYPE, "one branch gives float32 and the other int32",
        () -> Fn.ifElse(numbers, () -> Fn.Math.mul(numbers, 0.5).apply(), () -> numbers));
    var byHand = Fn.call("copy", numbers).arg("when", true);
    Checks.assertFails(IllegalArgumentException.class, "nest another ifElse",
        () -> Fn.ifElse(numbers, byHand::apply, () -> numbers));
    assertArrayEquals(new int[] {-1, 1, 2, 3, 4, 7}, Fn.Math.add(numbers, 1).apply().toIntArray());
  }
}

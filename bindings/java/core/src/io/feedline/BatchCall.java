package io.feedline;

import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.BooleanSupplier;
import java.util.stream.IntStream;

/**
 * What a {@link HostFunction#perBatch} function is given at one step. Samples that have been
 * skipped are not part of it.
 */
public final class BatchCall {
  private static final String INPUT_ADVICE =
      ". A host function's inputs are closed when it returns; Batch.retain keeps one for longer";
  private static final String OUTPUT_ADVICE =
      ". What a host function returns is closed; return batch.retain() to use it again";

  final long number;
  final String name;
  final SortedMap<Integer, BadSampleException> badSamples = new TreeMap<>();
  final BooleanSupplier abandoned;
  private final int numOutputs;
  private final long[] seeds;
  private final Outputs inputs;
  private final List<Batch> owned = new ArrayList<>();
  private CudaStream stream = CudaStream.NONE;

  /** It waits for the pipeline's next call. {@code abandoned} says when nobody wants its result. */
  BatchCall(long pipeline, BooleanSupplier abandoned) {
    long[] props = Native.new_fdl_call_props();
    long[] made = new long[1];
    Native.fdl_pipeline_next_call(pipeline, null, Pipeline.WAIT_FOREVER, props, made);
    number = Native.fdl_call_props_call_get(props);
    name = Native.fdl_call_props_name_get(props);
    numOutputs = (int) Native.fdl_call_props_num_outputs_get(props);
    seeds = DirectBuffers.longsAt(
        Native.fdl_call_props_seeds_get(props), Native.fdl_call_props_num_samples_get(props));
    inputs = new Outputs(made[0], INPUT_ADVICE);
    this.abandoned = abandoned;
  }

  /** Returns the number of samples, which is at least 1. */
  public int numSamples() {
    return seeds.length;
  }

  /** Returns the number of inputs. */
  public int numInputs() {
    return inputs.size();
  }

  /** Returns an input, on the node's device. It is a copy, which the function may change. */
  public Batch input(int index) {
    return inputs.get(index);
  }

  /** Returns a sample's seed, which is not negative, and as reproducible as any other draw. */
  public long seed(int sample) {
    return seeds[Objects.checkIndex(sample, numSamples())];
  }

  /** Returns the epoch, from 0. */
  public long epoch() {
    return inputs.epoch();
  }

  /** Returns the step within the epoch, from 0. */
  public long step() {
    return inputs.step();
  }

  /** Returns the stream of {@link HostFunction#withStream}, or {@link CudaStream#NONE}. */
  public CudaStream stream() {
    return stream;
  }

  /**
   * Says that a sample is bad. The outputs may leave out all such samples, or hold anything in
   * their places.
   */
  public void failSample(int sample, BadSampleException reason) {
    Nulls.refuse(reason, "'reason'");
    synchronized (badSamples) {
      badSamples.put(Objects.checkIndex(sample, numSamples()), reason);
    }
  }

  /** Runs the function, and returns its outputs without the bad samples. */
  List<Batch> compute(HostFunction function) throws Exception {
    stream = function.stream;
    inputs.forEach(input -> input.await(stream));
    List<Batch> outputs = function.body.apply(this);
    if (badSamples.size() == numSamples()) {
      closeLater(outputs);
      return List.of();
    }
    return adopt(outputs).stream().map(this::withoutBadSamples).toList();
  }

  /** Checks what the function has returned, and takes on closing it. */
  List<Batch> adopt(List<Batch> outputs) {
    closeLater(outputs);
    Nulls.refuse(outputs, "what the function returned");
    if (outputs.size() != numOutputs) {
      throw new IllegalArgumentException(
          "the function returned " + outputs.size() + " outputs, expected " + numOutputs);
    }
    outputs.forEach(output -> output.handle.checkOpen());
    return outputs;
  }

  /** Has the batch closed when the call is over. */
  Batch own(Batch batch) {
    owned.add(batch);
    return batch;
  }

  void close() {
    inputs.close();
    owned.forEach(Batch::close);
  }

  private void closeLater(List<Batch> outputs) {
    for (Batch output : Objects.requireNonNullElse(outputs, List.<Batch>of())) {
      if (output != null && !output.handle.isClosed()) {
        own(output).handle.explainClosing(OUTPUT_ADVICE);
      }
    }
  }

  private Batch withoutBadSamples(Batch output) {
    if (badSamples.isEmpty() || output.size() != numSamples()) {
      return output;
    }
    output.await(stream);
    List<Sample> kept = IntStream.range(0, numSamples())
                            .filter(sample -> !badSamples.containsKey(sample))
                            .mapToObj(output::get)
                            .toList();
    return own(Sample.gather(kept, stream, () -> {}));
  }
}

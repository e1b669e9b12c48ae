package io.feedline;

import java.util.ArrayList;
import java.util.List;

/** What a {@link HostFunction#perSample} function is given for one sample. */
public final class SampleCall {
  private final BatchCall call;
  private final int sample;

  private SampleCall(BatchCall call, int sample) {
    this.call = call;
    this.sample = sample;
  }

  /** Returns the number of inputs. */
  public int numInputs() {
    return call.numInputs();
  }

  /** Returns an input's sample, on the node's device. It is a copy, which may be changed. */
  public Sample input(int index) {
    return call.input(index).get(sample);
  }

  /** Returns the same memory as a batch of one sample, for an eager call or to be returned. */
  public Batch inputAsBatch(int index) {
    Batch keeper = call.input(index).retain();
    return call.own(Sample.gather(List.of(keeper.get(sample)), stream(), keeper::close));
  }

  /** Returns the sample's seed, which is not negative, and as reproducible as any other draw. */
  public long seed() {
    return call.seed(sample);
  }

  /** Returns the epoch, from 0. */
  public long epoch() {
    return call.epoch();
  }

  /** Returns the step within the epoch, from 0. */
  public long step() {
    return call.step();
  }

  /** Returns the stream of {@link HostFunction#withStream}, or {@link CudaStream#NONE}. */
  public CudaStream stream() {
    return call.stream();
  }

  /** Calls the body for each sample, and returns a batch for each output. */
  static List<Batch> forEach(BatchCall call, HostFunction.Body<SampleCall, List<Batch>> body)
      throws Exception {
    List<List<Sample>> outputs = new ArrayList<>();
    for (int sample = 0; sample < call.numSamples(); sample++) {
      if (call.abandoned.getAsBoolean()) {
        throw new InterruptedException("the pipeline was cancelled");
      }
      try {
        append(outputs, call.adopt(body.apply(new SampleCall(call, sample))), call);
      } catch (BadSampleException reason) {
        call.failSample(sample, reason);
      }
    }
    return outputs.stream().map(all -> Sample.gather(all, call.stream(), () -> {})).toList();
  }

  private static void append(List<List<Sample>> outputs, List<Batch> results, BatchCall call) {
    for (int i = 0; i < results.size(); i++) {
      Batch result = results.get(i);
      if (result.size() != 1) {
        throw new IllegalArgumentException("output " + i + " has " + result.size()
            + " samples, expected 1; the first axis of a BatchSpec counts the samples");
      }
      if (outputs.size() == i) {
        outputs.add(new ArrayList<>());
      }
      List<Sample> earlier = outputs.get(i);
      if (!earlier.isEmpty() && !kindOf(earlier.get(0).batch).equals(kindOf(result))) {
        throw new IllegalArgumentException("output " + i + " is " + kindOf(result)
            + " for one sample, but " + kindOf(earlier.get(0).batch) + " for an earlier one");
      }
      earlier.add(copyOf(result, call).get(0));
    }
    results.forEach(Batch::close);
  }

  private static String kindOf(Batch batch) {
    String layout = batch.layout().isEmpty() ? "" : " (" + batch.layout() + ")";
    return batch.dtype() + " of rank " + batch.ndim() + layout + " on the " + batch.device();
  }

  // The function may use the same memory again for the next sample.
  private static Batch copyOf(Batch result, BatchCall call) {
    BatchSpec spec = BatchSpec.of(result.dtype(), result.shape()).withLayout(result.layout());
    Batch copy = call.own(result.device() == Device.GPU
            ? Batch.allocateOnGpu(spec, result.deviceId().getAsInt())
            : Batch.allocate(spec));
    copy.await(call.stream());
    result.copyTo(copy.address(), copy.byteSize(), call.stream());
    return copy;
  }
}

package io.feedline;

import java.util.Collections;
import java.util.List;

/**
 * Java code that computes a node of a graph; see {@link Fn#javaFunction}. It is immutable.
 *
 * <pre>
 * HostFunction sort = HostFunction.perSample(call -&gt; {
 *   int[] numbers = call.input(0).toIntArray();
 *   Arrays.sort(numbers);
 *   return Batch.of(numbers);
 * });
 * Node sorted = Fn.javaFunction(sort, node).apply();
 * </pre>
 *
 * <p>A pipeline runs each such node on a daemon thread of its own, ahead of its caller and in the
 * order of the steps. Cancelling or closing the pipeline interrupts that thread.
 *
 * <p>The code may change its inputs and return them. Its outputs may be on either device. They are
 * read when it returns, and then closed, as the inputs are; {@link Batch#retain} keeps one.
 *
 * <p>What it throws fails the step with {@link Status#USER_CODE}, and is that failure's cause. But
 * see {@link BadSampleException}.
 */
public final class HostFunction {
  /**
   * The code of a function.
   *
   * @param <C> {@link SampleCall} or {@link BatchCall}
   * @param <R> a batch, or a list with one for each output
   */
  @FunctionalInterface
  public interface Body<C, R> {
    /** Computes the outputs. */
    R apply(C call) throws Exception;
  }

  final int numOutputs;
  final Body<BatchCall, List<Batch>> body;
  final CudaStream stream;

  private HostFunction(int numOutputs, Body<BatchCall, List<Batch>> body, CudaStream stream) {
    this.numOutputs = numOutputs;
    this.body = body;
    this.stream = stream;
  }

  /** Makes a function that is called for each sample, and returns a batch of one sample. */
  public static HostFunction perSample(Body<SampleCall, Batch> body) {
    return perSample(1, returningList(Nulls.refuse(body, "'body'")));
  }

  /** Like {@link #perSample(Body)}, with any number of outputs. With none it still runs. */
  public static HostFunction perSample(int numOutputs, Body<SampleCall, List<Batch>> body) {
    Nulls.refuse(body, "'body'");
    return perBatch(numOutputs, call -> SampleCall.forEach(call, body));
  }

  /** Makes a function that is called once at each step, and returns a batch of as many samples. */
  public static HostFunction perBatch(Body<BatchCall, Batch> body) {
    return perBatch(1, returningList(Nulls.refuse(body, "'body'")));
  }

  /** Like {@link #perBatch(Body)}, with any number of outputs. With none it still runs. */
  public static HostFunction perBatch(int numOutputs, Body<BatchCall, List<Batch>> body) {
    return new HostFunction(numOutputs, Nulls.refuse(body, "'body'"), CudaStream.NONE);
  }

  /**
   * Returns a function whose GPU work is queued on this stream, which must last until the pipeline
   * is closed. That work waits for the inputs, the outputs are read after it, and the host waits
   * for neither.
   *
   * <p>Without a stream the inputs are ready when the code begins. Its outputs must be ready when
   * it returns, unless they are the results of eager calls.
   */
  public HostFunction withStream(CudaStream stream) {
    return new HostFunction(numOutputs, body, Nulls.refuseStream(stream));
  }

  private static <C> Body<C, List<Batch>> returningList(Body<C, Batch> body) {
    return call -> Collections.singletonList(body.apply(call));
  }

  /** A function with its inputs. Set the node's arguments, then {@link #apply} it. */
  public static final class Builder {
    private final HostFunction function;
    private final Graph graph;
    private final NamedCall<Node> call;
    private String name;

    Builder(HostFunction function, Graph graph, Call.Inputs<Node> inputs) {
      this.function = function;
      this.graph = graph;
      call = new NamedCall<>(Graph.HOST_FUNCTION, inputs).arg("num_outputs", function.numOutputs);
    }

    /**
     * Names the node, for messages and for {@link Graph#setFunction}. The default names are
     * "function0", "function1" and so on.
     */
    public Builder name(String value) {
      call.arg("name", value);
      name = value;
      return this;
    }

    /** Says where the function gets its inputs, and where its outputs go. */
    public Builder device(Device value) {
      call.arg("device", value);
      return this;
    }

    /** Makes the samples' seeds depend on this, in place of the pipeline's seed. */
    public Builder seed(long value) {
      call.arg("seed", value);
      return this;
    }

    /**
     * Refuses outputs of another type: one for each output, or one for all. A step with no sample
     * left has these types too, where it otherwise has the first input's.
     */
    public Builder outputDtypes(DType... value) {
      call.arg("output_dtypes", value);
      return this;
    }

    /** Sets the outputs' layouts, such as "HWC": one for each output, or one for all. */
    public Builder outputLayouts(String... value) {
      call.arg("output_layouts", value);
      return this;
    }

    /** Adds a function with one output to the graph. */
    public Node apply() {
      if (function.numOutputs != 1) {
        throw new IllegalStateException("the function has " + function.numOutputs
            + " outputs; use applyAll() in place of apply()");
      }
      return applyAll().get(0);
    }

    /** Adds the function to the graph, and gives all of its outputs. */
    public List<Node> applyAll() {
      String chosen = name != null ? name : graph.unusedFunctionName();
      List<Node> outputs = call.arg("name", chosen).applyAll();
      graph.functions.put(chosen, function);
      return outputs;
    }
  }
}

package io.feedline.djl;

import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.types.DataType;
import ai.djl.ndarray.types.Shape;
import ai.djl.training.dataset.Batch;
import ai.djl.training.dataset.Dataset;
import ai.djl.translate.Batchifier;
import ai.djl.util.Progress;
import io.feedline.DType;
import io.feedline.Outputs;
import io.feedline.Pipeline;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Iterator;
import java.util.List;
import java.util.NoSuchElementException;
import java.util.Objects;

/**
 * A {@link Pipeline} as a data set of the Deep Java Library. Each loop over it is one epoch.
 *
 * <p>DJL takes no device pointers, so outputs on the GPU pass through host memory. The samples of
 * an output must have one shape. The pipeline stays yours, to checkpoint and to close.
 */
public final class FeedlineDataset implements Dataset {
  private final Pipeline pipeline;
  private final List<String> data;
  private final List<String> labels;

  /** Takes the pipeline's outputs with these names as a batch's data and labels. */
  public FeedlineDataset(Pipeline pipeline, List<String> data, List<String> labels) {
    Objects.requireNonNull(pipeline, "'pipeline' is null");
    Objects.requireNonNull(data, "'data' is null");
    Objects.requireNonNull(labels, "'labels' is null; write List.of() for none");
    List<String> known = pipeline.outputNames();
    if (data.isEmpty() || !known.containsAll(data) || !known.containsAll(labels)) {
      throw new IllegalArgumentException("the data " + data + ", which cannot be empty, and the "
          + "labels " + labels + " must be among the pipeline's outputs " + known);
    }
    this.pipeline = pipeline;
    this.data = List.copyOf(data);
    this.labels = List.copyOf(labels);
  }

  /** Steps without samples, as a shard's last may be, are passed over. */
  @Override
  public Iterable<Batch> getData(NDManager manager) {
    Objects.requireNonNull(manager, "'manager' is null");
    return () -> new Batches(manager);
  }

  @Override
  public void prepare(Progress progress) {}

  private final class Batches implements Iterator<Batch> {
    private final NDManager manager;
    private final Iterator<Outputs> steps = pipeline.iterator();
    private Outputs ahead;

    Batches(NDManager manager) {
      this.manager = manager;
    }

    @Override
    public boolean hasNext() {
      while (ahead == null && steps.hasNext()) {
        Outputs step = steps.next();
        ahead = step.get(0).size() > 0 ? step : null;
      }
      return ahead != null;
    }

    @Override
    public Batch next() {
      if (!hasNext()) {
        throw new NoSuchElementException("the epoch has no more batches");
      }
      try (Outputs step = ahead) {
        ahead = null;
        return toBatch(manager.newSubManager(), step);
      }
    }
  }

  private Batch toBatch(NDManager manager, Outputs step) {
    try {
      // DJL's progress bar takes the number of steps before this one.
      return new Batch(manager, toList(manager, step, data), toList(manager, step, labels),
          step.get(0).size(), Batchifier.STACK, Batchifier.STACK, step.step(),
          pipeline.numSteps().orElse(0));
    } catch (RuntimeException failure) {
      manager.close();
      throw failure;
    }
  }

  private static NDList toList(NDManager manager, Outputs step, List<String> names) {
    var list = new NDList();
    for (String name : names) {
      io.feedline.Batch output = step.get(name);
      var shape = new Shape(output.shape());
      ByteBuffer bytes = manager.allocateDirect(Math.toIntExact(output.byteSize()));
      output.copyTo(bytes.order(ByteOrder.nativeOrder()));
      NDArray array = manager.create(bytes.flip(), shape, typeOf(output.dtype()));
      array.setName(name);
      list.add(array);
    }
    return list;
  }

  private static DataType typeOf(DType dtype) {
    return dtype == DType.BOOL ? DataType.BOOLEAN : DataType.valueOf(dtype.name());
  }
}

package io.feedline;

/**
 * What operators take and give: a {@link Node} of a graph, or a {@link Batch} in an eager call.
 *
 * @param <T> which of the two
 */
public abstract sealed class Operand<T extends Operand<T>> permits Batch, Node {
  Operand() {}

  /** Returns a copy on the GPU. */
  public final T gpu() {
    return Fn.copy(self()).device(Device.GPU).apply();
  }

  /** Returns a copy on the CPU. */
  public final T cpu() {
    return Fn.copy(self()).device(Device.CPU).apply();
  }

  abstract T self();

  /** Where a call on this is applied, unless it says otherwise. */
  abstract Scope<T> scope();
}

package io.feedline;

import java.util.List;

/**
 * Where operators are applied: a {@link Graph} adds them, and an {@link Eager} runs them now.
 *
 * @param <T> what they take and give there
 */
public abstract sealed class Scope<T extends Operand<T>> permits Eager, Graph {
  Scope() {}

  /**
   * Returns the outputs for each set of inputs. {@code inputNames} are those of the per-sample
   * arguments, and empty for the operator's own inputs.
   */
  abstract List<List<T>> apply(
      Operator operator, Arguments arguments, List<String> inputNames, List<List<T>> sets);

  /** A rank-0 constant for each sample of {@code like}. */
  abstract T scalar(Number value, DType dtype, T like);

  /** Frees what {@link #scalar} or a call made. */
  abstract void discard(T operand);
}

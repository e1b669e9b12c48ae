package io.feedline;

import java.util.ArrayList;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Set;
import java.util.function.Supplier;

/** A block of {@link Fn#ifElse} while it runs. The thread's calls get the argument "when". */
final class Branch<T extends Operand<T>> {
  static final String WHEN = "when";

  private static final ThreadLocal<Branch<?>> OPEN = new ThreadLocal<>();

  final T when;
  private final Set<T> made = Collections.newSetFromMap(new IdentityHashMap<>());

  private Branch(T when) {
    this.when = when;
  }

  /** Returns the branch that this call is in, or null. An input is fed every sample. */
  @SuppressWarnings("unchecked")
  static <T extends Operand<T>> Branch<T> of(Operator operator, Scope<T> scope) {
    Branch<?> open = OPEN.get();
    if (open == null || operator.name().equals("external_source")) {
      return null;
    }
    Object when = open.when;
    boolean applies =
        when instanceof Node node ? scope.equals(node.graph()) : scope instanceof Eager;
    return applies ? (Branch<T>) open : null;
  }

  List<List<T>> noteMade(List<List<T>> outputs) {
    outputs.forEach(made::addAll);
    return outputs;
  }

  static <T extends Operand<T>> List<T> ifElse(
      Scope<T> scope, T condition, Supplier<List<T>> ifTrue, Supplier<List<T>> ifFalse) {
    List<T> unwanted = new ArrayList<>();
    try {
      T truth = Fn.cast(condition).dtype(DType.BOOL).device(Device.CPU).apply(scope);
      unwanted.add(truth);
      T opposite = Fn.Math.eq(truth, 0).apply(scope);
      unwanted.add(opposite);
      List<T> first = new Branch<>(truth).run(ifTrue, unwanted);
      List<T> second = new Branch<>(opposite).run(ifFalse, unwanted);
      if (first.size() != second.size()) {
        throw new IllegalArgumentException(
            "ifElse: one block gives " + first.size() + " results and the other " + second.size());
      }
      List<T> merged = new ArrayList<>();
      for (int i = 0; i < first.size(); i++) {
        merged.add(Fn.merge(first.get(i), second.get(i)).condition(truth).apply(scope));
        unwanted.add(merged.get(i)); // Until all have been made.
      }
      unwanted.removeAll(merged);
      return List.copyOf(merged);
    } finally {
      unwanted.forEach(scope::discard);
    }
  }

  /** Adds to {@code unwanted} those of the block's results that its own calls have made. */
  private List<T> run(Supplier<List<T>> block, List<T> unwanted) {
    Branch<?> outer = OPEN.get();
    OPEN.set(this);
    try {
      List<T> results = Nulls.refuse(block.get(), "ifElse: a block's result");
      results.stream().filter(made::contains).forEach(unwanted::add);
      return results;
    } finally {
      OPEN.set(outer);
    }
  }
}

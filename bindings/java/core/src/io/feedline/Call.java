package io.feedline;

import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.IntStream;

/**
 * An operator with its inputs, as a function of {@link Fn} returns it. Set its arguments, then
 * {@link #apply} it, which may be done again and again. It is for one thread at a time.
 *
 * @param <T> {@link Node} in a graph, or {@link Batch} in an eager call
 * @param <R> what it gives
 */
public abstract class Call<T extends Operand<T>, R> {
  private final Operator operator;
  private final Inputs<T> inputs;
  private final Function<List<List<T>>, R> result;
  private final Arguments constants = new Arguments();
  private final Map<String, T> perSample = new LinkedHashMap<>();

  /** An input: an operand, or else a number. */
  record Input<T>(T operand, Number number) {
    static <T extends Operand<T>> Input<T> of(T operand) {
      return new Input<>(operand, null);
    }

    static <T> Input<T> of(Number number) {
      return new Input<>(null, number);
    }
  }

  /** The sets of inputs. {@code scope} is null unless the operator was given nothing else. */
  record Inputs<T extends Operand<T>>(Scope<T> scope, List<List<Input<T>>> sets) {
    static <T extends Operand<T>> Inputs<T> none(Scope<T> scope) {
      return new Inputs<>(scope, List.of(List.of()));
    }

    static <T extends Operand<T>> Inputs<T> mixed(List<Input<T>> inputs) {
      return new Inputs<>(null, List.of(inputs));
    }

    static <T extends Operand<T>> Inputs<T> of(List<T> inputs, List<T> more) {
      List<Input<T>> all = new ArrayList<>();
      inputs.forEach(input -> all.add(Input.of(input)));
      more.forEach(input -> all.add(Input.of(input)));
      return mixed(all);
    }

    /** Each list holds one input of every set. */
    static <T extends Operand<T>> Inputs<T> each(
        String operator, List<List<T>> inputs, List<List<T>> more) {
      List<List<T>> lists = new ArrayList<>(inputs);
      lists.addAll(more);
      List<Integer> lengths = lists.stream().map(List::size).toList();
      if (lengths.stream().distinct().count() > 1) {
        throw new IllegalArgumentException(
            operator + ": the lists of inputs have the lengths " + lengths + ", expected one");
      }
      return new Inputs<>(null,
          IntStream.range(0, lengths.isEmpty() ? 0 : lengths.get(0))
              .mapToObj(set -> lists.stream().map(list -> Input.of(list.get(set))).toList())
              .toList());
    }
  }

  /** {@code flags} names the arguments that are true from the start. */
  Call(Operator operator, Inputs<T> inputs, Function<List<List<T>>, R> result, String... flags) {
    this.operator = operator;
    this.inputs = inputs;
    this.result = sets -> result.apply(sets.stream().map(this::withNulls).toList());
    for (String flag : flags) {
      constants.set(flag, true);
    }
  }

  /**
   * Adds the operator to the graph of its nodes, or runs it on its batches with {@link
   * Eager#getDefault}. Batches that it gives are yours to close.
   */
  public final R apply() {
    return apply(defaultScope());
  }

  /** Like {@link #apply()}, with these settings for an eager call. */
  public final R apply(Scope<T> scope) {
    return result.apply(outputsIn(scope));
  }

  final Scope<T> defaultScope() {
    return inputs.scope() != null ? inputs.scope() : firstOperand().scope();
  }

  /** Applies it, and returns the outputs for each set of inputs. */
  final List<List<T>> outputsIn(Scope<T> scope) {
    Nulls.refuse(scope, "'scope'", "; leave it out to use the inputs' graph or Eager.getDefault()");
    Branch<T> branch = Branch.of(operator, scope);
    if (branch == null) {
      return outputsWithArguments(scope);
    }
    if (perSample.containsKey(Branch.WHEN) || constants.values().containsKey(Branch.WHEN)) {
      throw new IllegalArgumentException(
          operator.name() + ": in a block, nest another ifElse in place of the argument 'when'");
    }
    perSample.put(Branch.WHEN, branch.when);
    try {
      return branch.noteMade(outputsWithArguments(scope));
    } finally {
      perSample.remove(Branch.WHEN);
    }
  }

  private List<List<T>> outputsWithArguments(Scope<T> scope) {
    List<T> scalars = new ArrayList<>();
    try {
      List<List<T>> sets = inputs.sets().stream().map(set -> resolve(set, scope, scalars)).toList();
      int count = sets.isEmpty() ? 0 : sets.get(0).size() - perSample.size();
      List<String> names = new ArrayList<>(Collections.nCopies(count, ""));
      names.addAll(perSample.keySet());
      return scope.apply(operator, constants.copy(), names, sets);
    } finally {
      scalars.forEach(scope::discard);
    }
  }

  /** Where to set a constant, which replaces any value for each sample. */
  final Arguments constant(String name) {
    perSample.remove(name);
    return constants;
  }

  final void perSample(String name, T values) {
    perSample.put(name, values);
    constants.values().remove(name);
  }

  final boolean isSet(String flag) {
    return List.of(1L).equals(constants.values().get(flag));
  }

  final boolean isGiven(String name) {
    return constants.values().containsKey(name);
  }

  final boolean isChosen(String name, String choice) {
    List<?> given = constants.values().get(name);
    if (choice.equals("false")) {
      return List.of(0L).equals(given);
    }
    return given != null && given.size() == 1 && choice.equalsIgnoreCase(given.get(0).toString());
  }

  /** Whether this call gives each of the last outputs, for which its result may have nulls. */
  List<Boolean> hasOptionalOutputs(int inputCount) {
    return List.of();
  }

  private List<T> withNulls(List<T> outputs) {
    List<Boolean> optional = hasOptionalOutputs(inputs.sets().get(0).size());
    if (!optional.contains(false)) {
      return outputs;
    }
    int next = outputs.size() - Collections.frequency(optional, true);
    List<T> all = new ArrayList<>(outputs.subList(0, next));
    for (boolean isThere : optional) {
      all.add(isThere ? outputs.get(next++) : null);
    }
    return all;
  }

  private List<T> resolve(List<Input<T>> set, Scope<T> scope, List<T> scalars) {
    List<T> operands = new ArrayList<>();
    for (Input<T> input : set) {
      if (input.number() != null) {
        scalars.add(scope.scalar(input.number(), typeOf(input.number()), firstOperand()));
      }
      operands.add(input.number() != null ? scalars.get(scalars.size() - 1) : input.operand());
    }
    operands.addAll(perSample.values());
    return operands;
  }

  private T firstOperand() {
    for (List<Input<T>> set : inputs.sets()) {
      for (Input<T> input : set) {
        if (input.operand() != null) {
          return input.operand();
        }
      }
    }
    throw new IllegalArgumentException(operator.name() + ": the list of inputs is empty");
  }

  /** As in the other languages, a literal such as 0.5 does not make the result float64. */
  private static DType typeOf(Number number) {
    if (number instanceof Double || number instanceof Float) {
      return DType.FLOAT32;
    }
    if (number instanceof Long) {
      return DType.INT64;
    }
    if (number instanceof Integer || number instanceof Short || number instanceof Byte) {
      return DType.INT32;
    }
    throw new IllegalArgumentException("a scalar must be a primitive, not a " + number.getClass());
  }
}

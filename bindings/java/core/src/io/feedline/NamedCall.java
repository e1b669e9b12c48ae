package io.feedline;

import java.nio.file.Path;
import java.util.Collection;
import java.util.List;

/**
 * A call of an operator by its name, such as a plug-in's; see {@link Fn#call}. Operators and
 * arguments are spelt as in {@link Feedline#schemas}, and are checked when the call is applied.
 *
 * <p>{@link #apply} is for an operator with one output, and {@link #applyAll} for any.
 *
 * @param <T> {@link Node} in a graph, or {@link Batch} in an eager call
 */
public final class NamedCall<T extends Operand<T>> extends Call<T, T> {
  private static final String ADVICE = "; leave this call out for the default";

  private final String operator;

  // Any operator without inputs may be a reader. Only lists of inputs need to know of draws.
  NamedCall(String operator, Inputs<T> inputs) {
    super(new Operator(operator, false, inputs.scope() != null), inputs,
        sets -> onlyOutput(operator, sets.get(0)));
    this.operator = operator;
  }

  private static <T> T onlyOutput(String operator, List<T> outputs) {
    if (outputs.size() == 1) {
      return outputs.get(0);
    }
    for (T output : outputs) {
      if (output instanceof Batch batch) {
        batch.close();
      }
    }
    throw new IllegalStateException(
        operator + " has " + outputs.size() + " outputs; use applyAll() in place of apply()");
  }

  /** Like {@link #apply()}, but gives all of the operator's outputs. */
  public List<T> applyAll() {
    return applyAll(defaultScope());
  }

  /** Like {@link #applyAll()}, with these settings for an eager call. */
  public List<T> applyAll(Scope<T> scope) {
    return outputsIn(scope).get(0);
  }

  /** Sets an argument to an integer, or a list of them. */
  public NamedCall<T> arg(String name, long... value) {
    constant(checked(name, value)).set(name, value);
    return this;
  }

  /** Sets an argument to a list of integers. */
  public NamedCall<T> arg(String name, int[] value) {
    constant(checked(name, value)).set(name, value);
    return this;
  }

  /** Sets an argument to a number, or a list of them. */
  public NamedCall<T> arg(String name, double... value) {
    constant(checked(name, value)).set(name, value);
    return this;
  }

  /** Sets an argument to a list of numbers. */
  public NamedCall<T> arg(String name, float[] value) {
    constant(checked(name, value)).set(name, value);
    return this;
  }

  /** Sets an argument to a flag, or a list of them. */
  public NamedCall<T> arg(String name, boolean... value) {
    constant(checked(name, value)).set(name, value);
    return this;
  }

  /** Sets an argument to a text, or a list of them. */
  public NamedCall<T> arg(String name, String... value) {
    constant(checked(name, value)).set(name, value);
    return this;
  }

  /** Sets an argument to a list of texts. */
  public NamedCall<T> arg(String name, Collection<String> value) {
    constant(checked(name, value)).set(name, value.toArray(String[] ::new));
    return this;
  }

  /** Sets an argument to a path, or a list of them. */
  public NamedCall<T> arg(String name, Path... value) {
    constant(checked(name, value)).set(name, value);
    return this;
  }

  /** Sets an argument to a {@link DType}, a {@link Device} or another choice, or a list of them. */
  public NamedCall<T> arg(String name, Enum<?>... value) {
    constant(checked(name, value)).set(name, value);
    return this;
  }

  /** Gives an argument a value for each sample. */
  public NamedCall<T> arg(String name, T values) {
    perSample(checked(name, values), values);
    return this;
  }

  private String checked(String name, Object value) {
    Nulls.refuse(name, operator + ": 'name'");
    Nulls.refuse(value, operator + ": argument '" + name + "'", ADVICE);
    if (name.isEmpty()) {
      throw new IllegalArgumentException(operator + ": an argument's name is empty");
    }
    return name;
  }
}

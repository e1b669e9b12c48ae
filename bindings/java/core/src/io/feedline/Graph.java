package io.feedline;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;

/**
 * The work of a {@link Pipeline}: operators, added by the functions of {@link Fn}, and the outputs
 * to deliver. Build it on one thread. Its pipelines do not need it to stay open.
 */
public final class Graph extends Scope<Node> implements AutoCloseable {
  static final String HOST_FUNCTION = "host_function";

  final Handle handle;
  final Map<String, HostFunction> functions = new HashMap<>(); // By their nodes' names.
  boolean mayHaveFunctions;

  /** Makes an empty graph. */
  public Graph() {
    this(new PipelineOptions());
  }

  /** Makes an empty graph that holds options for its pipelines, also in its JSON. */
  public Graph(PipelineOptions options) {
    this(made -> Nulls.refuse(options, "'options'", "; leave it out").arguments.use(args -> {
      Native.fdl_graph_create(args, made);
      return null;
    }));
  }

  private Graph(Consumer<long[]> create) {
    handle = new Handle("graph", Handle.result(create), Native::fdl_graph_release, 0);
  }

  /**
   * Opens a graph that any of Feedline's languages has saved. Load its plug-ins first, and give it
   * its host functions with {@link #setFunction}.
   */
  public static Graph fromJson(String json) {
    Nulls.refuse(json, "'json'");
    var graph = new Graph(made -> Native.fdl_graph_from_json(json, made));
    graph.mayHaveFunctions = json.contains(HOST_FUNCTION);
    return graph;
  }

  /**
   * Gives the host function with this name its code, for the pipelines that are made afterwards. A
   * stored graph needs that, as it holds only the name.
   */
  public void setFunction(String name, HostFunction function) {
    Nulls.refuse(name, "'name'");
    Nulls.refuse(function, "'function'");
    if (!mayHaveFunctions || !hasNode(name)) {
      throw new IllegalArgumentException("the graph has no host function named '" + name + "'");
    }
    functions.put(name, function);
  }

  /** Chooses what pipelines deliver, as "output0", "output1" and so on. Other nodes do not run. */
  public void setOutputs(Node... outputs) {
    setOutputs(List.of(Nulls.refuse(outputs, "'outputs'")));
  }

  /** Like {@link #setOutputs(Node...)}. */
  public void setOutputs(List<Node> outputs) {
    set(null, Nulls.refuse(outputs, "'outputs'"));
  }

  /** Like {@link #setOutputs(Node...)}, with a name for each. */
  public void setOutputs(List<String> names, List<Node> outputs) {
    Nulls.refuse(names, "'names'");
    Nulls.refuse(outputs, "'outputs'");
    if (names.size() != outputs.size()) {
      throw new IllegalArgumentException(
          "there are " + names.size() + " names for " + outputs.size() + " outputs");
    }
    set(List.copyOf(names), outputs);
  }

  /** Returns the graph and its options as JSON, which every later release reads. */
  public String toJson() {
    return handle.call(graph -> Utf8.result(json -> Native.fdl_graph_to_json(graph, json)));
  }

  /** Returns the graph in Graphviz's language. */
  public String toDot() {
    return handle.call(graph -> Utf8.result(dot -> Native.fdl_graph_to_dot(graph, dot)));
  }

  @Override
  public void close() {
    handle.close();
  }

  @Override
  List<List<Node>> apply(
      Operator operator, Arguments arguments, List<String> inputNames, List<List<Node>> sets) {
    List<?> name = arguments.values().get("name");
    List<List<Node>> outputs = new ArrayList<>();
    for (List<Node> set : sets) {
      if (!outputs.isEmpty() && name != null) {
        arguments.set("name", name.get(0) + "[" + outputs.size() + "]");
      }
      if (!outputs.isEmpty() && operator.random()) {
        arguments.set("repeat_draws", true);
      }
      outputs.add(add(operator.name(), arguments, inputNames, set));
    }
    return outputs;
  }

  @Override
  Node scalar(Number value, DType dtype, Node like) {
    var arguments = new Arguments();
    if (dtype == DType.FLOAT32) {
      arguments.set("fdata", value.doubleValue());
    } else {
      arguments.set("idata", value.longValue());
    }
    arguments.set("shape", new long[0]);
    arguments.set("dtype", dtype);
    return add("constant", arguments, List.of(), List.of()).get(0);
  }

  @Override
  void discard(Node scalar) {}

  String unusedFunctionName() {
    int number = 0;
    while (functions.containsKey("function" + number)) {
      number++;
    }
    return "function" + number;
  }

  // Names are unique, so a copy of the graph refuses a new node just if the name is in use.
  private boolean hasNode(String name) {
    try (Graph copy = fromJson(toJson())) {
      try {
        Fn.externalSource(copy).name(name).apply();
        return false;
      } catch (FeedlineException taken) {
        return !name.isEmpty();
      }
    }
  }

  private List<Node> add(String op, Arguments arguments, List<String> names, List<Node> inputs) {
    long[] values = values(op, inputs);
    long[] made = new long[Native.FDL_MAX_OUTPUTS];
    long[] count = new long[1];
    return arguments.use(args -> handle.call(graph -> {
      Native.fdl_graph_add(graph, op, args, values, names, values.length, made, made.length, count);
      mayHaveFunctions |= op.equals(HOST_FUNCTION);
      return Arrays.stream(made, 0, (int) count[0]).mapToObj(v -> new Node(this, v, op)).toList();
    }));
  }

  private void set(List<String> names, List<Node> outputs) {
    long[] values = values("setOutputs", outputs);
    handle.run(graph -> Native.fdl_graph_set_outputs(graph, values, names, values.length));
  }

  private long[] values(String user, List<Node> nodes) {
    for (Node node : nodes) {
      if (node.graph() != this) {
        throw new IllegalArgumentException(user + ": the " + node + " is in another graph");
      }
    }
    return nodes.stream().mapToLong(node -> node.value).toArray();
  }
}

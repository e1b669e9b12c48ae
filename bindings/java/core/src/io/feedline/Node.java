package io.feedline;

/** An output of an operator in a {@link Graph}. It stands for a batch at each step. */
public final class Node extends Operand<Node> {
  private final Graph graph;
  final long value;
  private final String operator;

  Node(Graph graph, long value, String operator) {
    this.graph = graph;
    this.value = value;
    this.operator = operator;
  }

  /** Returns the graph that it belongs to. */
  public Graph graph() {
    return graph;
  }

  @Override
  public String toString() {
    return "Node of " + operator;
  }

  @Override
  Node self() {
    return this;
  }

  @Override
  Scope<Node> scope() {
    return graph;
  }
}

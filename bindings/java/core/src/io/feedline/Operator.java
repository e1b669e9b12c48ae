package io.feedline;

/** What the binding needs to know of an operator's schema. */
record Operator(String name, boolean random, boolean mayRead) {}

package io.feedline;

/** Where an operator runs, or a batch is. */
public enum Device {
  /** The GPU if there is one, else the CPU. No batch is here. */
  AUTO,
  /** The host, with its pageable and its pinned memory. */
  CPU,
  /** A GPU. */
  GPU
}

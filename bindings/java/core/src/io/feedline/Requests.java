package io.feedline;

import java.util.ArrayDeque;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.SynchronousQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.function.LongFunction;

/**
 * Collects the steps that were submitted to a pipeline, and completes their futures.
 *
 * <p>One thread at a time waits, for the oldest request. It passes that job on before it completes
 * the future, so a dependent stage may block, or submit and wait, and holds up no other request.
 */
final class Requests {
  private static final Executor THREADS = new ThreadPoolExecutor(0, Integer.MAX_VALUE, 5,
      TimeUnit.SECONDS, new SynchronousQueue<>(), Daemons.named("requests"));

  private record Request(long ticket, CompletableFuture<Outputs> future) {}

  private final LongFunction<Outputs> collect;
  private final Queue<Request> pending = new ArrayDeque<>(); // The first is being waited for.

  /** {@code collect} waits for the step with a ticket. */
  Requests(LongFunction<Outputs> collect) {
    this.collect = collect;
  }

  synchronized CompletableFuture<Outputs> add(long ticket) {
    var request = new Request(ticket, new CompletableFuture<>());
    if (pending.isEmpty()) {
      THREADS.execute(() -> answer(request));
    }
    pending.add(request);
    return request.future();
  }

  // A cancelled request is collected too, as it holds a place in the queue until then.
  private void answer(Request request) {
    Outputs outputs;
    try {
      try {
        outputs = collect.apply(request.ticket());
      } finally {
        startNext();
      }
    } catch (RuntimeException | Error failure) {
      request.future().completeExceptionally(failure);
      return;
    }
    if (!request.future().complete(outputs)) {
      outputs.close();
    }
  }

  private synchronized void startNext() {
    pending.remove();
    Request next = pending.peek();
    if (next != null) {
      THREADS.execute(() -> answer(next));
    }
  }
}

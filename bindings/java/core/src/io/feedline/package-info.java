/**
 * Feedline turns files, or a program's own buffers, into batches of tensors on the GPU.
 *
 * <p>The functions of {@link io.feedline.Fn} add operators to a {@link io.feedline.Graph}, which a
 * {@link io.feedline.Pipeline} runs ahead of its caller. Given a {@link io.feedline.Batch} instead
 * of a {@link io.feedline.Node}, the same functions run at once; see {@link io.feedline.Eager}.
 *
 * <p>Close what is {@link java.lang.AutoCloseable}, in any order and from any thread. Using it
 * afterwards throws {@link java.lang.IllegalStateException}. What the native library refuses or
 * fails to do throws {@link io.feedline.FeedlineException}. No argument may be null.
 */
package io.feedline;

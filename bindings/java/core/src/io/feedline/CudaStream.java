package io.feedline;

/**
 * Names a CUDA stream of the GPU's primary context. It does not own the stream.
 *
 * @param handle the {@code cudaStream_t}
 */
public record CudaStream(long handle) {
  /** No stream: data that goes in is ready now, and the host waits for data that comes out. */
  public static final CudaStream NONE = new CudaStream(-1);

  /** CUDA's legacy default stream. */
  public static final CudaStream LEGACY = new CudaStream(1);

  /** The default stream of the calling platform thread. */
  public static final CudaStream PER_THREAD = new CudaStream(2);
}

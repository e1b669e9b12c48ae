// Batches: what they hold, and the ways out of them.
using System.Collections;
using System.ComponentModel;
using System.Text;
using Feedline.Interop;

namespace Feedline;

/// <summary>Samples of one dtype, rank, layout and device, each with its own shape.</summary>
/// <remarks>Whatever reads elements on the host waits for them. Pointers do not: order your work
/// with <see cref="Wait(nint?, bool)"/> or <see cref="Event"/>.</remarks>
public sealed unsafe partial class Batch : Operand<Batch>, IReadOnlyList<Sample>, IDisposable
{
    private const long HandleBytes = 4096; // So that many tiny batches count too.

    private readonly BatchHandle handle;
    private readonly fdl_batch_props props;

    // The handle does not count as closed while a lease is out.
    private volatile bool disposed;

    internal Batch(BatchHandle handle)
    {
        using NativeHandle.Lease lease = handle.Hold();
        fdl_batch_props info = new() { struct_size = sizeof(fdl_batch_props) };
        Native.fdl_batch_info(handle, &info);
        (this.handle, props, Layout) = (handle, info, Utf8.Decode(info.layout));
        handle.CountMemory(Math.Max(HandleBytes, info.num_bytes));
    }

    /// <summary>The number of samples.</summary>
    public int Count => (int)props.num_samples;

    /// <summary>The type of the elements.</summary>
    public DType DType => (DType)props.dtype;

    /// <summary>The number of axes of one sample.</summary>
    public int Rank => props.ndim;

    /// <summary>A letter for each axis of a sample, such as "HWC"; or empty.</summary>
    public string Layout { get; }

    /// <summary>Where the elements are.</summary>
    public Device Device => (Device)props.device;

    /// <summary>Which GPU they are on, or null on the CPU.</summary>
    public int? DeviceId => props.device_id < 0 ? null : props.device_id;

    /// <summary>The size of all samples, back to back.</summary>
    public long ByteCount => props.num_bytes;

    /// <summary>Whether all samples have one shape, so that the batch is one tensor.</summary>
    public bool IsUniform => props.same_shape != 0;

    /// <summary>The address of the samples, which lie back to back. It is valid until the batch is
    /// disposed, so keep the batch in a <c>using</c> while you use it.</summary>
    /// <exception cref="InvalidOperationException">It wraps memory that does not lie
    /// so.</exception>
    public nint DataPointer
    {
        get
        {
            ThrowIfDisposed();
            if (props.data != 0 || ByteCount == 0) return props.data;
            throw new InvalidOperationException(
                "The samples do not lie back to back. Take them one by one, or copy them.");
        }
    }

    /// <summary>The <c>cudaEvent_t</c> that completes when the data is ready; 0 for a CPU batch
    /// that is. If you use only this, do not dispose of the batch until your own work is
    /// done.</summary>
    public nint Event
    {
        get
        {
            Native.fdl_batch_event(Handle, out nint cudaEvent);
            return cudaEvent;
        }
    }

    /// <summary>Whether it belongs to an <see cref="Outputs"/>, which disposes of it.</summary>
    internal bool IsOutput { get; init; }

    internal BatchHandle Handle
    {
        get
        {
            ThrowIfDisposed();
            return handle;
        }
    }

    /// <summary>One sample. It is valid until the batch is disposed.</summary>
    public Sample this[int index]
    {
        get
        {
            ArgumentOutOfRangeException.ThrowIfNegative(index);
            ArgumentOutOfRangeException.ThrowIfGreaterThanOrEqual(index, Count);
            using NativeHandle.Lease lease = Handle.Hold();
            fdl_sample_props sample = new() { struct_size = sizeof(fdl_sample_props) };
            Native.fdl_batch_sample(handle, index, &sample);
            return new Sample(this, sample);
        }
    }

    /// <summary>The shape of the batch as one tensor: the number of samples, then their extents.
    /// </summary>
    /// <exception cref="InvalidOperationException">The samples' shapes differ.</exception>
    public long[] GetShape()
    {
        if (Count == 0) return new long[Rank + 1];
        return IsUniform ? [Count, .. this[0].GetShape()] : throw new InvalidOperationException(
            "The samples have different shapes. Take them one by one, or use Fn.Pad.");
    }

    /// <summary>Makes later work on a stream wait for the data, without blocking this thread.
    /// </summary>
    /// <param name="stream">A <c>cudaStream_t</c>. You may then dispose of the batch with that
    /// stream's kernels still queued, and destroy the stream at any time. With null, this thread
    /// waits.</param>
    /// <param name="streamOutlives">Promises that you dispose of the batch before you destroy the
    /// stream. Its memory is then reused as soon as that stream has finished with it, where
    /// otherwise the library now and then waits for the whole device.</param>
    public void Wait(nint? stream = null, bool streamOutlives = false) =>
        Native.fdl_batch_wait_with(
            Handle, stream ?? Streams.None, streamOutlives ? Native.FDL_WAIT_STREAM_OUTLIVES : 0u);

    /// <summary>For programs compiled against an earlier release.</summary>
    [EditorBrowsable(EditorBrowsableState.Never)]
    public void Wait(nint? stream) => Wait(stream, false);

    /// <summary>Lends the elements of a CPU batch, back to back and without a copy. The memory
    /// stays until <paramref name="use"/> returns, whoever disposes of the batch
    /// meanwhile.</summary>
    public TResult WithSpan<T, TResult>(SpanFunc<T, TResult> use) where T : unmanaged
    {
        ArgumentNullException.ThrowIfNull(use);
        if (Device != Device.Cpu)
        {
            throw new InvalidOperationException(
                "The elements are on the GPU. Use ToArray, CopyTo, Cpu or DataPointer.");
        }
        using NativeHandle.Lease lease = Handle.Hold();
        Wait();
        return use(new Span<T>((void*)DataPointer, Elements.Length<T>(DType, ByteCount)));
    }

    /// <inheritdoc cref="WithSpan{T, TResult}"/>
    public void WithSpan<T>(SpanAction<T> use) where T : unmanaged
    {
        ArgumentNullException.ThrowIfNull(use);
        WithSpan((Span<T> elements) =>
        {
            use(elements);
            return true;
        });
    }

    /// <summary>A copy of the elements, from either device, with the samples back to
    /// back.</summary>
    public T[] ToArray<T>() where T : unmanaged
    {
        T[] elements = GC.AllocateUninitializedArray<T>(Elements.Length<T>(DType, ByteCount));
        CopyTo<T>(elements);
        return elements;
    }

    /// <summary>Samples of UTF-8 text as strings, from either device. Zeros that pad one are
    /// dropped.</summary>
    /// <exception cref="InvalidOperationException">They are not uint8 of rank 1, or not
    /// UTF-8.</exception>
    public string[] ToStrings()
    {
        if (Count == 0) return [];
        if (DType != DType.UInt8 || Rank != 1)
        {
            throw new InvalidOperationException(
                $"The batch is {DType} of rank {Rank}, expected text: UInt8 of rank 1.");
        }
        ReadOnlySpan<byte> rest = ToArray<byte>();
        string[] strings = new string[Count];
        for (int i = 0; i < Count; i++)
        {
            Sample sample = this[i];
            ReadOnlySpan<byte> text = rest[..(int)sample.ByteCount].TrimEnd((byte)0);
            if (!System.Text.Unicode.Utf8.IsValid(text))
            {
                string origin = sample.Origin.Length > 0 ? $" ({sample.Origin})" : "";
                throw new InvalidOperationException(
                    $"Sample {i}{origin} is not UTF-8. ToArray gives its bytes.");
            }
            strings[i] = Encoding.UTF8.GetString(text);
            rest = rest[(int)sample.ByteCount..];
        }
        return strings;
    }

    /// <summary>Copies the samples back to back to the start of a span, from either device.
    /// </summary>
    public void CopyTo<T>(Span<T> destination) where T : unmanaged
    {
        Elements.Check<T>(DType);
        fixed (T* start = destination) CopyTo((nint)start, (long)destination.Length * sizeof(T));
    }

    /// <summary>Copies the samples back to back into memory on either device. The batch may be
    /// disposed at once.</summary>
    /// <param name="destination">A host or device address.</param>
    /// <param name="byteCount">The room there.</param>
    /// <param name="stream">A <c>cudaStream_t</c>. The copy runs after the work queued on it and
    /// before its later work. With null, the copy is done on return.</param>
    /// <param name="sync">Also block until the copy is done.</param>
    public void CopyTo(nint destination, long byteCount, nint? stream = null, bool sync = false) =>
        Native.fdl_batch_copy_to(
            Handle, destination, byteCount, Native.FDL_DEVICE_AUTO, stream ?? Streams.None,
            sync ? Native.FDL_COPY_SYNC : 0u);

    /// <summary>A <c>DLManagedTensorVersioned*</c> that shares the memory until you call its
    /// deleter. The samples must have one shape.</summary>
    /// <param name="stream">The consumer's <c>cudaStream_t</c>, which is made to wait for the data.
    /// With null, this thread waits.</param>
    /// <param name="versioned">With false, it is the older <c>DLManagedTensor*</c>.</param>
    public nint ToDLPack(nint? stream = null, bool versioned = true)
    {
        const long AllSamples = -1;
        Native.fdl_batch_to_dlpack(
            Handle, AllSamples, stream ?? Streams.None, DLPackFlags(versioned), out nint tensor);
        return tensor;
    }

    /// <summary>A contact sheet of samples that are pictures, as the bytes of a PNG file.</summary>
    /// <param name="maxSamples">How many are shown. Default: 64.</param>
    /// <param name="columns">Default: 8.</param>
    /// <param name="tileSize">Larger pictures shrink to this. Default: 256.</param>
    /// <param name="mean">With <paramref name="std"/>, it undoes a normalization. Without them,
    /// other types than uint8 are stretched.</param>
    /// <param name="std">The standard deviation of that normalization.</param>
    public byte[] ToPng(
        int? maxSamples = null, int? columns = null, int? tileSize = null, FloatArg? mean = null,
        FloatArg? std = null) =>
        Render("png", new(
            ("max_samples", maxSamples), ("columns", columns), ("tile_size", tileSize),
            ("mean", mean), ("std", std)));

    /// <summary>The size, dtype, layout, device, shapes and files. It does not wait for the data.
    /// </summary>
    public override string ToString() =>
        disposed ? "Batch (disposed)" : Encoding.UTF8.GetString(Render("text", new()));

    /// <summary>Another batch of the same memory, which is disposed separately.</summary>
    public Batch Retain()
    {
        Native.fdl_batch_retain(Handle, out BatchHandle other);
        return new Batch(other);
    }

    /// <inheritdoc/>
    public IEnumerator<Sample> GetEnumerator() =>
        Enumerable.Range(0, Count).Select(index => this[index]).GetEnumerator();

    IEnumerator IEnumerable.GetEnumerator() => GetEnumerator();

    /// <summary>Releases the batch. Work that Feedline has queued on it is not disturbed.</summary>
    public void Dispose()
    {
        disposed = true;
        handle.Dispose();
    }

    /// <summary>Keep the batches alive while these are used. The library checks the handles, so a
    /// Dispose on another thread is only an error.</summary>
    internal static nint[] RawHandles(Batch[] batches) =>
        Array.ConvertAll(batches, batch => batch.Handle.DangerousGetHandle());

    internal void ThrowIfDisposed()
    {
        if (disposed && IsOutput)
        {
            throw new ObjectDisposedException(
                typeof(Batch).FullName,
                "This output has been disposed. A loop over a pipeline disposes of each step " +
                "when it moves on, and so do ToList(), First() and their kin. Retain or copy " +
                "what you keep: pipeline.Select(step => step[0].Retain()).ToList().");
        }
        ObjectDisposedException.ThrowIf(disposed, this);
    }

    private static uint DLPackFlags(bool versioned) => versioned ? Native.FDL_DLPACK_VERSIONED : 0u;

    private byte[] Render(string format, NamedArguments options)
    {
        using ArgsHandle args = options.ToHandle();
        Native.fdl_batch_render(Handle, format, args, out nint data, out long size);
        return new ReadOnlySpan<byte>((void*)data, checked((int)size)).ToArray();
    }
}

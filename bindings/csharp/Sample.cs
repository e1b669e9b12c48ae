// One sample: of a batch, or made to be the result of a host function.
using System.Runtime.InteropServices;
using Feedline.Interop;

namespace Feedline;

/// <summary>One tensor of a <see cref="Batch"/>. Its elements can be reached until the batch is
/// disposed. One that <c>From</c> has made belongs to no batch, and needs no disposal.</summary>
public sealed class Sample
{
    private readonly Batch? batch;
    private readonly Array? elements; // Without a batch. It never moves.
    private readonly nint data;
    private readonly long[] shape;
    private readonly long[] strides;

    internal Sample(Batch batch, fdl_sample_props props)
    {
        (this.batch, data, ByteCount) = (batch, props.data, props.num_bytes);
        (shape, strides) = (props.shape.ToArray(batch.Rank), props.strides.ToArray(batch.Rank));
        (Origin, Index) = (Utf8.Decode(props.origin), props.index < 0 ? null : props.index);
        (DType, Layout) = (batch.DType, batch.Layout);
    }

    private Sample(Array pinned, DType dtype, long elementSize, long[] shape, string layout)
    {
        (elements, data) = (pinned, Marshal.UnsafeAddrOfPinnedArrayElement(pinned, 0));
        (DType, Layout, Origin, ByteCount) = (dtype, layout, "", pinned.Length * elementSize);
        (this.shape, strides) = (shape, new long[shape.Length]);
        for (int axis = shape.Length - 1; axis >= 0; axis--)
        {
            strides[axis] = elementSize;
            elementSize *= shape[axis];
        }
    }

    /// <summary>The file it came from, or empty.</summary>
    public string Origin { get; }

    /// <summary>Its place in the data set, if it came from one.</summary>
    public long? Index { get; }

    /// <summary>The type of the elements.</summary>
    public DType DType { get; }

    /// <summary>A letter for each axis, such as "HWC"; or empty.</summary>
    public string Layout { get; }

    /// <summary>Where the elements are.</summary>
    public Device Device => batch?.Device ?? Device.Cpu;

    /// <summary>The size of its elements.</summary>
    public long ByteCount { get; }

    /// <summary>The address of its first element, valid until the batch is disposed.</summary>
    public nint DataPointer
    {
        get
        {
            batch?.ThrowIfDisposed();
            return data;
        }
    }

    internal Batch? Owner => batch;

    /// <summary>Copies one tensor, as the result of a <see cref="HostFunction"/>.</summary>
    /// <param name="elements">In row-major order.</param>
    /// <param name="shape">Its extents. A single number has none: <c>[]</c>.</param>
    /// <param name="layout">A letter for each axis, such as "HWC".</param>
    public static unsafe Sample From<T>(
        ReadOnlySpan<T> elements, ReadOnlySpan<long> shape, string? layout = null)
        where T : unmanaged
    {
        Elements.CheckLength(shape, elements.Length);
        T[] copy = GC.AllocateUninitializedArray<T>(elements.Length, pinned: true);
        elements.CopyTo(copy);
        return new Sample(copy, Elements.DTypeOf<T>(), sizeof(T), [.. shape], layout ?? "");
    }

    /// <inheritdoc cref="From{T}(ReadOnlySpan{T}, ReadOnlySpan{long}, string)"/>
    public static Sample From<T>(T[] elements, ReadOnlySpan<long> shape, string? layout = null)
        where T : unmanaged => From(new ReadOnlySpan<T>(elements), shape, layout);

    /// <summary>Its extents.</summary>
    public long[] GetShape() => [.. shape];

    /// <summary>The bytes from one element to the next, along each axis.</summary>
    public long[] GetStrides() => [.. strides];

    /// <inheritdoc cref="Batch.WithSpan{T, TResult}"/>
    public TResult WithSpan<T, TResult>(SpanFunc<T, TResult> use) where T : unmanaged =>
        WhenReady(alone => alone.WithSpan(use));

    /// <inheritdoc cref="Batch.WithSpan{T, TResult}"/>
    public void WithSpan<T>(SpanAction<T> use) where T : unmanaged => WhenReady(alone =>
    {
        alone.WithSpan(use);
        return true;
    });

    /// <summary>A copy of the elements in row-major order, from either device.</summary>
    public T[] ToArray<T>() where T : unmanaged => WhenReady(alone => alone.ToArray<T>());

    /// <summary>The dtype, the shape and the file.</summary>
    public override string ToString() => $"{DType}{Elements.Text(shape)} {Origin}".Trim();

    /// <summary>A batch of just this sample. It neither holds the memory nor waits for it.
    /// </summary>
    internal Batch Alone() =>
        Batch.Wrap(data, DType, [1, .. shape], strides: [0, .. strides], mayOverlap: true);

    private TResult WhenReady<TResult>(Func<Batch, TResult> use)
    {
        using NativeHandle.Lease lease = batch is null ? default : batch.Handle.Hold();
        batch?.Wait();
        using Batch alone = Alone();
        TResult result = use(alone);
        GC.KeepAlive(elements);
        return result;
    }
}

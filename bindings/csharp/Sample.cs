// One sample of a batch.
using Feedline.Interop;

namespace Feedline;

/// <summary>One tensor of a <see cref="Batch"/>. Its elements can be reached until the batch is
/// disposed.</summary>
public sealed class Sample
{
    private readonly Batch batch;
    private readonly fdl_sample_props props;

    internal Sample(Batch batch, fdl_sample_props props) =>
        (this.batch, this.props, Origin) = (batch, props, Utf8.Decode(props.origin));

    /// <summary>The file it came from, or empty.</summary>
    public string Origin { get; }

    /// <summary>Its place in the data set, if it came from one.</summary>
    public long? Index => props.index < 0 ? null : props.index;

    /// <summary>The size of its elements.</summary>
    public long ByteCount => props.num_bytes;

    /// <summary>The address of its first element, valid until the batch is disposed.</summary>
    public nint DataPointer
    {
        get
        {
            batch.ThrowIfDisposed();
            return props.data;
        }
    }

    /// <summary>Its extents.</summary>
    public long[] GetShape() => props.shape.ToArray(batch.Rank);

    /// <summary>The bytes from one element to the next, along each axis.</summary>
    public long[] GetStrides() => props.strides.ToArray(batch.Rank);

    /// <inheritdoc cref="Batch.WithSpan{T, TResult}"/>
    public TResult WithSpan<T, TResult>(SpanFunc<T, TResult> use) where T : unmanaged
    {
        using NativeHandle.Lease lease = batch.Handle.Hold();
        using Batch alone = Alone();
        return alone.WithSpan(use);
    }

    /// <inheritdoc cref="Batch.WithSpan{T, TResult}"/>
    public void WithSpan<T>(SpanAction<T> use) where T : unmanaged
    {
        using NativeHandle.Lease lease = batch.Handle.Hold();
        using Batch alone = Alone();
        alone.WithSpan(use);
    }

    /// <summary>A copy of the elements in row-major order, from either device.</summary>
    public T[] ToArray<T>() where T : unmanaged
    {
        using NativeHandle.Lease lease = batch.Handle.Hold();
        using Batch alone = Alone();
        return alone.ToArray<T>();
    }

    /// <summary>The dtype, the shape and the file.</summary>
    public override string ToString() =>
        $"{batch.DType}{Elements.Text(GetShape())} {Origin}".Trim();

    /// <summary>A batch of just this sample, once it is ready. It does not hold the memory.
    /// </summary>
    private Batch Alone()
    {
        batch.Wait();
        return Batch.Wrap(
            props.data, batch.DType, [1, .. GetShape()], strides: [0, .. GetStrides()],
            mayOverlap: true);
    }
}

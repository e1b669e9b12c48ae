// The ways into a batch: copying, wrapping and allocating.
using System.Buffers;
using System.ComponentModel;
using Feedline.Interop;

namespace Feedline;

public sealed unsafe partial class Batch
{
    /// <summary>Copies one tensor, whose first axis counts the samples.</summary>
    /// <param name="elements">In row-major order.</param>
    /// <param name="shape">The number of samples, then their extents.</param>
    /// <param name="layout">A letter for each axis of a sample, such as "HWC".</param>
    public static Batch From<T>(
        ReadOnlySpan<T> elements, ReadOnlySpan<long> shape, string? layout = null)
        where T : unmanaged
    {
        Elements.CheckLength(shape, elements.Length);
        Batch batch = Allocate(Elements.DTypeOf<T>(), shape, layout);
        elements.CopyTo(new Span<T>((void*)batch.DataPointer, elements.Length));
        return batch;
    }

    /// <inheritdoc cref="From{T}(ReadOnlySpan{T}, ReadOnlySpan{long}, string)"/>
    public static Batch From<T>(T[] elements, ReadOnlySpan<long> shape, string? layout = null)
        where T : unmanaged => From(new ReadOnlySpan<T>(elements), shape, layout);

    /// <summary>Copies samples that may differ in shape.</summary>
    /// <param name="samples">The elements of each, in row-major order.</param>
    /// <param name="shapes">The shape of each. With null they have one axis, as the bytes of files
    /// do.</param>
    /// <param name="layout">A letter for each axis of a sample, such as "HWC".</param>
    public static Batch FromSamples<T>(
        IReadOnlyList<T[]> samples, IReadOnlyList<long[]>? shapes = null, string? layout = null)
        where T : unmanaged
    {
        ArgumentNullException.ThrowIfNull(samples);
        shapes ??= [.. samples.Select(sample => new long[] { sample.Length })];
        Description description = Description.OfEach(
            Elements.DTypeOf<T>(), samples.Count, shapes, layout);
        for (int i = 0; i < samples.Count; i++) Elements.CheckLength(shapes[i], samples[i].Length);
        Batch batch = description.Allocate(Device.Cpu, null);
        var next = (T*)batch.DataPointer;
        foreach (T[] sample in samples)
        {
            sample.CopyTo(new Span<T>(next, sample.Length));
            next += sample.Length;
        }
        return batch;
    }

    /// <summary>Allocates samples of one shape, for you to fill. They are not cleared.</summary>
    /// <param name="dtype">The type of the elements.</param>
    /// <param name="shape">The number of samples, then their extents.</param>
    /// <param name="layout">A letter for each axis of a sample, such as "HWC".</param>
    /// <param name="device">The CPU or the GPU.</param>
    /// <param name="deviceId">Which GPU. With null, the current one.</param>
    public static Batch Allocate(
        DType dtype, ReadOnlySpan<long> shape, string? layout = null, Device device = Device.Cpu,
        int? deviceId = null) =>
        Description.OfTensor(dtype, shape, layout).Allocate(device, deviceId);

    /// <summary>Makes a batch of managed memory without copying. The memory stays pinned for as
    /// long as Feedline needs it.</summary>
    /// <param name="elements">In row-major order.</param>
    /// <param name="shape">The number of samples, then their extents.</param>
    /// <param name="layout">A letter for each axis of a sample, such as "HWC".</param>
    /// <param name="onRelease">Runs once, when the batch is disposed and its last read has
    /// finished, inside some call to Feedline on any thread. It does not run if this call
    /// fails.</param>
    public static Batch Wrap<T>(
        Memory<T> elements, ReadOnlySpan<long> shape, string? layout = null,
        Action? onRelease = null)
        where T : unmanaged
    {
        Elements.CheckLength(shape, elements.Length);
        Description description = Description.OfTensor(Elements.DTypeOf<T>(), shape, layout);
        MemoryHandle pin = elements.Pin();
        return (description with { Data = (nint)pin.Pointer }).Wrap(null, new Loan(pin, onRelease));
    }

    /// <summary>Makes a batch of host or device memory without copying.</summary>
    /// <param name="address">Where one tensor begins. It tells the device.</param>
    /// <param name="dtype">The type of the elements.</param>
    /// <param name="shape">The number of samples, then their extents.</param>
    /// <param name="layout">A letter for each axis of a sample, such as "HWC".</param>
    /// <param name="stream">The <c>cudaStream_t</c> after whose queued work the data is ready. With
    /// null it is ready now.</param>
    /// <param name="strides">In bytes, for each axis of the shape. By default it is dense.</param>
    /// <param name="onRelease">Runs once, when the batch is disposed and its last read has
    /// finished, inside some call to Feedline on any thread. It does not run if this call
    /// fails.</param>
    /// <param name="mayOverlap">Allows strides under which a sample's rows or elements overlap, as
    /// sliding windows do. They are refused otherwise, since a stride in elements where bytes are
    /// meant looks the same.</param>
    public static Batch Wrap(
        nint address, DType dtype, ReadOnlySpan<long> shape, string? layout = null,
        nint? stream = null, ReadOnlySpan<long> strides = default, Action? onRelease = null,
        bool mayOverlap = false)
    {
        Description description = Description.OfTensor(dtype, shape, layout);
        description = description with { Data = address, MayOverlap = mayOverlap };
        if (!strides.IsEmpty)
        {
            if (strides.Length != shape.Length)
            {
                throw new ArgumentException(
                    $"There are {strides.Length} strides for the shape {Elements.Text(shape)}.");
            }
            description =
                description with { SampleStride = strides[0], Strides = [.. strides[1..]] };
            // To the library a stride of 0 between samples means that they lie back to back.
            if (strides[0] == 0 && shape[0] is > 1 and <= Native.FDL_MAX_BATCH_SIZE)
            {
                nint[] same = [.. Enumerable.Repeat(address, (int)shape[0])];
                description = description with { Data = 0, Samples = same };
            }
        }
        return description.Wrap(stream, new Loan(default, onRelease));
    }

    /// <summary>For programs compiled against an earlier release.</summary>
    [EditorBrowsable(EditorBrowsableState.Never)]
    public static Batch Wrap(
        nint address, DType dtype, ReadOnlySpan<long> shape, string? layout, nint? stream,
        ReadOnlySpan<long> strides, Action? onRelease) =>
        Wrap(address, dtype, shape, layout, stream, strides, onRelease, false);

    /// <summary>Makes a batch of samples that lie apart, on one device, without copying.</summary>
    /// <param name="addresses">Where each begins. It is dense and in row-major order.</param>
    /// <param name="dtype">The type of the elements.</param>
    /// <param name="shapes">The shape of each.</param>
    /// <param name="layout">A letter for each axis of a sample, such as "HWC".</param>
    /// <param name="stream">The <c>cudaStream_t</c> after whose queued work the data is ready. With
    /// null it is ready now.</param>
    /// <param name="onRelease">Runs once, when the batch is disposed and its last read has
    /// finished, inside some call to Feedline on any thread. It does not run if this call
    /// fails.</param>
    public static Batch WrapSamples(
        ReadOnlySpan<nint> addresses, DType dtype, IReadOnlyList<long[]> shapes,
        string? layout = null, nint? stream = null, Action? onRelease = null)
    {
        ArgumentNullException.ThrowIfNull(shapes);
        Description description = Description.OfEach(dtype, addresses.Length, shapes, layout);
        return (description with { Samples = [.. addresses] })
            .Wrap(stream, new Loan(default, onRelease));
    }

    /// <summary>Takes over a DLPack tensor whose first axis counts the samples.</summary>
    /// <param name="tensor">A <c>DLManagedTensorVersioned*</c>. It stays yours if this call fails.
    /// </param>
    /// <param name="layout">A letter for each axis of a sample, such as "HWC".</param>
    /// <param name="stream">The <c>cudaStream_t</c> after whose queued work the data is ready. With
    /// null it is ready now.</param>
    /// <param name="versioned">With false, it is the older <c>DLManagedTensor*</c>.</param>
    public static Batch FromDLPack(
        nint tensor, string? layout = null, nint? stream = null, bool versioned = true)
    {
        Native.fdl_batch_from_dlpack(
            &tensor, 1, layout, stream ?? Streams.None, DLPackFlags(versioned),
            out BatchHandle batch);
        return new Batch(batch);
    }
}

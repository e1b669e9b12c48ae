// An fdl_batch_desc in managed memory, and the loan of a caller's memory to the library.
using System.Buffers;
using System.Runtime.InteropServices;

namespace Feedline.Interop;

internal sealed record Loan(MemoryHandle Pin, Action? OnRelease);

internal sealed unsafe record Description(
    DType DType, long Count, int Rank, long[] Shapes, bool SameShape, byte[]? Layout)
{
    public nint Data { get; init; }

    public nint[]? Samples { get; init; }

    public long[]? Strides { get; init; }

    public long SampleStride { get; init; }

    public bool MayOverlap { get; init; }

    public static Description OfTensor(DType dtype, ReadOnlySpan<long> shape, string? layout) =>
        shape.IsEmpty
            ? throw new ArgumentException("A shape must begin with the number of samples.")
            : new(dtype, shape[0], shape.Length - 1, [.. shape[1..]], true, Utf8.Encode(layout));

    public static Description OfEach(
        DType dtype, int count, IReadOnlyList<long[]> shapes, string? layout)
    {
        if (shapes.Count != count)
        {
            throw new ArgumentException($"There are {shapes.Count} shapes for {count} samples.");
        }
        int rank = count > 0 ? shapes[0].Length : layout?.Length ?? 1;
        if (shapes.FirstOrDefault(shape => shape.Length != rank) is { } odd)
        {
            throw new ArgumentException(
                $"The shapes {Elements.Text(shapes[0])} and {Elements.Text(odd)} differ in rank.");
        }
        long[] extents = [.. shapes.SelectMany(shape => shape)];
        return new(dtype, count, rank, extents, false, Utf8.Encode(layout));
    }

    public Batch Allocate(Device device, int? deviceId) => Make(desc =>
    {
        (desc.device, desc.device_id) = ((int)device, deviceId ?? -1);
        Native.fdl_batch_create(&desc, out BatchHandle batch);
        return batch;
    });

    public Batch Wrap(nint? stream, Loan loan) => Make(desc =>
    {
        var root = GCHandle.Alloc(loan);
        try
        {
            Native.fdl_batch_wrap(
                &desc, stream ?? Streams.None, &Released, (nint)root, out BatchHandle batch);
            return batch;
        }
        catch (FeedlineException)
        {
            root.Free();
            loan.Pin.Dispose();
            throw;
        }
    });

    [UnmanagedCallersOnly]
    private static void Released(nint context)
    {
        var root = GCHandle.FromIntPtr(context);
        var loan = (Loan)root.Target!;
        root.Free();
        try
        {
            loan.Pin.Dispose();
            loan.OnRelease?.Invoke();
        }
        catch (Exception error)
        {
            // It cannot cross the C frames, and the call that we are in is not to blame for it.
            // TaskScheduler.UnobservedTaskException reports it.
            _ = Task.FromException(error);
        }
    }

    private Batch Make(Func<fdl_batch_desc, BatchHandle> create)
    {
        fixed (long* shapes = Shapes, strides = Strides)
        fixed (nint* samples = Samples)
        fixed (byte* layout = Layout)
        {
            return new Batch(create(new fdl_batch_desc
            {
                struct_size = sizeof(fdl_batch_desc),
                num_samples = Count,
                dtype = (int)DType,
                ndim = Rank,
                layout = (nint)layout,
                shapes = shapes,
                same_shape = SameShape ? 1 : 0,
                data = Data,
                samples = samples,
                strides = strides,
                sample_stride = SampleStride,
                may_overlap = MayOverlap ? 1 : 0,
            }));
        }
    }
}

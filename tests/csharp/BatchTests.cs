// The ways into and out of a batch.
using System.Buffers.Binary;
using System.Runtime.InteropServices;

internal static unsafe class BatchTests
{
    public static void EveryElementTypeRoundTrips()
    {
        RoundTrip(DType.Bool, true, false);
        RoundTrip(DType.UInt8, byte.MinValue, byte.MaxValue);
        RoundTrip(DType.UInt16, ushort.MinValue, ushort.MaxValue);
        RoundTrip(DType.UInt32, uint.MinValue, uint.MaxValue);
        RoundTrip(DType.UInt64, ulong.MinValue, ulong.MaxValue);
        RoundTrip(DType.Int8, sbyte.MinValue, sbyte.MaxValue);
        RoundTrip(DType.Int16, short.MinValue, short.MaxValue);
        RoundTrip(DType.Int32, int.MinValue, int.MaxValue);
        RoundTrip(DType.Int64, long.MinValue, long.MaxValue);
        RoundTrip(DType.Float16, Half.MinValue, Half.Epsilon);
        RoundTrip(DType.Float32, float.MinValue, float.Epsilon);
        RoundTrip(DType.Float64, double.MinValue, double.Epsilon);
        Same<ushort>([0x3FC0], Fn.Cast(Numbers(1.5f), DType.BFloat16).ToArray<ushort>());
        Throws<InvalidCastException>(() => Numbers(1f).ToArray<int>(), "Float32", "Int32");
        Throws<ArgumentException>(() => Numbers(1m), "Decimal");
    }

    public static void ATensorDescribesItself()
    {
        using var batch = Batch.From([.. Pixels(0), .. Pixels(1)], [2, 6, 8, 3], "HWC");
        Equal((2, 3, "HWC", 288L), (batch.Count, batch.Rank, batch.Layout, batch.ByteCount));
        Equal((Device.Cpu, (int?)null, (nint)0), (batch.Device, batch.DeviceId, batch.Event));
        Same([2, 6, 8, 3], batch.GetShape());
        Same([24, 3, 1], batch[1].GetStrides());
        Equal(batch.DataPointer + 144, batch[1].DataPointer);
        Same(Pixels(1), batch[1].ToArray<byte>());
        Throws<ArgumentOutOfRangeException>(() => _ = batch[2]);
    }

    public static void SamplesMayDifferInShapeOrBeEmpty()
    {
        using var batch =
            Batch.FromSamples<int>([[1, 2, 3, 4], [], [5, 6]], [[2, 2], [0, 2], [1, 2]]);
        Check(!batch.IsUniform);
        Same([1, 2, 3, 4, 5, 6], batch.ToArray<int>());
        Same([4, 0, 2], batch.Select(sample => sample.ToArray<int>().Length));
        Throws<InvalidOperationException>(() => batch.GetShape(), "Pad");
        using var none = Batch.FromSamples<int>([]);
        Same([], none.ToArray<int>());
    }

    public static void AShapeThatDoesNotFitIsRefused()
    {
        Throws<ArgumentException>(() => Batch.From(new int[5], [2, 3]), "[2, 3]", "5 elements");
        Throws<ArgumentException>(() => Batch.From(new int[1], []), "number of samples");
        Throws<ArgumentException>(
            () => Batch.Wrap<int>(Array.Empty<int>(), [1, 1L << 32, 1L << 32]));
        Throws<ArgumentException>(() => Batch.FromSamples<int>([[1], [2]], [[1]]), "1 shapes");
        Throws<ArgumentException>(() => Batch.FromSamples<int>([[1], [2]], [[1], [1, 1]]), "rank");
        Fails(Status.InvalidArgument, () => Batch.From(new int[6], [1, -2, -3]));
        Fails(Status.InvalidArgument, () => Numbers(1, 2).CopyTo<int>(new int[1]));
    }

    public static void SlicesAreTakenFromTheirStart()
    {
        int[] numbers = [0, 1, 2, 3, 4, 5];
        using var copied = Batch.From<int>(numbers.AsSpan(2, 2), [2]);
        using var wrapped = Batch.Wrap(numbers.AsMemory(3, 2), [2]);
        Same([2, 3], copied.ToArray<int>());
        Same([3, 4], wrapped.ToArray<int>());
        copied.CopyTo(numbers.AsSpan(4));
        Same([0, 1, 2, 3, 2, 3], numbers);
        Same([3, 2], wrapped.ToArray<int>());
    }

    public static void StridesAndSeparateSamplesAreHonoured()
    {
        double* table = stackalloc double[] { 0, 1, 2, 3, 4, 5, 6, 7, 8 };
        using var columns = Batch.Wrap((nint)table, DType.Float64, [3, 2], strides: [24, 16]);
        Same([0, 2, 3, 5, 6, 8], columns.ToArray<double>());
        Same([3, 5], columns[1].ToArray<double>());
        Throws<InvalidOperationException>(() => _ = columns.DataPointer, "back to back");
        using var repeated = Batch.Wrap((nint)table, DType.Float64, [2, 2], strides: [0, 8]);
        Same([0, 1, 0, 1], repeated.ToArray<double>());
        using var apart =
            Batch.WrapSamples([(nint)(table + 7), (nint)table], DType.Float64, [[2], [1]]);
        Same([7, 8, 0], apart.ToArray<double>());
    }

    public static void ASpanIsTheMemoryItself()
    {
        using var batch = Batch.From(new float[4], [2, 2]);
        batch.WithSpan<float>(all => all.Fill(1));
        batch[1].WithSpan<float>(second => second[0] = 7);
        Same([1, 1, 7, 1], batch.ToArray<float>());
        Equal(7, batch.WithSpan((Span<float> all) => all[2]));
    }

    public static void SizesHaveSixtyFourBits()
    {
        // The pages are reserved, and only the last is touched.
        const long Size = 1L << 30;
        using var batch = Batch.Allocate(DType.UInt8, [5, Size]);
        Equal(5 * Size, batch.ByteCount);
        batch[4].WithSpan<byte>(last => last[^1] = 42);
        Equal(42, ((byte*)batch.DataPointer)[5 * Size - 1]);
        Throws<InvalidOperationException>(() => batch.WithSpan<byte>(_ => { }), "5368709120");
        Throws<InvalidOperationException>(() => batch.ToArray<byte>(), "one by one");
        using var one = Batch.Wrap(batch.DataPointer, DType.UInt8, [1, 5 * Size]);
        Same([1, 5 * Size], one.GetShape());
    }

    public static void DLPackSharesTheMemory()
    {
        foreach (bool versioned in new[] { true, false })
        {
            using var batch = Batch.From<short>([1, 2, 3, 4], [2, 2]);
            nint address = batch.DataPointer, tensor = batch.ToDLPack(versioned: versioned);
            batch.Dispose();
            Equal(address, Marshal.ReadIntPtr(tensor, versioned ? 32 : 0));
            using var back = Batch.FromDLPack(tensor, "W", versioned: versioned);
            Equal((address, "W"), (back.DataPointer, back.Layout));
            Same<short>([1, 2, 3, 4], back.ToArray<short>());
        }
    }

    public static void ABatchShowsItselfAsTextAndAsAPicture()
    {
        using var folder = Folder.OfPictures(3);
        using Pipeline pipeline = folder.Load(new() { BatchSize = 3 });
        using Outputs outputs = pipeline.Run();
        Holds(outputs[0].ToString(), "uint8", "HWC", "002.ppm");
        Holds(outputs[0][2].ToString(), "UInt8[6, 8, 3]", "002.ppm");

        byte[] wide = outputs[0].ToPng(columns: 3), tall = outputs[0].ToPng(columns: 1);
        Check(Width(wide) > 2 * Width(tall));
        using Batch normalized = Fn.CropMirrorNormalize(outputs[0], mean: [1, 2, 3], std: 4);
        Same(wide, normalized.ToPng(columns: 3, mean: [1, 2, 3], std: 4));
        using Batch sheet = Fn.Decoders.Image(Batch.FromSamples([tall]));
        Check(sheet.ToArray<byte>().AsSpan().IndexOf(Pixels(2).AsSpan(..24)) >= 0);

        static int Width(byte[] png) => BinaryPrimitives.ReadInt32BigEndian(png.AsSpan(16));
    }

    private static void RoundTrip<T>(DType type, params T[] values) where T : unmanaged
    {
        using Batch batch = Numbers(values);
        Equal(type, batch.DType);
        Same(values, batch.ToArray<T>());
    }

    public static void APitchSmallerThanARowIsRefusedUnlessItIsMeant()
    {
        using Batch memory = Numbers(0, 1, 2, 3);
        Fails(Status.InvalidArgument, () => Rows(pitch: 4, mayOverlap: false), "may_overlap");
        Same([0, 1, 1, 2, 2, 3], Rows(pitch: 4, mayOverlap: true).ToArray<int>());
        Same([0, 1, 1, 2, 2, 3], Rows(pitch: 4, mayOverlap: true)[0].ToArray<int>());
        Same([0, 1, 0, 1, 0, 1], Rows(pitch: 0, mayOverlap: false).ToArray<int>());

        Batch Rows(long pitch, bool mayOverlap) => Batch.Wrap(
            memory.DataPointer, DType.Int32, [1, 3, 2], strides: [16, pitch, 4],
            mayOverlap: mayOverlap);
    }
}

// Eager calls, arguments, input sets and the C# operators.
using System.Formats.Tar;

internal static class EagerTests
{
    private static readonly Batch Pictures = Batch.From([.. Pixels(0), .. Pixels(1)], [2, 6, 8, 3]);

    public static void ArgumentsTakeNumbersTuplesListsAndBatches()
    {
        int[] ints = [3, 4];
        long[] longs = [3, 4];
        float[] floats = [3, 4];
        foreach (FloatArg size in new FloatArg[] { (3, 4), [3, 4], ints, longs, floats })
        {
            Same([2, 3, 4, 3], Fn.Resize(Pictures, size: size).GetShape());
        }
        Same([2, 5, 5, 3], Fn.Resize(Pictures, size: 5, interpType: InterpType.Cubic).GetShape());

        using var rows = Batch.From<byte>([1, 2, 3, 4], [2, 1, 2]);
        Same<byte>([1, 2, 3, 4], Fn.Flip(rows, horizontal: false).ToArray<byte>());
        Same<byte>([1, 2, 4, 3], Fn.Flip(rows, horizontal: Numbers(0, 1)).ToArray<byte>());
        using var ramps = Batch.From<byte>([0, 8, 0, 8], [2, 1, 2]);
        Batch wider = Fn.Resize(ramps, size: (1, 4), interpType: Numbers(0, 1));
        Same<byte>([0, 0, 8, 8, 0, 2, 6, 8], wider.ToArray<byte>());
    }

    public static void OptionalOutputsAreFunctionsOrNull()
    {
        var (small, matrix) = Fn.ResizeWithMatrix(Pictures, size: (3, 2));
        Same([2, 3, 2, 3], small.GetShape());
        Same([0.25f, 0, 0, 0, 0.5f, 0], matrix.ToArray<float>()[..6]);
        var sets = Fn.ResizeWithAttrsAndMatrix<Batch>([Pictures, small], size: 4);
        Same([3, 2, 3, 2], sets[1].Attrs.ToArray<int>());

        Equal(true, Fn.Letterbox(Pictures, size: 4).Matrix is null);
        Same([2, 2, 3], Fn.Letterbox(Pictures, size: 4, returnMatrix: true).Matrix!.GetShape());
        var mosaic = Fn.Mosaic(Pictures, size: 4, boxes: Batch.From(new float[8], [2, 1, 4]));
        Equal((DType.Float32, true), (mosaic.Boxes!.DType, mosaic.Labels is null));
        int[] classes = [0, 7, 7];
        Batch mask = Batch.From(classes, [1, 3]);
        var joined = Fn.Segmentation.RandomObjectBbox(mask, format: "box", outputClass: true);
        Check(joined.Shape is null);
        Same([1, 3], joined.Anchor.ToArray<int>());
        Same([7], joined.Labels!.ToArray<int>());
    }

    public static void OneFunctionServesGraphsAndEagerCalls()
    {
        using Pipeline pipeline = Fed(Prepare);
        pipeline.Feed("x", Pictures);
        Same(Prepare(Pictures).ToArray<float>(), pipeline.Run()[0].ToArray<float>());

        static T Prepare<T>(T image) where T : Operand<T> =>
            Fn.Math.Clamp(Fn.Resize(image, size: (3, 5)) / 255 - 0.5, -0.25, 0.25);
    }

    public static void OperatorsComputeWhatCSharpDoes()
    {
        int[] a = [7, -3, 4], b = [2, 5, 4];
        Batch x = Numbers(a), y = Numbers(b);
        Expect(-x, (p, _) => -p);
        Expect(x + y, (p, q) => p + q);
        Expect(x - y, (p, q) => p - q);
        Expect(10 - x * y, (p, q) => 10 - p * q);
        Expect(x / y, (p, q) => (float)p / q);
        Expect(x * 0.5, (p, _) => p * 0.5f);
        Expect(x + (1L << 53), (p, _) => p + (1L << 53));
        Expect(x < y, (p, q) => p < q);
        Expect(x <= y, (p, q) => p <= q);
        Expect(x > y, (p, q) => p > q);
        Expect(x >= y, (p, q) => p >= q);
        Expect(x & y, (p, q) => p & q);
        Expect(x | y, (p, q) => p | q);
        Expect(x ^ y, (p, q) => p ^ q);
        Expect((x > 0) ^ true, (p, _) => p <= 0);
        Expect(Fn.Math.Eq(4, y), (_, q) => q == 4);
        Expect(Fn.Select(x < y, 0, x), (p, q) => p < q ? 0 : p);
        Equal(0, (Numbers<int>() + 1).Count);

        void Expect<T>(Batch found, Func<int, int, T> rule) where T : unmanaged =>
            Same(a.Zip(b, rule), found.ToArray<T>());
    }

    public static void ARepeatingInputTakesAList()
    {
        using var tables = Batch.From<int>([0, 1, 2, 3, 4, 5, 6, 7], [2, 2, 2]);
        Same([3, 5], Fn.Subscript(tables, "?, ?", [Numbers(1, 0), 1]).ToArray<int>());
        Same([2, 6], Fn.Subscript(tables, "1, 0").ToArray<int>());
        Batch a = Batch.From<int>([1, 2], [1, 2]), b = Batch.From<int>([3], [1, 1]);
        Same([1, 2, 3, 1, 2], Fn.Cat([a, b, a]).ToArray<int>());
        Batch[] sets = Fn.Cat([new[] { a, b }, [b, b]]);
        Same([1, 2, 3, 3, 3], sets.SelectMany(set => set.ToArray<int>()));
    }

    public static void AnArgumentMayDecideTheNumberOfOutputs()
    {
        using var folder = new Folder();
        using var shard = new MemoryStream();
        using (var tar = new TarWriter(shard))
        {
            tar.WriteEntry(folder.Add("a.jpg", [1, 2]), "a.jpg");
            tar.WriteEntry(folder.Add("a.cls", [3]), "a.cls");
        }
        string path = folder.Add("shard.tar", shard.ToArray());
        Batch[] parts = Fn.Readers.Webdataset(1, paths: [path], ext: ["cls", "jpg"]);
        Same<byte>([3, 1, 2], parts.SelectMany(part => part.ToArray<byte>()));
    }

    public static void RandomCallsDrawAnewAndRepeatForASeed()
    {
        string[] draws = Draws(1);
        Same(draws, Draws(1));
        Equal(4, draws.Union(Draws(2)).Count());

        using var graph = new Graph(new() { BatchSize = 64, Seed = 1 });
        graph.SetOutputs(Fn.Random.CoinFlip(graph));
        using var pipeline = new Pipeline(graph);
        Equal(draws[0], string.Concat(pipeline.Run()[0].ToArray<int>()));

        static string[] Draws(long seed)
        {
            using var scope = new EagerScope { Seed = seed };
            return [Flips(), Flips()];
        }
    }

    public static void ACallWithItsOwnSeedIgnoresOtherCalls()
    {
        string[] draws = Draws(seed: 1, others: 0);
        Same(draws, Draws(seed: 2, others: 3));
        Check(draws[0] != draws[1]);

        static string[] Draws(long seed, int others)
        {
            using var scope = new EagerScope { Seed = seed };
            string first = Flips(seed: 5);
            for (int i = 0; i < others; i++) Check(Flips() != Flips(seed: i));
            return [first, Flips(seed: 5)];
        }
    }

    public static void ASeedOfMinusOneIsNone()
    {
        Same(Draws(null), Draws(-1));

        static string[] Draws(long? seed)
        {
            using var scope = new EagerScope { Seed = 1 };
            return [Flips(), Flips(seed), Flips()];
        }
    }

    public static void RepeatDrawsRepeatsTheCallBefore()
    {
        using var scope = new EagerScope { Seed = 1 };
        Flips();
        string image = Flips();
        Equal(image, Flips(repeat: true));
        Check(image != Flips(repeat: false));
    }

    public static void MaxPixelsRefusesLargerPictures()
    {
        using var file = Batch.FromSamples<byte>([[.. "P6 8 6 255\n"u8, .. Pixels(0)]]);
        using (new EagerScope { MaxPixels = 48 }) Equal(144, Fn.Decoders.Image(file).ByteCount);
        using EagerScope strict = new() { MaxPixels = 47 }, inner = new() { Seed = 1 };
        Throws<FeedlineException>(() => Fn.Decoders.Image(file), "max_pixels");
    }

    public static void ScopesNestAndFollowTheirTask()
    {
        using var outer = new EagerScope { Seed = 4, NumThreads = 1 };
        string first = Flips();
        using (var inner = new EagerScope { Seed = 4 })
        {
            Equal(1, inner.NumThreads);
            Equal(first, Task.Run(() => Flips()).Result);
        }
        using (new EagerScope { NumThreads = -5 })
        {
            Fails(Status.InvalidArgument, () => Fn.Copy(Pictures));
        }
        Check(first != Flips());
    }

    public static void AReaderGoesOnFromCallToCall()
    {
        using var folder = Folder.OfPictures(3);
        using var scope = new EagerScope { Seed = 0 };
        foreach (int[] labels in new int[][] { [0, 1], [1], [0, 1] })
        {
            Same(labels, Fn.Readers.File(2, fileRoot: folder.Path).Labels.ToArray<int>());
        }
    }

    public static void InputSetsShareTheirDraws()
    {
        Batch[] crops = Fn.RandomResizedCrop([Pictures, Pictures], size: 4);
        Same(crops[0].ToArray<byte>(), crops[1].ToArray<byte>());

        using var graph = new Graph(new() { BatchSize = 2 });
        Node x = Fn.ExternalSource(graph, name: "x");
        Node[] alike = Fn.RandomResizedCrop([x, x, x], size: 4, name: "crop");
        graph.SetOutputs([.. alike, Fn.RandomResizedCrop(x, 4)]);
        using var pipeline = new Pipeline(graph);
        pipeline.Feed("x", Pictures);
        byte[][] results = [.. pipeline.Run().Select(batch => batch.ToArray<byte>())];
        Same([true, true, true, false], results.Select(result => result.SequenceEqual(results[0])));

        Throws<ArgumentException>(() => Fn.Math.Add([x, x], [x]), "math.add", "[2, 1]");
    }

    private static string Flips(long? seed = null, bool? repeat = null) =>
        string.Concat(Fn.Random.CoinFlip(64, seed: seed, repeatDraws: repeat).ToArray<int>());
}

// Loading the sample plug-in, and calling operators by name.
using System.Text;

internal static class PluginTests
{
    private const string Noise = "sample.salt_and_pepper";

    // In a build the library folder is two levels up, and in a bundle one.
    private static readonly string[] Ups = ["../..", ".."];

    internal static string SamplePath => Ups
        .Select(up => Path.Join(AppContext.BaseDirectory, up, "lib/libsample_plugin.so"))
        .First(File.Exists);

    public static void LoadingNamesTheOperatorsEachTime()
    {
        for (int i = 0; i < 2; i++)
        {
            Same(["sample.lines", Noise], Library.LoadPlugin(SamplePath).Order());
        }
        Fails(Status.NotFound, () => Library.LoadPlugin("absent.so"), "absent.so");
    }

    public static void AnArgumentVariesPerSampleEagerlyAndInAGraph()
    {
        Library.LoadPlugin(SamplePath);
        using var images = Batch.From<byte>([.. Pixels(1), .. Pixels(2)], [2, 6, 8, 3], "HWC");
        using Batch amounts = Numbers(0f, 1f);
        CheckNoise(Fn.Call(Noise, [images], ("amount", amounts))[0]);

        using var graph = new Graph(new() { BatchSize = 2 });
        Node image = Fn.ExternalSource(graph, name: "image");
        graph.SetOutputs(Fn.Call(Noise, [image], ("amount", Fn.ExternalSource(graph, name: "p"))));
        using var pipeline = new Pipeline(graph);
        pipeline.Feed([("image", images), ("p", amounts)]);
        CheckNoise(pipeline.Run()[0]);

        static void CheckNoise(Batch noisy)
        {
            Same(Pixels(1), noisy[0].ToArray<byte>());
            Same<byte>([0, 255], noisy[1].ToArray<byte>().Distinct().Order());
        }
    }

    public static void EagerCallsDrawAnewAndReadersGoOn()
    {
        Library.LoadPlugin(SamplePath);
        using var folder = new Folder();
        string path = folder.Add("lines.txt", [.. "a\nb\nc\n"u8]);
        using var scope = new EagerScope { Seed = 1 };
        Same(["a", "b"], Texts(Fn.Call("sample.lines", 2, ("path", path))[0]));
        Same([3L], Fn.Call("sample.lines", 2, ("path", path))[1].ToArray<long>());
        using var images = Batch.From(Pixels(1), [1, 6, 8, 3], "HWC");
        Check(!Noisy().SequenceEqual(Noisy()));

        byte[] Noisy() => Fn.Call(Noise, [images], ("amount", 0.5))[0].ToArray<byte>();
    }

    public static void AReaderSkipsAndResumesInAStoredGraph()
    {
        Library.LoadPlugin(SamplePath);
        using var folder = new Folder();
        string path = folder.Add("lines.txt", [.. "a\nb\0\nc\nd\n"u8]);
        using var graph = new Graph(new() { BatchSize = 2 });
        graph.SetOutputs(Fn.Call("sample.lines", graph, ("path", path)));
        using var strict = new Pipeline(graph);
        Fails(Status.BadData, () => strict.Run(), "line 2");

        using var first = new Pipeline(graph, new() { OnError = OnError.Skip });
        using Outputs outputs = first.Run();
        Same(["a"], Texts(outputs[0]));
        Equal(("line 2", 1), (outputs.Skipped[0].Origin, outputs.Skipped[0].Place));
        using var stored = Graph.FromJson(graph.ToJson());
        using var second = new Pipeline(stored, new() { Checkpoint = first.Checkpoint() });
        Same(["c", "d"], Texts(second.Run()[0]));
        string other = graph.ToJson().Replace("sample.lines", "acme.lines");
        Throws<FeedlineException>(() => Graph.FromJson(other), "acme.lines", "plug-in");
    }

    public static void BuiltInOperatorsTakeEveryKindOfValue()
    {
        using var images = Batch.From(Pixels(1), [1, 6, 8, 3], "HWC");
        byte[] typed =
            Fn.Resize(images, size: (3, 4), interpType: InterpType.Cubic).ToArray<byte>();
        foreach (object size in new object[] { (3, 4), (3.0, 4), new[] { 3, 4 } })
        {
            Batch[] named = Fn.Call(
                "resize", [images], ("size", size), ("interp_type", InterpType.Cubic),
                ("device", Device.Cpu), ("name", null));
            Same(typed, named[0].ToArray<byte>());
        }
        Same([5, 6], Fn.Call<Batch>("math.add", [Numbers(1, 2), 4])[0].ToArray<int>());
    }

    public static void MistakesAreNamed()
    {
        Library.LoadPlugin(SamplePath);
        using var images = Batch.From(Pixels(1), [1, 6, 8, 3], "HWC");
        using var graph = new Graph();
        Node node = Fn.ExternalSource(graph, name: "x");
        Throws<FeedlineException>(() => Fn.Call("sample.salt_and_peper", [node]), Noise);
        Throws<FeedlineException>(() => Fn.Call(Noise, [node], ("amout", 1)), "'amount'");
        Throws<FeedlineException>(() => Fn.Call(Noise, [images], ("amount", 2)), "'amount'");
        Throws<FeedlineException>(() => Fn.Call("sample.lines", graph), "'path' is required");
        Throws<ArgumentException>(() => Fn.Call(Noise, [node], ("amount", images)), "'amount'");
        Throws<ArgumentException>(() => Fn.Call(Noise, [node], ("amount", 1m)), "Decimal");
        Throws<ArgumentException>(() => Fn.Call(Noise, [node], ("seed", 1), ("seed", 2)), "twice");
    }

    private static IEnumerable<string> Texts(Batch batch) =>
        batch.Select(line => Encoding.UTF8.GetString(line.ToArray<byte>()));
}

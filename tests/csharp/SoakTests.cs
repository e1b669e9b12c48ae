// Long runs, over which memory, threads and file descriptors must stay level.
using System.Diagnostics;

internal static class SoakTests
{
    public static void AHundredThousandSteps()
    {
        using var folder = Folder.OfPictures(6);
        using var graph = new Graph(new() { BatchSize = 2, NumThreads = 2 });
        Node image = Fn.Decoders.Image(Fn.Readers.File(graph, fileRoot: folder.Path).Data);
        graph.SetOutputs(image, Fn.ExternalSource(graph, name: "x", device: Device.Auto));
        using var pipeline = new Pipeline(graph);
        StaysLevel(100_000, step =>
        {
            using var batch = Batch.Wrap<int>(new[] { step, step }, [2]);
            pipeline.Feed("x", batch);
            using Outputs outputs = pipeline.Run();
            using Batch eager = outputs[1] + 1;
            Equal(step + 1, eager[1].ToArray<int>()[0]);
        });
    }

    public static void AThousandPipelinesDisposed()
    {
        using var folder = Folder.OfPictures(6);
        StaysLevel(1000, _ =>
        {
            using Pipeline pipeline = folder.Load(new() { BatchSize = 2, NumThreads = 2 });
            Equal(2, pipeline.First()[0].Count);
        });
    }

    public static void AThousandPipelinesLeftToTheCollector() => StaysLevel(1000, round =>
    {
        Pipeline pipeline = Fed(device: Device.Auto);
        pipeline.Feed("x", Numbers(round));
        Same([round], pipeline.Run()[0].ToArray<int>());
        if (round % 20 == 0) Collect();
    });

    /// <summary>Compares the end with the end of the first fifth.</summary>
    private static void StaysLevel(int rounds, Action<int> work)
    {
        for (int round = 0; round < rounds / 5; round++) work(round);
        var before = Usage();
        for (int round = rounds / 5; round < rounds; round++) work(round);
        var after = Usage();
        Console.WriteLine($"        (KiB, threads, descriptors): {before}, then {after}");
        Check(after.KiB - before.KiB < 4096);
        Check(after.Threads - before.Threads <= 2 && after.Descriptors - before.Descriptors <= 2);
    }

    private static (long KiB, int Threads, int Descriptors) Usage()
    {
        Collect();
        GC.Collect(2, GCCollectionMode.Aggressive, blocking: true, compacting: true);
        using var process = Process.GetCurrentProcess();
        return (process.WorkingSet64 >> 10, process.Threads.Count, process.HandleCount);
    }
}

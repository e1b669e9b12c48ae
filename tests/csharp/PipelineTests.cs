// Graphs, feeding and running.
internal static class PipelineTests
{
    public static void MaxGpuMemoryIsStoredInBytesAndMeansNothingWithoutAGpu()
    {
        using var graph = new Graph(new() { BatchSize = 2, MaxGpuMemory = 5L << 30 });
        graph.SetOutputs(Fn.Ones(graph));
        Holds(graph.ToJson(), "max_gpu_memory", "5368709120");
        using var pipeline = new Pipeline(graph);
        using Outputs step = pipeline.Run();
        Same([1, 1], step[0].ToArray<int>());
        PipelineOptions inGigabytes = new() { MaxGpuMemory = 4 };
        Fails(Status.InvalidArgument, () => _ = new Pipeline(graph, inGigabytes), "max_gpu_memory");
    }

    public static void FilesBecomeLabelledPictures()
    {
        using var folder = Folder.OfPictures(4);
        using Pipeline pipeline = folder.Load(new() { BatchSize = 4, NumThreads = 3 });
        Equal((4, 3, "CPU"), (pipeline.BatchSize, pipeline.NumThreads, pipeline.DeviceName));
        Check(pipeline.DeviceId is null);
        Same(["cat", "dog"], pipeline.ClassNames);
        Same(["image", "label"], pipeline.OutputNames);

        using Outputs outputs = pipeline.Run();
        Same(Enumerable.Range(0, 4).SelectMany(i => Pixels(i)), outputs["image"].ToArray<byte>());
        Same([0, 0, 1, 1], outputs["label"].ToArray<int>());
        Throws<KeyNotFoundException>(() => _ = outputs["mask"], "mask", "image, label");
        Throws<InvalidOperationException>(() => (_, _, _) = outputs, "image, label");
    }

    public static void TextIsUtf8BothWays()
    {
        using var folder = new Folder();
        string path = folder.AddPicture("chât 🐈/é \"😀\".ppm", 1);
        using Pipeline pipeline = folder.Load(new() { BatchSize = 1 });
        Same(["chât 🐈"], pipeline.ClassNames);
        Equal(path, pipeline.Run()[0][0].Origin);
        Equal(path, Fn.Readers.File(1, files: [path]).Data[0].Origin);
        Fails(Status.NotFound, () => Fn.Readers.File(1, fileRoot: path + "🙈"), "🙈");
    }

    public static void TextThatCWouldMisreadIsRefused()
    {
        using var folder = Folder.OfPictures(2);
        Throws<ArgumentException>(() => Fn.Readers.File(1, fileRoot: folder.Path + "\0x"), "null");
        Throws<ArgumentException>(() => Fn.Readers.File(1, fileRoot: "half \ud83d"));
        Fails(Status.InvalidArgument, () => Fn.Readers.File(1, files: [null!]));
    }

    public static void AGraphSurvivesJsonAndDraws()
    {
        using var graph = new Graph(new() { BatchSize = 2, Seed = long.MaxValue });
        Node x = Fn.ExternalSource(graph, name: "x 🐈");
        graph.SetOutputs(("half", Fn.Cast(x, DType.Float16)));
        Holds(graph.ToJson(), "9223372036854775807");
        Holds(graph.ToDot(), "digraph", "x 🐈", "cast");

        using var copy = Graph.FromJson(graph.ToJson());
        using var pipeline = new Pipeline(copy);
        pipeline.Feed("x 🐈", Numbers(3));
        Same([(Half)3], pipeline.Run()["half"].ToArray<Half>());
        Fails(Status.InvalidArgument, () => Graph.FromJson("{"));
    }

    public static void MistakesInAGraphAreNamed()
    {
        using Graph graph = new(), other = new();
        Node x = Fn.ExternalSource(graph, name: "x"), stranger = Fn.Random.CoinFlip(other);
        Fails(Status.InvalidArgument, () => Fn.Resize(x, size: 8, interpType: "wavy"), "wavy");
        Throws<ArgumentException>(() => Fn.Flip(x, horizontal: stranger), "different graphs");
        Throws<ArgumentException>(() => Fn.Flip(x, horizontal: Numbers(1)), "horizontal", "Node");
        Throws<ArgumentException>(() => graph.SetOutputs(stranger), "this graph");
        Throws<ArgumentNullException>(() => Fn.Flip((Node)null!), "images");
        graph.SetOutputs(x);
        Fails(Status.InvalidArgument, () => _ = new Pipeline(graph), "batch_size");
        PipelineOptions odd = new() { Overrides = { ["x.ndim"] = 1m } };
        Throws<ArgumentException>(() => _ = new Pipeline(graph, odd), "x.ndim", "Decimal");
    }

    public static void FeedsAreCopiedAndComeOutInOrder()
    {
        using Pipeline pipeline = Fed();
        Same(["x"], pipeline.InputNames);
        Check(pipeline.NumSteps is null && pipeline.NumSamples is null);
        int[] buffer = [0];
        using var batch = Batch.Wrap<int>(buffer, [1]);
        for (; buffer[0] < 5; buffer[0]++)
        {
            pipeline.Feed("x", batch, options: buffer[0] == 1 ? FeedOptions.LastInEpoch : 0);
        }
        pipeline.EndInput();
        Same([0, 1], Drain(pipeline));
        Same([2, 3, 4], Drain(pipeline));
        Fails(Status.End, () => pipeline.Run());
    }

    public static void LeavingALoopDropsNoFeed()
    {
        using Pipeline pipeline = Fed();
        for (int i = 0; i < 3; i++) pipeline.Feed("x", Numbers(i));
        pipeline.EndInput("x");
        _ = pipeline.First();
        Same([1, 2], Drain(pipeline));
    }

    public static void EmptyAndFullQueuesHarmNothing()
    {
        using Pipeline pipeline = Fed(queueDepth: 1);
        Fails(Status.NoData, () => pipeline.Run(), "'x'");
        Check(!pipeline.TryRun(Timeout.InfiniteTimeSpan, out _));
        Check(pipeline.TryFeed("x", Numbers(1)));
        Check(!pipeline.TryFeed("x", Numbers(2)));
        Fails(Status.QueueFull, () => pipeline.Feed("x", Numbers(3)));
        Check(pipeline.TryRun(TimeSpan.FromSeconds(30), out Outputs? outputs));
        Same([1], outputs![0].ToArray<int>());
    }

    public static void OneThreadFeedsWhileAnotherRuns()
    {
        using Pipeline pipeline = Fed(blocking: true, queueDepth: 2);
        var feeder = Task.Run(() =>
        {
            for (int i = 0; i < 200; i++) pipeline.Feed("x", Numbers(i));
            pipeline.EndInput();
        });
        Same(Enumerable.Range(0, 200), Drain(pipeline));
        feeder.Wait();
    }

    public static void AWaitEndsByTimeoutTokenOrCancel()
    {
        using Pipeline pipeline = Fed(blocking: true);
        Check(!pipeline.TryRun(TimeSpan.FromMilliseconds(5), out _));
        using var source = new CancellationTokenSource(100);
        Throws<OperationCanceledException>(() => pipeline.Run(source.Token));
        pipeline.Feed("x", Numbers(1));
        Same([1], pipeline.Run()[0].ToArray<int>());
        pipeline.Cancel();
        Throws<OperationCanceledException>(() => pipeline.Run());
        Throws<OperationCanceledException>(() => pipeline.TryFeed("x", Numbers(1)));
    }

    public static void ATokenEndsABlockingFeedAndChangesNothing()
    {
        using Pipeline pipeline = Fed(blocking: true, queueDepth: 1);
        pipeline.Feed("x", Numbers(1));
        using var source = new CancellationTokenSource(100);
        var thrown = Throws<OperationCanceledException>(
            () => pipeline.Feed("x", Numbers(2), cancellationToken: source.Token));
        Equal(source.Token, thrown.CancellationToken);
        Same([1], pipeline.Run()[0].ToArray<int>());
        Check(!pipeline.TryRun(TimeSpan.FromMilliseconds(50), out _)); // The token is forgotten.
    }

    public static void WithoutAReaderTheNextFeedCountsWhatWasFed()
    {
        using Pipeline pipeline = Fed();
        pipeline.Feed("x", Numbers(1, 2, 3));
        NextFeed next = pipeline.GetNextFeed("x");
        Equal((0L, 1L, 3L, 8), (next.Epoch, next.Step, next.FirstSample, next.NumSamples));
        Check(next.Indices is null);
        Fails(Status.InvalidArgument, () => pipeline.GetNextFeed("y"), "'y'");
    }

    private static int[] Drain(Pipeline pipeline) =>
        [.. pipeline.SelectMany(outputs => outputs[0].ToArray<int>())];
}

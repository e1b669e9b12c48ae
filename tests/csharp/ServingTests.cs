// Several inputs in one feed, tags, requests, tasks and their cancellation.
internal static class ServingTests
{
    public static void AllInputsAreFedOrNoneAndTheTagComesBack()
    {
        using Pipeline pipeline = Difference(queueDepth: 1);
        Fails(Status.WrongType, () => pipeline.Feed([("a", Numbers(1)), ("b", Numbers(1f))]));
        Throws<ArgumentException>(() => pipeline.Feed([("a", Numbers(1)), ("b", null!)]));
        pipeline.Feed([("b", Numbers(2)), ("a", Numbers(7))], tag: 1L << 40);
        Check(!pipeline.TryFeed([("a", Numbers(1)), ("b", Numbers(1))]));
        using Outputs outputs = pipeline.Run();
        Equal((1L << 40, 5), (outputs.Tag, Only(outputs)));
        Check(!pipeline.TryRun(TimeSpan.Zero, out _));
    }

    public static void MoreTasksThanTheQueueHoldsEachGetTheirOwnAnswer()
    {
        using Pipeline pipeline = Difference(queueDepth: 3);
        Await(Task.WhenAll(Enumerable.Range(0, 16).Select(client => Task.Run(async () =>
        {
            for (int n = client * 100; n < client * 100 + 50; n++)
            {
                Task<Outputs> answer;
                using (Batch a = Numbers(3 * n), b = Numbers(n))
                {
                    answer = pipeline.SubmitAsync([("a", a), ("b", b)], tag: n);
                }
                using Outputs outputs = await answer;
                Equal(((long)n, 2 * n), (outputs.Tag, Only(outputs)));
            }
        }))));
        Throws<ArgumentException>(() => pipeline.SubmitAsync("a", Numbers(1)), "'b'");
    }

    public static void ABadRequestFailsAloneAndSamplesTellTheirPlaces()
    {
        byte[] good = [.. "P5 1 1 255 a"u8], bad = [.. "no picture"u8];
        using Batch mixed = Batch.FromSamples([bad, good, bad, good]);
        using Batch one = Batch.FromSamples([good]);
        using Pipeline strict = Fed(x => Fn.Decoders.Image(x));
        Task<Outputs> failing = strict.SubmitAsync([("x", mixed)], tag: 71);
        Same("aaa"u8.ToArray(), Await(strict.SubmitAsync("x", one))[0].ToArray<byte>());
        Fails(Status.BadData, () => Await(failing), "tag 71");
        Fails(Status.InvalidArgument, () => Await(strict.SubmitAsync("x", Numbers(new int[9]))));

        using Pipeline lenient = Fed(x => Fn.Decoders.Image(x), onError: OnError.Skip);
        using Outputs outputs = Await(lenient.SubmitAsync("x", mixed));
        Same([1, 3], outputs.Places);
        Same([0, 2], outputs.Skipped.Select(sample => sample.Place));
    }

    public static void CancelledRequestsGiveBackTheirRoomAndTheirBatches()
    {
        using var gate = new ManualResetEventSlim();
        var slow = HostFunction.PerBatch(call =>
        {
            gate.Wait();
            return call.Inputs[0];
        });
        using Pipeline pipeline = Fed(x => slow.Apply([x])[0], queueDepth: 2);
        using var source = new CancellationTokenSource();
        int releases = 0;
        // Two are fed, one waits for room, and two wait for their turn.
        Task[] requests = [.. Enumerable.Range(0, 5).Select(Submit)];
        Eventually(() => releases == 2);
        source.Cancel();
        foreach (Task request in requests)
        {
            var error = Throws<OperationCanceledException>(() => Await(request));
            Equal(source.Token, error.CancellationToken);
        }
        Eventually(() => releases == 5);
        gate.Set();
        Equal(7, Only(Await(pipeline.SubmitAsync("x", Numbers(7)))));
        for (int i = 0; i < 2; i++) Check(pipeline.TryFeed("x", Numbers(i)));
        Equal(3, pipeline.Step);

        Task Submit(int number)
        {
            using var batch = Batch.Wrap<int>(
                new[] { number }, [1], onRelease: () => Interlocked.Increment(ref releases));
            return pipeline.SubmitAsync("x", batch, cancellationToken: source.Token);
        }
    }

    public static void RunsThatAreCancelledAtAnyMomentLoseNoStep()
    {
        using Pipeline pipeline = Fed(blocking: true, queueDepth: 2);
        Task[] feeds =
            [.. Enumerable.Range(0, 200).Select(i => pipeline.FeedAsync("x", Numbers(i)))];
        var random = new Random(1);
        var seen = new List<int>();
        while (seen.Count < feeds.Length)
        {
            using var source = new CancellationTokenSource();
            Task<Outputs> step = pipeline.RunAsync(source.Token);
            Thread.SpinWait(random.Next(2000));
            if (random.Next(2) == 0) source.Cancel();
            Equal(0, Task.WaitAny([step], 30_000));
            if (!step.IsCanceled) seen.Add(Only(step.Result));
        }
        Same(Enumerable.Range(0, 200), seen);
    }

    public static void ACancelledTaskLeavesTheLineBehindOneThatWaits()
    {
        using Pipeline pipeline = Fed(blocking: true, queueDepth: 1);
        using var soon = new CancellationTokenSource(30);
        Task<Outputs> first = pipeline.RunAsync(), second = pipeline.RunAsync(soon.Token);
        Throws<OperationCanceledException>(() => Await(second));
        pipeline.Feed("x", Numbers(1));
        Equal(1, Only(Await(first)));

        pipeline.Feed("x", Numbers(2));
        using var later = new CancellationTokenSource(30);
        Task refused = pipeline.FeedAsync("x", Numbers(3), cancellationToken: later.Token);
        Task taken = pipeline.FeedAsync("x", Numbers(4));
        Throws<OperationCanceledException>(() => Await(refused));
        Equal(2, Only(pipeline.Run()));
        Await(taken);
        Equal(4, Only(pipeline.Run()));
    }

    public static void AFullInputDoesNotHoldUpTheFeedsOfAnother()
    {
        using Pipeline pipeline = Difference(queueDepth: 1, blocking: true);
        foreach (int n in new[] { 10, 20, 30 }) _ = pipeline.FeedAsync("a", Numbers(n));
        foreach (int n in new[] { 1, 2, 3 }) _ = pipeline.FeedAsync("b", Numbers(n));
        for (int n = 1; n <= 3; n++) Equal(9 * n, Only(Await(pipeline.RunAsync())));
    }

    public static void DisposeCancelsEveryTask()
    {
        Pipeline pipeline = Difference(queueDepth: 1, blocking: true);
        pipeline.Feed("a", Numbers(1));
        Task[] tasks =
        [
            pipeline.RunAsync(),
            pipeline.RunAsync(),
            pipeline.FeedAsync("a", Numbers(1)),
            pipeline.FeedAsync("a", Numbers(1)),
            pipeline.SubmitAsync([("a", Numbers(1)), ("b", Numbers(1))]),
        ];
        pipeline.Dispose();
        foreach (Task task in tasks) Throws<OperationCanceledException>(() => Await(task));
        Throws<ObjectDisposedException>(() => pipeline.RunAsync());
    }

    public static void AwaitForeachGoesThroughAnEpochAsForeachDoes() => Await(Task.Run(async () =>
    {
        using var folder = Folder.OfPictures(5);
        using Pipeline pipeline = folder.Load(new() { BatchSize = 2 });
        var labels = new List<int>();
        Batch? last = null;
        await foreach (var (_, label) in pipeline) labels.AddRange((last = label).ToArray<int>());
        Same([0, 0, 1, 1, 1], labels);
        Throws<ObjectDisposedException>(() => last!.ToArray<int>());

        using var source = new CancellationTokenSource();
        Throws<OperationCanceledException>(() => Await(CancelAfterOneStep()));
        using Outputs next = await pipeline.RunAsync();
        Equal((1L, 1L), (next.Epoch, next.Step));

        async Task CancelAfterOneStep()
        {
            await foreach (Outputs _ in pipeline.RunEpochAsync().WithCancellation(source.Token))
            {
                source.Cancel();
            }
        }
    }));

    public static void AnInputWithALengthIsShuffledAndSharded()
    {
        var seen = new List<long>();
        for (int rank = 0; rank < 2; rank++)
        {
            using var graph = new Graph(new() { BatchSize = 2 });
            graph.SetOutputs(Fn.ExternalSource(
                graph, name: "x", length: 10, randomShuffle: true, shardId: rank, numShards: 2));
            using var pipeline = new Pipeline(graph);
            for (int step = 0; step < pipeline.NumSteps; step++)
            {
                pipeline.Feed("x", Numbers(pipeline.GetNextFeed("x").Indices!.ToArray()));
                using Outputs outputs = pipeline.Run();
                Same(outputs[0].ToArray<long>(), outputs[0].Select(sample => sample.Index!.Value));
                seen.AddRange(outputs[0].ToArray<long>());
            }
        }
        Same(Enumerable.Range(0, 10).Select(i => (long)i), seen.Order());
        Check(!seen.Take(5).SequenceEqual(seen.Take(5).Order()));
    }

    public static void AnInputBesideAReaderIsToldItsSamplesIndices()
    {
        using var folder = Folder.OfPictures(7);
        using var graph = new Graph(new() { BatchSize = 3 });
        Node file = Fn.Readers.File(graph, fileRoot: folder.Path, randomShuffle: true).Item1;
        graph.SetOutputs(Fn.Decoders.Image(file), Fn.ExternalSource(graph, name: "x"));
        using var pipeline = new Pipeline(graph);
        for (int step = 0; step < 4; step++)
        {
            IReadOnlyList<long> indices = pipeline.GetNextFeed("x").Indices!;
            pipeline.Feed("x", Batch.FromSamples([.. indices.Select(i => Pixels((int)i))]));
            var (read, fed) = pipeline.Run();
            Check(fed.Count > 0);
            Same(fed.ToArray<byte>(), read.ToArray<byte>());
        }
    }

    private static int Only(Outputs outputs) => outputs[0].ToArray<int>().Single();

    /// <summary>It delivers its input "a" less its input "b".</summary>
    private static Pipeline Difference(int queueDepth, bool blocking = false)
    {
        using var graph = new Graph(new() { BatchSize = 4, InputQueueDepth = queueDepth });
        graph.SetOutputs(
            Fn.ExternalSource(graph, name: "a", blocking: blocking) -
            Fn.ExternalSource(graph, name: "b", blocking: blocking, dtype: DType.Int32));
        return new Pipeline(graph);
    }
}

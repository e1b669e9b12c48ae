// Epochs, shards, checkpoints, bad samples and statistics.
internal static class EpochTests
{
    public static void EachLoopIsOneEpochOfTheStatedLength()
    {
        using var folder = Folder.OfPictures(42);
        (LastBatch, int[], int)[] cases =
        [
            (LastBatch.Partial, [16, 16, 10], 0),
            (LastBatch.Drop, [16, 16], 0),
            (LastBatch.Pad, [16, 16, 16], 6),
        ];
        foreach (var (policy, sizes, padding) in cases)
        {
            using Pipeline pipeline = folder.Load(new() { BatchSize = 16, LastBatch = policy });
            Equal((42, sizes.Length), ((int)pipeline.NumSamples!, (int)pipeline.NumSteps!));
            for (long epoch = 0; epoch < 2; epoch++)
            {
                Outputs[] steps = [.. pipeline];
                Same(sizes, steps.Select(step => step[0].Count));
                Outputs last = steps[^1];
                Equal(
                    (epoch, sizes.Length - 1L, true, padding),
                    (last.Epoch, last.Step, last.IsLastInEpoch, last.NumPadding));
            }
        }
    }

    public static void ALoopLeftEarlyEndsItsEpoch()
    {
        using var folder = Folder.OfPictures(3);
        using Pipeline pipeline = folder.Load(new() { BatchSize = 1 });
        Equal(0, pipeline.First().Epoch);
        Same([(1, 0), (1, 1), (1, 2)], Places(pipeline));
        _ = pipeline.First(outputs => outputs.IsLastInEpoch);
        Same([(3, 0), (3, 1), (3, 2)], Places(pipeline));
        pipeline.Run().Dispose();
        Same([(4, 1), (4, 2)], Places(pipeline));
        _ = pipeline.First();
        pipeline.SetEpoch(5);
        Same([(5, 0), (5, 1), (5, 2)], Places(pipeline));
    }

    public static void ShardsWithTheirOwnSeedsCoverTheSetOnce()
    {
        using var folder = Folder.OfPictures(21);
        var seen = new List<long>();
        for (int rank = 0; rank < 4; rank++)
        {
            PipelineOptions options = new()
            {
                BatchSize = 5,
                Seed = rank,
                Overrides = { ["Reader.shard_id"] = rank, ["Reader.num_shards"] = 4 },
            };
            using Pipeline pipeline = folder.Load(options, shuffle: true);
            long[] indices = Indices(pipeline);
            Equal((2, indices.Length), ((int)pipeline.NumSteps!, (int)pipeline.ShardSamples!));
            seen.AddRange(indices);
        }
        Same(Enumerable.Range(0, 21), seen.Order().Select(index => (int)index));
    }

    public static void ACheckpointContinuesExactly()
    {
        using Folder folder = Folder.OfPictures(20), other = Folder.OfPictures(19);
        using Pipeline first = folder.Load(new() { BatchSize = 3, Seed = 1 }, shuffle: true);
        first.SetEpoch(2);
        first.Run().Dispose();
        string checkpoint = first.Checkpoint();

        using Pipeline second = folder.Load(new() { BatchSize = 3, Seed = 2 }, shuffle: true);
        second.SetEpoch(2);
        _ = second.First();
        second.Restore(checkpoint);
        Equal((2L, 1L), (second.Epoch, second.Step));
        Same(Indices(first), Indices(second));
        Same(Indices(first), Indices(second));

        using Pipeline stranger = other.Load(new() { BatchSize = 3 }, shuffle: true);
        Fails(Status.InvalidArgument, () => stranger.Restore(checkpoint));
    }

    public static void APipelineCanStartAtACheckpoint()
    {
        using var folder = Folder.OfPictures(20);
        using Pipeline first = folder.Load(new() { BatchSize = 3, Seed = 1 }, shuffle: true);
        first.SetEpoch(2);
        first.Run().Dispose();
        PipelineOptions options = new() { BatchSize = 3, Checkpoint = first.Checkpoint() };
        using Pipeline second = folder.Load(options, shuffle: true);
        Equal((2L, 1L), (second.Epoch, second.Step));
        Same(Indices(first), Indices(second));
        Fails(Status.InvalidArgument, () => _ = new Graph(options), "checkpoint");
    }

    public static void PicturesThatAreTooSmallOrTooLargeCanBeSkipped()
    {
        using var folder = Folder.OfPictures(4);
        folder.Add("cat/000.ppm", [.. "P6 2 2 255\n"u8, .. Pixels(0, 2, 2)]);
        folder.Add("dog/002.ppm", [.. "P6 7 7 255\n"u8, .. Pixels(0, 7, 7)]);
        using var graph = new Graph();
        Node image = Fn.Decoders.Image(Fn.Readers.File(graph, fileRoot: folder.Path).Data);
        graph.SetOutputs(Fn.Crop(image, crop: (4, 4)));
        PipelineOptions options =
            new() { BatchSize = 4, OnError = OnError.Skip, SkipUnfit = true, MaxPixels = 48 };
        using var pipeline = new Pipeline(graph, options);
        Same([1, 3], Indices(pipeline));
    }

    public static void ABadFileFailsOneStepOrIsSkipped()
    {
        using var folder = Folder.OfPictures(4);
        string bad = folder.Add("cat/001.ppm", []);
        using Pipeline failing = folder.Load(new() { BatchSize = 2 });
        Fails(Status.BadData, () => failing.Run(), bad);
        Same([2, 3], Indices(failing));

        using Pipeline skipping = folder.Load(new() { BatchSize = 4, OnError = OnError.Skip });
        using Outputs outputs = skipping.Run();
        Same([0, 1, 1], outputs["label"].ToArray<int>());
        SkippedSample skipped = outputs.Skipped.Single();
        Equal((bad, (long?)1, Status.BadData), (skipped.Origin, skipped.Index, skipped.Status));

        var statistics = skipping.GetStats();
        Equal(1, statistics.GetProperty("iterations").GetInt32());
        Check(statistics.GetProperty("skipped_samples").GetInt32() >= 1);
        Equal("Reader", statistics.GetProperty("nodes")[0].GetProperty("name").GetString());
    }

    private static (long, long)[] Places(Pipeline pipeline) =>
        [.. pipeline.Select(outputs => (outputs.Epoch, outputs.Step))];

    private static long[] Indices(Pipeline pipeline) =>
        [.. pipeline.SelectMany(outputs => outputs[0]).Select(sample => sample.Index!.Value)];
}

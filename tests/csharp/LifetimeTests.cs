// Disposal, garbage collection and threads: whatever the order, there is no crash.
using System.Runtime.CompilerServices;

internal static class LifetimeTests
{
    public static void UseAfterDisposeThrows()
    {
        var graph = new Graph();
        Node node = Fn.ExternalSource(graph, name: "x");
        Pipeline pipeline = Fed(), live = Fed();
        Batch batch = Numbers(1, 2);
        Sample sample = batch[0];
        pipeline.Feed("x", batch);
        Outputs outputs = pipeline.Run();
        foreach (IDisposable owner in new IDisposable[] { graph, pipeline, batch, outputs })
        {
            owner.Dispose();
            owner.Dispose();
        }
        Action[] uses =
        [
            () => graph.ToJson(),
            () => Fn.Copy(node),
            () => _ = new Pipeline(graph),
            () => pipeline.Run(),
            () => _ = pipeline.Epoch,
            () => pipeline.Cancel(),
            () => pipeline.Feed("x", Numbers(1)),
            () => _ = pipeline.First(),
            () => batch.ToArray<int>(),
            () => _ = batch.DataPointer,
            () => _ = batch.Event,
            () => batch.WithSpan<int>(_ => { }),
            () => batch.Retain(),
            () => Fn.Copy(batch),
            () => live.Feed("x", batch),
            () => _ = sample.DataPointer,
            () => sample.ToArray<int>(),
            () => outputs[0].ToArray<int>(),
        ];
        foreach (Action use in uses) Throws<ObjectDisposedException>(use);
        Holds(batch.ToString(), "disposed");
    }

    public static void ASpanKeepsItsMemoryThroughDispose()
    {
        bool released = false;
        int[] numbers = [1, 2];
        var batch = Batch.Wrap<int>(numbers, [2], onRelease: () => released = true);
        batch[1].WithSpan<int>(second => batch.WithSpan<int>(all =>
        {
            batch.Dispose();
            Collect();
            Library.RunReleaseCallbacks();
            Check(!released);
            Equal(2, all[1]);
            Throws<ObjectDisposedException>(() => batch.ToArray<int>());
        }));
        Eventually(() => released);
    }

    public static void ARetainedBatchOutlivesItsLoopAndPipeline()
    {
        using var folder = Folder.OfPictures(4);
        Batch? kept = null, dropped = null;
        using (Pipeline pipeline = folder.Load(new() { BatchSize = 1 }))
        {
            foreach (var (image, _) in pipeline)
            {
                kept ??= image.Retain();
                dropped = image;
            }
        }
        Same(Pixels(0), kept!.ToArray<byte>());
        Throws<ObjectDisposedException>(() => dropped!.ToArray<byte>());
    }

    public static void StepsKeptByToListSayWhatToWriteInstead()
    {
        using var folder = Folder.OfPictures(2);
        using Pipeline pipeline = folder.Load(new() { BatchSize = 1 });
        Batch first = pipeline.ToList()[0][0];
        Action[] uses = [() => first.ToArray<byte>(), () => _ = first[0], () => Fn.Copy(first)];
        foreach (Action use in uses) Throws<ObjectDisposedException>(use, "ToList()", "Retain()");
        List<Batch> kept = pipeline.Select(step => step[0].Retain()).ToList();
        Same([.. Pixels(0), .. Pixels(1)], kept.SelectMany(batch => batch.ToArray<byte>()));
    }

    public static void WrappedMemoryStaysPinnedUntilItsLastRead()
    {
        using Pipeline pipeline = Fed(x => Fn.Cast(x, DType.Int64));
        int releases = 0;
        WeakReference array = FeedAndForget(pipeline, () => Interlocked.Increment(ref releases));
        GC.Collect(2, GCCollectionMode.Forced, blocking: true, compacting: true);
        using (Outputs outputs = pipeline.Run()) Same([4, 5, 6], outputs[0].ToArray<long>());
        Eventually(() => !array.IsAlive);
        Equal(1, releases);

        [MethodImpl(MethodImplOptions.NoInlining)]
        static WeakReference FeedAndForget(Pipeline pipeline, Action onRelease)
        {
            int[] numbers = [4, 5, 6];
            var batch = Batch.Wrap<int>(numbers, [3], onRelease: onRelease);
            pipeline.Feed("x", batch, options: FeedOptions.NoCopy);
            return new WeakReference(numbers);
        }
    }

    public static void AFailedWrapUnpinsAndCallsNothing()
    {
        bool called = false;
        WeakReference array = Attempt(() => called = true);
        Eventually(() => !array.IsAlive);
        Check(!called);

        [MethodImpl(MethodImplOptions.NoInlining)]
        static WeakReference Attempt(Action onRelease)
        {
            int[] numbers = [1];
            Fails(Status.InvalidArgument, () => Batch.Wrap<int>(numbers, [1], "HWC", onRelease));
            return new WeakReference(numbers);
        }
    }

    public static void AnExceptionInAReleaseCallbackIsReportedAsUnobserved()
    {
        bool reported = false; // Tasks that earlier tests have left may be reported too.
        TaskScheduler.UnobservedTaskException +=
            (_, e) => reported |= e.Exception.Message.Contains("oops");
        Batch.Wrap<int>(new int[1], [1], onRelease: () => throw new IOException("oops")).Dispose();
        Eventually(() => reported);
    }

    public static void NothingIsCollectedWhileItIsInUse()
    {
        using var stop = new CancellationTokenSource();
        var collector = Task.Run(() =>
        {
            while (!stop.Token.WaitHandle.WaitOne(1)) Collect();
        });
        int[] numbers = [.. Enumerable.Range(0, 1 << 16)];
        for (int i = 0; i < 100; i++)
        {
            // Each object is unreachable as soon as the call that uses it has begun.
            Check(Fn.Copy(Batch.From(numbers, [1, numbers.Length]))[0].WithSpan((Span<int> all) =>
            {
                Thread.Yield();
                return all.SequenceEqual(numbers);
            }));
            Same([i], FedWith(i).Run()[0].ToArray<int>());
        }
        stop.Cancel();
        collector.Wait();

        static Pipeline FedWith(int number)
        {
            Pipeline pipeline = Fed();
            pipeline.Feed("x", Numbers(number));
            return pipeline;
        }
    }

    public static void DisposeMayRaceWithUse()
    {
        int[] numbers = [.. Enumerable.Range(0, 1 << 16)];
        for (int i = 0; i < 50; i++)
        {
            var batch = Batch.From(numbers, [1, numbers.Length]);
            using var started = new ManualResetEventSlim();
            var reader = Task.Run(() => Throws<ObjectDisposedException>(() =>
            {
                while (true)
                {
                    Check(batch[0].ToArray<int>().AsSpan().SequenceEqual(numbers));
                    started.Set();
                    Fn.Copy(batch).Dispose();
                }
            }));
            started.Wait();
            batch.Dispose();
            reader.Wait();
        }
    }

    public static void DisposeWakesAThreadThatWaits()
    {
        Pipeline pipeline = Fed(blocking: true);
        var waiter = Task.Run(() => pipeline.Run());
        Thread.Sleep(200);
        pipeline.Dispose();
        Exception cause = Throws<AggregateException>(() => waiter.Wait(30_000)).InnerException!;
        Check(cause is OperationCanceledException or ObjectDisposedException);
    }

    public static void EachThreadGetsItsOwnError()
    {
        using Pipeline pipeline = Fed();
        using Batch batch = Numbers(1);
        Parallel.For(0, 400, i =>
            Throws<FeedlineException>(() => pipeline.Feed($"input{i}!", batch), $"input{i}!"));
    }
}

// Host functions on the CPU.
using System.Runtime.CompilerServices;

internal static class FunctionTests
{
    public static void SamplesMayChangeShapeAndTypeAndGiveSeveralOutputs()
    {
        var repeat = HostFunction.PerSample(2, call =>
        {
            int count = Number(call), value = call.Inputs[1].ToArray<int>()[0];
            float[] values = [.. Enumerable.Repeat((float)value, count)];
            return [Sample.From(values, [count], "X"), call.Inputs[0]];
        });
        using var graph = new Graph(new() { BatchSize = 3 });
        Node x = Fn.ExternalSource(graph, name: "x");
        graph.SetOutputs(repeat.Apply([x, x * 10]));
        using var pipeline = new Pipeline(graph);
        var (repeated, counts) = RunOn(pipeline, 2, 0, 1);
        Same([20f, 20f, 10f], repeated.ToArray<float>());
        Same([2L, 0, 1], repeated.Select(sample => sample.GetShape()[0]));
        Equal("X", repeated.Layout);
        Same([2, 0, 1], counts.ToArray<int>());
    }

    public static void ChangingAnInputInPlaceDisturbsNoOtherNode()
    {
        var negate = HostFunction.PerSample(call =>
        {
            call.Inputs[0].WithSpan((Span<int> all) => { all[0] = -all[0]; });
            return call.Inputs[0];
        });
        var triple = HostFunction.PerBatch(call => call.Inputs[0] * 3);
        using Pipeline pipeline = Fed(x => negate.Apply([x])[0] + triple.Apply([x])[0] + x);
        Same([3, 6], RunOn(pipeline, 1, 2)[0].ToArray<int>());
    }

    public static void OneBufferMayServeEverySample()
    {
        int[] scratch = new int[4];
        using var wrapped = Batch.Wrap<int>(scratch, [1, 4]);
        var fill = HostFunction.PerSample(call =>
        {
            Array.Fill(scratch, Number(call));
            return wrapped[0];
        });
        using Pipeline pipeline = Fed(x => fill.Apply([x])[0]);
        Same([1, 1, 1, 1, 2, 2, 2, 2], RunOn(pipeline, 1, 2)[0].ToArray<int>());
    }

    public static void SeedsAndEagerDrawsFollowThePipelinesSeedAndItsCheckpoints()
    {
        var draw = HostFunction.PerSample(call =>
        {
            using Batch eager = Fn.Random.Uniform(1, range: (0, 1e6));
            return Sample.From([call.Seed, (long)eager.ToArray<float>()[0]], [2]);
        });
        using var graph = new Graph(new() { BatchSize = 4 });
        graph.SetOutputs(draw.Apply(graph));
        using var first = new Pipeline(graph, new() { Seed = 1 });
        using var other = new Pipeline(graph, new() { Seed = 2 });
        long[] early = Next(first);
        using var resumed = new Pipeline(graph, new() { Checkpoint = first.Checkpoint() });
        long[] late = Next(first);
        Same(late, Next(resumed));
        Equal(24, early.Concat(late).Concat(Next(other)).Distinct().Count());

        static long[] Next(Pipeline pipeline) => pipeline.Run()[0].ToArray<long>();
    }

    public static void CallsComeAheadInOrderOnABackgroundThread()
    {
        var steps = new List<long>();
        var watch = HostFunction.PerBatch(0, call =>
        {
            Check(Thread.CurrentThread is { IsBackground: true, IsThreadPoolThread: false });
            lock (steps) steps.Add(call.Step);
            return [];
        });
        using var graph = new Graph(new() { BatchSize = 1, PrefetchQueueDepth = 3 });
        Node coin = Fn.Random.CoinFlip(graph);
        Same([], watch.Apply([coin]));
        graph.SetOutputs(coin);
        using var pipeline = new Pipeline(graph);
        for (int i = 0; i < 20; i++) pipeline.Run().Dispose();
        Eventually(() => steps.Count > 20);
        lock (steps) Same(Enumerable.Range(0, steps.Count).Select(i => (long)i), steps);
    }

    public static void AnExceptionFailsItsOwnStepEvenUnderSkip()
    {
        Exception[] thrown = [new IOException("odd \0 \ud800"), new IOException("odd \0 \ud800")];
        var fail = HostFunction.PerSample(
            call => Number(call) < 2 ? throw thrown[Number(call)] : call.Inputs[0]);
        using Pipeline pipeline = Fed(x => fail.Apply([x], name: "mine")[0], onError: OnError.Skip);
        for (int i = 0; i < 3; i++) pipeline.Feed("x", Numbers(5, i));
        foreach (Exception cause in thrown)
        {
            var error = Throws<FeedlineException>(() => pipeline.Run(), "mine", "IOException: odd");
            Equal((Status.UserCode, cause), (error.Status, error.InnerException));
            Holds(cause.StackTrace!, nameof(AnExceptionFailsItsOwnStepEvenUnderSkip));
        }
        Same([5, 2], pipeline.Run()[0].ToArray<int>());
    }

    public static void ABadSampleIsSkippedOrElseFailsItsStep()
    {
        HostFunction[] keepEven =
        [
            HostFunction.PerSample(call =>
                Number(call) % 2 == 0 ? call.Inputs[0] : throw new BadSampleException("odd")),
            HostFunction.PerBatch(call => RejectOdd(call, call.Inputs[0])),
            HostFunction.PerBatch(call => RejectOdd(call, call.Inputs[0] + 0)),
            HostFunction.PerBatch(call => RejectOdd(
                call, Numbers(call.Inputs[0].ToArray<int>().Where(n => n % 2 == 0).ToArray()))),
        ];
        foreach (HostFunction function in keepEven)
        {
            using Pipeline lenient = Fed(x => function.Apply([x])[0], onError: OnError.Skip);
            using Outputs outputs = RunOn(lenient, 1, 2, 3, 4);
            Same([2, 4], outputs[0].ToArray<int>());
            Same([1, 3], outputs.Places);
            Same([0, 2], outputs.Skipped.Select(sample => sample.Place));
            Holds(outputs.Skipped[0].Message, "odd");
            Equal(0, RunOn(lenient, 1)[0].Count);

            using Pipeline strict = Fed(x => function.Apply([x])[0]);
            var error = Throws<FeedlineException>(() => RunOn(strict, 2, 3), "odd");
            Check(error is { Status: Status.BadData, InnerException: BadSampleException });
        }

        static Batch RejectOdd(BatchCall call, Batch result)
        {
            int[] numbers = call.Inputs[0].ToArray<int>();
            for (int i = 0; i < numbers.Length; i++)
            {
                if (numbers[i] % 2 != 0) call.FailSample(i, "odd");
            }
            return result;
        }
    }

    public static void WrongResultsFailTheStepAndSayWhy()
    {
        (HostFunction, string)[] cases =
        [
            (HostFunction.PerSample(_ => null!), "returned null"),
            (HostFunction.PerBatch(1, _ => []), "returned 0 outputs"),
            (HostFunction.PerBatch(_ => Numbers(1)), "1 samples, expected 2"),
            (HostFunction.PerBatch(_ => Numbers(1f, 2f)), "output_dtypes"),
            (HostFunction.PerBatch(_ => throw new BadSampleException("bad")), "FailSample"),
            (HostFunction.PerSample(c => Number(c) == 1 ? c.Inputs[0] : Sample.From([1], [1])),
                "must agree"),
            (HostFunction.PerBatch(_ =>
            {
                using Batch gone = Numbers(1, 2);
                return gone;
            }), "ObjectDisposedException"),
        ];
        foreach (var (function, text) in cases)
        {
            using Pipeline pipeline = Fed(x => function.Apply([x], outputDTypes: [DType.Int32])[0]);
            Throws<FeedlineException>(() => RunOn(pipeline, 1, 2), text);
            Throws<FeedlineException>(() => RunOn(pipeline, 1, 2), text); // Its thread lives on.
        }
    }

    public static void AStoredGraphIsGivenItsFunctionsAgain()
    {
        var twice = HostFunction.PerBatch(call => call.Inputs[0] * 2);
        using var graph = new Graph(new() { BatchSize = 1 });
        Node x = Fn.ExternalSource(graph, name: "x");
        twice.Apply([x], name: "unused");
        graph.SetOutputs(twice.Apply([x], name: "twice"));
        using var stored = Graph.FromJson(graph.ToJson());
        Fails(Status.InvalidArgument, () => _ = new Pipeline(stored), "SetFunction(\"twice\"");
        Throws<ArgumentException>(() => stored.SetFunction("thrice", twice), "unused, twice");
        stored.SetFunction("twice", twice);
        using var pipeline = new Pipeline(stored);
        Same([8], RunOn(pipeline, 4)[0].ToArray<int>());
    }

    public static void AWaitIsGivenUpWhileAFunctionRunsAndItsStepComesLater()
    {
        using var gate = new ManualResetEventSlim();
        int calls = 0;
        var slow = HostFunction.PerBatch(call =>
        {
            calls++;
            gate.Wait();
            return call.Inputs[0];
        });
        using Pipeline pipeline = Fed(x => slow.Apply([x])[0]);
        pipeline.Feed("x", Numbers(4));
        using var soon = new CancellationTokenSource(50);
        Throws<OperationCanceledException>(() => pipeline.Run(soon.Token));
        gate.Set();
        Same([4], pipeline.Run()[0].ToArray<int>());
        Equal(1, calls);
    }

    public static void DisposeTellsARunningFunctionAndWaitsForIt()
    {
        var entered = new TaskCompletionSource();
        bool returned = false;
        var patient = HostFunction.PerBatch(call =>
        {
            entered.SetResult();
            call.CancellationToken.WaitHandle.WaitOne();
            Thread.Sleep(50);
            returned = true;
            return call.Inputs[0];
        });
        Pipeline pipeline = Fed(x => patient.Apply([x])[0]);
        Task answer = pipeline.SubmitAsync("x", Numbers(1));
        Await(entered.Task);
        pipeline.Dispose();
        Check(returned);
        Throws<OperationCanceledException>(() => Await(answer));
    }

    public static void AFunctionMayDisposeOfItsOwnPipeline()
    {
        Pipeline? pipeline = null;
        var quit = HostFunction.PerBatch(call =>
        {
            pipeline!.Dispose();
            return call.Inputs[0];
        });
        pipeline = Fed(x => quit.Apply([x])[0]);
        Throws<OperationCanceledException>(() => Await(pipeline.SubmitAsync("x", Numbers(1))));
    }

    public static void AnUnreachablePipelineEndsItsThreadThoughItsFunctionCapturesIt()
    {
        Thread thread = RunAndForget();
        Eventually(() => !thread.IsAlive);

        [MethodImpl(MethodImplOptions.NoInlining)]
        static Thread RunAndForget()
        {
            Pipeline? pipeline = null;
            Thread? server = null;
            var capturing = HostFunction.PerBatch(call =>
            {
                server = Thread.CurrentThread;
                return call.Inputs[0] + pipeline!.BatchSize;
            });
            pipeline = Fed(x => capturing.Apply([x])[0]);
            Collect();
            Same([9], Await(pipeline.SubmitAsync("x", Numbers(1)))[0].ToArray<int>());
            return server!;
        }
    }

    public static void AnUnreachablePipelineTellsItsStuckFunction()
    {
        var entered = new TaskCompletionSource<CancellationToken>();
        FeedAndForget(entered);
        Eventually(() => entered.Task.Result.IsCancellationRequested);

        [MethodImpl(MethodImplOptions.NoInlining)]
        static void FeedAndForget(TaskCompletionSource<CancellationToken> entered)
        {
            var stuck = HostFunction.PerBatch(call =>
            {
                entered.SetResult(call.CancellationToken);
                call.CancellationToken.WaitHandle.WaitOne();
                return call.Inputs[0];
            });
            Pipeline pipeline = Fed(x => stuck.Apply([x])[0]);
            pipeline.Feed("x", Numbers(1));
            Await(entered.Task);
            GC.KeepAlive(pipeline);
        }
    }

    private static int Number(SampleCall call) => call.Inputs[0].ToArray<int>()[0];
}

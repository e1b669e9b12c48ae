// What only a whole process can show: a clean exit, standard error, collections and the samples.
using System.Diagnostics;
using System.Runtime.InteropServices;

internal static class ProcessTests
{
    public const string Child = "--child";

    public static void ExitWithLivePipelinesIsClean()
    {
        Equal("leaving\n", Run("Tests", Child, "return"));
        Equal("leaving\n", Run("Tests", Child, "exit"));
    }

    public static void TasksEndWhileThePoolHasNoThreadToSpare() =>
        Equal("500", Run("Tests", Child, "starve"));

    public static void AFunctionThatOutlastsDisposeIsLeftBehindWithAWarning()
    {
        var (output, errors) = RunWithErrors("Tests", Child, "stuck");
        Equal("disposed", output);
        Holds(errors, "'stuck' is still running");
    }

    public static void TheServingSampleAnswersEachRequest()
    {
        using var folder = new Folder();
        string grey = folder.Add("a.ppm", [.. "P6 1 1 255\n"u8, 51, 51, 51]);
        string black = folder.Add("b.ppm", [.. "P6 1 1 255\n"u8, 0, 0, 0]);
        string text = folder.Add("c.ppm", [.. "no picture"u8]);
        string[] lines = Run("Serving", grey, black, text).Trim().Split('\n');
        Equal($"{grey}: brightness 51", lines[0]);
        Holds(lines[1], black, "it is all black");
        Holds(lines[2], text, "decoders.image");
    }

    public static void TheZeroCopySampleShowsNativeCodeThePixels()
    {
        using var folder = new Folder();
        folder.Add("a.ppm", [.. "P6 1 1 255\n"u8, 51, 51, 51]);
        folder.Add("b.ppm", [.. "P6 1 1 255\n"u8, 255, 0, 255]);
        string[] lines = Run("ZeroCopy", folder.Path).Trim().Split('\n');
        Same(["0.200", "0.667"], lines.Select(line => line[..5]));
    }

    public static void WithNoLoggingSetUpEachWarningIsPrintedOnce()
    {
        string[] lines = RunWithErrors("Tests", Child, "warn").Errors.Trim().Split('\n');
        Equal(3, lines.Length);
        Holds(lines[0], "Feedline: warning: ", "dropped");
        Holds(lines[1], "Feedline: warning: ", "'mean'", "255");
        Holds(lines[2], "Feedline: warning: ", "'std'", "255");
    }

    public static void OutputsThatAreNeverDisposedDoNotPileUp()
    {
        long mebibytes = long.Parse(Run("Tests", Child, "leak"), null);
        Check(mebibytes < 1400, $"{mebibytes} MiB of 2,400 is bounded");
    }

    public static void TheMiddleOfNestedCallsDoesNotPileUp()
    {
        long mebibytes = long.Parse(Run("Tests", Child, "nest"), null);
        Check(mebibytes < 1400, $"{mebibytes} MiB of 2,400 is bounded");
    }

    public static void DisposedEagerCallsCauseFewCollections()
    {
        int collections = int.Parse(Run("Tests", Child, "dispose"), null);
        Check(collections <= 5, $"{collections} full collections are few");
    }

    internal static int Play(string role)
    {
        if (role == "warn") Warn();
        else if (role == "starve") Console.Write(AnswersWithoutThePool());
        else if (role == "stuck") DisposeWhileStuck();
        else if (role == "leak") Console.Write(PeakMebibytes(RunAndForget));
        else if (role == "nest") Console.Write(PeakMebibytes(x => Fn.Copy(Fn.Copy(x)).Dispose()));
        else if (role == "dispose") Console.Write(CollectionsOfDisposedCalls());
        else Leave(role);
        return 0;
    }

    private static void Warn()
    {
        using var pixels = Batch.From(new byte[3], [1, 1, 1, 3]);
        using Pipeline pipeline = Fed();
        for (int epoch = 1; epoch < 3; epoch++)
        {
            pipeline.Feed("x", pixels);
            pipeline.SetEpoch(epoch);
        }
        for (int i = 0; i < 2; i++)
        {
            Fn.CropMirrorNormalize(pixels, mean: [0.485, 0.456, 0.406], std: [0.229, 0.224, 0.225]);
        }
    }

    private static int AnswersWithoutThePool()
    {
        Check(ThreadPool.SetMinThreads(1, 1) && ThreadPool.SetMaxThreads(1, 1));
        ThreadPool.QueueUserWorkItem(_ => Thread.Sleep(Timeout.Infinite));
        using Pipeline pipeline = Fed(x => x + 1, blocking: true, queueDepth: 2);
        Task<Outputs> step = pipeline.RunAsync();
        Await(pipeline.FeedAsync("x", Numbers(7)));
        Same([8], Await(step)[0].ToArray<int>());
        Task<Outputs>[] answers =
            [.. Enumerable.Range(0, 500).Select(i => pipeline.SubmitAsync("x", Numbers(i)))];
        return answers.Where((answer, i) => Await(answer)[0].ToArray<int>()[0] == i + 1).Count();
    }

    private static void DisposeWhileStuck()
    {
        InFunction(() => Thread.Sleep(Timeout.Infinite)).Dispose();
        Console.Write("disposed");
    }

    /// <summary>A pipeline whose function "stuck" has begun to do this.</summary>
    private static Pipeline InFunction(Action action)
    {
        var entered = new TaskCompletionSource();
        var stuck = HostFunction.PerBatch(call =>
        {
            entered.SetResult();
            action();
            return call.Inputs[0];
        });
        Pipeline pipeline = Fed(x => stuck.Apply([x], name: "stuck")[0]);
        _ = pipeline.SubmitAsync("x", Numbers(1));
        Await(entered.Task);
        return pipeline;
    }

    private static void RunAndForget(Batch batch)
    {
        using Pipeline pipeline = Fed();
        pipeline.Feed("x", batch);
        pipeline.Run();
    }

    /// <summary>How far the process grows when each of 100 steps leaves a copy of 24 MiB behind.
    /// </summary>
    private static long PeakMebibytes(Action<Batch> leaveCopy)
    {
        using var batch = Batch.From(new byte[24 << 20], [1, 24 << 20]);
        using var process = Process.GetCurrentProcess();
        long before = process.WorkingSet64, peak = before;
        for (int step = 0; step < 100; step++)
        {
            leaveCopy(batch);
            GC.WaitForPendingFinalizers(); // So that a busy machine does not hold them up.
            process.Refresh();
            peak = Math.Max(peak, process.WorkingSet64);
        }
        return (peak - before) >> 20;
    }

    private static int CollectionsOfDisposedCalls()
    {
        using var batch = Batch.From(new byte[2 << 20], [1, 2 << 20]);
        for (int i = 0; i < 1500; i++) Fn.Copy(batch).Dispose();
        return GC.CollectionCount(2);
    }

    /// <summary>Ends the process with work under way, callbacks due and a thread waiting.</summary>
    private static void Leave(string role)
    {
        // This handler runs after the library's, and gives the thread that it wakes time to fail.
        nint sleep = NativeLibrary.GetExport(NativeLibrary.Load("libc.so.6"), "usleep");
        Equal(0, AtExit(sleep, 300_000, 0));
        var graph = new Graph(new() { BatchSize = 64 });
        graph.SetOutputs(Fn.Random.CoinFlip(graph, shape: 10_000, device: Device.Auto));
        Outputs held = new Pipeline(graph).Run();
        Pipeline waiting = Fed(blocking: true), fed = Fed(device: Device.Auto);
        new Thread(() => waiting.Run()) { IsBackground = true }.Start();
        using (var batch = Batch.Wrap<int>(new int[2], [2])) fed.Feed("x", batch);
        Fed().Feed("x", Batch.Wrap<int>(new int[2], [2]), options: FeedOptions.NoCopy);
        InFunction(() => Thread.Sleep(Timeout.Infinite));
        var busy = HostFunction.PerSample(call => Sample.From([call.Seed], []));
        var endless = new Graph(new() { BatchSize = 4 });
        endless.SetOutputs(busy.Apply(endless));
        new Thread(() => _ = new Pipeline(endless).Count()) { IsBackground = true }.Start();
        _ = waiting.RunAsync();
        Thread.Sleep(100);
        Console.WriteLine("leaving");
        if (role == "exit") Environment.Exit(0);
        GC.KeepAlive(held);
    }

    [DllImport("libc.so.6", EntryPoint = "__cxa_atexit")]
    private static extern int AtExit(nint handler, nint argument, nint library);

    private static string Run(string program, params string[] arguments)
    {
        var (output, errors) = RunWithErrors(program, arguments);
        Equal("", errors);
        return output;
    }

    private static (string Output, string Errors) RunWithErrors(
        string program, params string[] arguments)
    {
        string path = Path.Join(AppContext.BaseDirectory, program + ".dll");
        using Process child = Process.Start(
            new ProcessStartInfo(Environment.ProcessPath!, [path, .. arguments])
            {
                RedirectStandardOutput = true,
                RedirectStandardError = true,
            })!;
        if (!child.WaitForExit(60_000)) child.Kill();
        string errors = child.StandardError.ReadToEnd();
        Check(child.ExitCode == 0, $"it ends well: {errors}");
        return (child.StandardOutput.ReadToEnd(), errors);
    }
}

// What only a whole process can show: a clean exit, and the samples.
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

    public static void TheZeroCopySampleShowsNativeCodeThePixels()
    {
        using var folder = new Folder();
        folder.Add("a.ppm", [.. "P6 1 1 255\n"u8, 51, 51, 51]);
        folder.Add("b.ppm", [.. "P6 1 1 255\n"u8, 255, 0, 255]);
        string[] lines = Run("ZeroCopy", folder.Path).Trim().Split('\n');
        Same(["0.200", "0.667"], lines.Select(line => line[..5]));
    }

    /// <summary>Ends the process with work under way, callbacks due and a thread waiting.</summary>
    internal static int Play(string role)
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
        Console.WriteLine("leaving");
        if (role == "exit") Environment.Exit(0);
        GC.KeepAlive(held);
        return 0;
    }

    [DllImport("libc.so.6", EntryPoint = "__cxa_atexit")]
    private static extern int AtExit(nint handler, nint argument, nint library);

    private static string Run(string program, params string[] arguments)
    {
        string path = Path.Join(AppContext.BaseDirectory, program + ".dll");
        using Process child = Process.Start(
            new ProcessStartInfo(Environment.ProcessPath!, [path, .. arguments])
            {
                RedirectStandardOutput = true,
                RedirectStandardError = true,
            })!;
        if (!child.WaitForExit(60_000)) child.Kill();
        Equal("", child.StandardError.ReadToEnd());
        Equal(0, child.ExitCode);
        return child.StandardOutput.ReadToEnd();
    }
}

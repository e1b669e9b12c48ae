// A pipeline's warnings reach a trace listener, and its own list.
using System.Collections.Concurrent;
using System.Diagnostics;

internal static class WarningTests
{
    public static void EachIsLoggedOnceByTheCallThatGaveIt()
    {
        using Folder folder = WithOneBadFile();
        using var log = new Log();
        using (Pipeline pipeline = folder.Load(new() { BatchSize = 6, OnError = OnError.Skip }))
        {
            Same([], pipeline.Warnings);
            pipeline.Run().Dispose();
            Equal(2, log.Warnings.Count);
            Holds(log.Warnings.First(), "001.ppm");
            Holds(log.Warnings.Last(), "1 of 6 samples");
            Equal(1, pipeline.Count());
            Same(log.Warnings, pipeline.Warnings.Select(text => $"Feedline: {text}"));
        }
        Equal(2, log.Warnings.Count);
    }

    public static void ThreadsThatShareAPipelineLogEachOnce()
    {
        using Folder folder = WithOneBadFile();
        using var log = new Log();
        using Pipeline pipeline = folder.Load(new() { BatchSize = 1, OnError = OnError.Skip });
        Parallel.For(0, 60, _ => pipeline.Run().Dispose());
        Equal(2, log.Warnings.Count);
    }

    public static void AStepThatFailsLogsItsWarnings()
    {
        using Folder folder = WithOneBadFile();
        using var log = new Log();
        using Pipeline pipeline =
            folder.Load(new() { BatchSize = 6, OnError = OnError.Skip, MaxSkipped = 0 });
        Fails(Status.BadData, () => pipeline.Run(), "max_skipped");
        Holds(log.Warnings.First(), "001.ppm");
    }

    public static void DroppedFeedsAreLoggedAtOnce()
    {
        using var log = new Log();
        using Pipeline pipeline = Fed();
        pipeline.Feed("x", Numbers(1));
        pipeline.SetEpoch(1);
        Holds(log.Warnings.Single(), "dropped");
    }

    private static Folder WithOneBadFile()
    {
        var folder = Folder.OfPictures(6);
        folder.Add("cat/001.ppm", []);
        return folder;
    }

    /// <summary>Listens until it is disposed.</summary>
    private sealed class Log : TraceListener
    {
        public Log() => Trace.Listeners.Add(this);

        public ConcurrentQueue<string> Warnings { get; } = new();

        public override void TraceEvent(
            TraceEventCache? cache, string source, TraceEventType type, int id, string? message)
        {
            if (type == TraceEventType.Warning) Warnings.Enqueue(message!);
        }

        public override void Write(string? message) { }

        public override void WriteLine(string? message) { }

        protected override void Dispose(bool disposing)
        {
            Trace.Listeners.Remove(this);
            base.Dispose(disposing);
        }
    }
}

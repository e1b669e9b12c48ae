// Assertions, and the files and pipelines that tests start from.
using System.Diagnostics;
using System.Runtime.CompilerServices;
using System.Text;

internal sealed class SkippedException(string reason) : Exception(reason);

internal static class Support
{
    public static void Check(bool holds, [CallerArgumentExpression(nameof(holds))] string what = "")
    {
        if (!holds) throw new InvalidOperationException($"not true: {what}");
    }

    public static void Equal<T>(T expected, T found) =>
        Check(Equals(expected, found), $"{found} is {expected}");

    public static void Same<T>(IEnumerable<T> expected, IEnumerable<T> found) => Check(
        expected.SequenceEqual(found),
        $"[{string.Join(", ", found.Take(50))}] is [{string.Join(", ", expected.Take(50))}]");

    public static void Holds(string text, params string[] parts) =>
        Array.ForEach(parts, part => Check(text.Contains(part), $"'{text}' holds '{part}'"));

    public static T Throws<T>(Action action, params string[] parts) where T : Exception
    {
        try
        {
            action();
        }
        catch (T error)
        {
            Holds(error.Message, parts);
            return error;
        }
        throw new InvalidOperationException($"no {typeof(T).Name} was thrown");
    }

    /// <summary>The task's result or exception, or a failure if it hangs.</summary>
    public static T Await<T>(Task<T> task)
    {
        Await((Task)task);
        return task.Result;
    }

    public static void Await(Task task)
    {
        Check(Task.WaitAny([task], 30_000) == 0, "the task ends within 30 seconds");
        task.GetAwaiter().GetResult();
    }

    public static void Fails(Status status, Action action, params string[] parts) =>
        Equal(status, Throws<FeedlineException>(action, parts).Status);

    /// <summary>For what a release callback or a finalizer brings about.</summary>
    public static void Eventually(Func<bool> holds)
    {
        var watch = Stopwatch.StartNew();
        while (!holds())
        {
            Check(watch.Elapsed.TotalSeconds < 30, "it happens within 30 seconds");
            Collect();
            Library.RunReleaseCallbacks();
        }
    }

    public static void Collect()
    {
        GC.Collect();
        GC.WaitForPendingFinalizers();
    }

    /// <summary>A batch of one number for each sample.</summary>
    public static Batch Numbers<T>(params T[] values) where T : unmanaged =>
        Batch.From(values, [values.Length]);

    /// <summary>A pipeline that delivers what <paramref name="body"/> makes of its input "x".
    /// </summary>
    public static Pipeline Fed(
        Func<Node, Node>? body = null, bool blocking = false, Device device = Device.Cpu,
        int queueDepth = 16, OnError? onError = null)
    {
        using var graph = new Graph(new() { BatchSize = 8, NumThreads = 2 });
        Node x = Fn.ExternalSource(graph, name: "x", blocking: blocking, device: device);
        graph.SetOutputs(body?.Invoke(x) ?? x);
        return new Pipeline(graph, new() { InputQueueDepth = queueDepth, OnError = onError });
    }

    /// <summary>Feeds the numbers to "x", and runs.</summary>
    public static Outputs RunOn(Pipeline pipeline, params int[] numbers)
    {
        using Batch batch = Numbers(numbers);
        pipeline.Feed("x", batch);
        return pipeline.Run();
    }

    /// <summary>The pixels of the picture number <paramref name="index"/>.</summary>
    public static byte[] Pixels(int index, int height = 6, int width = 8) =>
        [.. Enumerable.Range(0, height * width * 3).Select(i => (byte)(index * 5 + i))];
}

/// <summary>A folder that lasts as long as its test.</summary>
internal sealed class Folder : IDisposable
{
    public string Path { get; } = Directory.CreateTempSubdirectory("feedline").FullName;

    /// <summary>Pictures 0 to count - 1; the first half is of the class "cat".</summary>
    public static Folder OfPictures(int count)
    {
        var folder = new Folder();
        for (int i = 0; i < count; i++)
        {
            folder.AddPicture($"{(i < count / 2 ? "cat" : "dog")}/{i:D3}.ppm", i);
        }
        return folder;
    }

    public string AddPicture(string name, int index) =>
        Add(name, [.. Encoding.ASCII.GetBytes("P6 8 6 255\n"), .. Pixels(index)]);

    public string Add(string name, byte[] bytes)
    {
        string path = System.IO.Path.Join(Path, name);
        Directory.CreateDirectory(System.IO.Path.GetDirectoryName(path)!);
        File.WriteAllBytes(path, bytes);
        return path;
    }

    /// <summary>A pipeline of the pictures and their labels. Its reader is named
    /// "Reader".</summary>
    public Pipeline Load(PipelineOptions options, bool shuffle = false)
    {
        using var graph = new Graph();
        var (file, label) =
            Fn.Readers.File(graph, fileRoot: Path, randomShuffle: shuffle, name: "Reader");
        graph.SetOutputs(("image", Fn.Decoders.Image(file)), ("label", label));
        return new Pipeline(graph, options);
    }

    public void Dispose() => Directory.Delete(Path, recursive: true);
}

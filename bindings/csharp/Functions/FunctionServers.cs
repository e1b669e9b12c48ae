// The threads that run a pipeline's host functions.
using System.Runtime.CompilerServices;
using Feedline.Interop;

namespace Feedline;

/// <summary>A background thread for each host function, and the exceptions that they have caught.
/// Between calls a thread holds this object only weakly. A delegate often captures its pipeline,
/// which could otherwise never be collected.</summary>
internal sealed class FunctionServers
{
    // A step that is dropped, or whose bad sample is skipped, never claims its exception.
    private const int MostCauses = 256;

    private static readonly TimeSpan TimeToReturn = TimeSpan.FromSeconds(2);

    private readonly Dictionary<string, HostFunction> functions = [];
    private readonly List<(string Name, Thread Thread)> threads = [];
    private readonly List<(string Text, Exception Error)> causes = [];
    private readonly CancellationTokenSource ending;
    private readonly int? deviceId;

    /// <summary>Starts a thread for each of the nodes that are <paramref name="needed"/>.</summary>
    public FunctionServers(
        PipelineHandle pipeline, int? deviceId, string[] needed,
        IReadOnlyDictionary<string, HostFunction> given)
    {
        (this.deviceId, ending) = (deviceId, pipeline.Ending);
        foreach (string name in needed)
        {
            functions[name] = given.GetValueOrDefault(name) ?? throw new FeedlineException(
                Status.InvalidArgument,
                $"the host function '{name}' has no code. A stored graph holds only its name; " +
                $"call graph.SetFunction(\"{name}\", ...) before making the pipeline");
        }
        foreach (string name in needed) threads.Add((name, Start(new(this), pipeline, name)));
    }

    public void Cancel() => _ = ending.CancelAsync();

    /// <summary>After a cancel. The program may next free what its functions use.</summary>
    public void WaitForRunningCalls()
    {
        long deadline = Environment.TickCount64 + (long)TimeToReturn.TotalMilliseconds;
        foreach (var (name, thread) in threads)
        {
            int left = (int)Math.Max(0, deadline - Environment.TickCount64);
            if (thread == Thread.CurrentThread || thread.Join(left)) continue;
            WarningLog.Write(
                $"the host function '{name}' is still running after its pipeline was disposed; " +
                "have it watch its call's CancellationToken");
        }
    }

    /// <summary>What a function threw to fail the step with this error, if one did.</summary>
    public Exception? CauseOf(FeedlineException error)
    {
        lock (causes)
        {
            int index = causes.FindLastIndex(cause => error.Message.Contains(cause.Text));
            if (index < 0) return null;
            Exception found = causes[index].Error;
            causes.RemoveAt(index);
            return found;
        }
    }

    private static Thread Start(
        WeakReference<FunctionServers> servers, PipelineHandle pipeline, string name)
    {
        PipelineHandle borrowed = pipeline.Borrow();
        var thread = new Thread(() =>
        {
            while (ServeNext(servers, borrowed, name)) { }
        })
        { IsBackground = true, Name = "Feedline function" };
        thread.UnsafeStart(); // It must not inherit the caller's EagerScope.
        return thread;
    }

    /// <summary>Returns false once the pipeline has ended. Any other failure to take a call has
    /// failed that call's step.</summary>
    [MethodImpl(MethodImplOptions.NoInlining)]
    private static unsafe bool ServeNext(
        WeakReference<FunctionServers> weak, PipelineHandle pipeline, string name)
    {
        fdl_call_props props = new() { struct_size = sizeof(fdl_call_props) };
        int status = Native.fdl_pipeline_next_call(pipeline, name, -1, &props, out var inputs);
        using (inputs)
        {
            if (status is Native.FDL_CANCELLED or Native.FDL_ERROR_INVALID_HANDLE) return false;
            if (!weak.TryGetTarget(out FunctionServers? servers)) return false;
            if (status == Native.FDL_OK) servers.Serve(pipeline, name, props, inputs);
            return true;
        }
    }

    /// <summary>If the library refuses the outputs, the step fails with that error.</summary>
    private static unsafe void End(
        PipelineHandle pipeline, long call, Batch[] outputs, nint? stream, NamedArguments report)
    {
        using ArgsHandle args = report.ToHandle();
        fixed (nint* raw = Batch.RawHandles(outputs))
        {
            _ = Native.fdl_pipeline_end_call(
                pipeline, call, raw, outputs.Length, stream ?? Streams.None, args);
        }
    }

    /// <summary>The step makes the text tell one exception from another.</summary>
    private static string Describe(Exception error, Outputs? step)
    {
        string kind = error is BadSampleException ? "" : $"{error.GetType()}: ";
        string where = step is null ? "" : $" (epoch {step.Epoch}, step {step.Step})";
        return Utf8.Mend(kind + error.Message + where);
    }

    private unsafe void Serve(
        PipelineHandle pipeline, string name, fdl_call_props props, OutputsHandle handle)
    {
        HostFunction function = functions[name];
        nint? stream = function.Stream;
        Outputs? inputs = null;
        using var answer = new Answer((int)props.num_outputs, stream);
        try
        {
            inputs = new Outputs(handle, []);
            foreach (Batch input in inputs) WaitFor(input, stream);
            long[] seeds = [.. new ReadOnlySpan<long>(props.seeds, (int)props.num_samples)];
            var call = new BatchCall(inputs, seeds, ending.Token);
            using (new EagerScope { Stream = stream, DeviceId = deviceId })
            {
                function.Compute(call, answer);
            }
            End(pipeline, props.call, answer.Outputs, stream, ReportOf(call, inputs));
        }
        catch (Exception error)
        {
            End(pipeline, props.call, [], null, new(("error", Remember(error, inputs))));
        }
        finally
        {
            inputs?.Dispose();
        }

        static void WaitFor(Batch input, nint? stream)
        {
            if (stream is null || input.Device == Device.Cpu) input.Wait();
            else input.Wait(stream, streamOutlives: true);
        }
    }

    private NamedArguments ReportOf(BatchCall call, Outputs step)
    {
        if (call.BadSamples.Count == 0) return new();
        Remember(call.BadSamples.Values.First(), step); // The one that would fail the step.
        return new(
            ("bad_samples", call.BadSamples.Keys),
            ("messages", call.BadSamples.Values.Select(cause => Describe(cause, step))));
    }

    private string Remember(Exception error, Outputs? step)
    {
        string text = Describe(error, step);
        lock (causes)
        {
            if (causes.Count == MostCauses) causes.RemoveAt(0);
            causes.Add((text, error));
        }
        return text;
    }
}

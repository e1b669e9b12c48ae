// A pipeline's waits as tasks.
using System.Runtime.CompilerServices;
using Feedline.Interop;

namespace Feedline;

public sealed partial class Pipeline
{
    private const nint PerThreadStream = 2;

    private readonly WaitingLines lines = new();

    /// <summary>Like <see cref="Run"/>, but no thread of the pool waits. Tasks get their steps in
    /// the order of the calls.</summary>
    /// <param name="cancellationToken">A task that ends as cancelled has taken no step.</param>
    public Task<Outputs> RunAsync(CancellationToken cancellationToken = default) =>
        RunInLine(() => Run(cancellationToken), cancellationToken);

    /// <summary>Goes through the rest of the epoch as <c>foreach</c> does, but no thread of the
    /// pool waits. Each step's outputs are disposed when the loop moves on.</summary>
    /// <param name="cancellationToken">Ends the loop, which then counts as left early.</param>
    public async IAsyncEnumerable<Outputs> RunEpochAsync(
        [EnumeratorCancellation] CancellationToken cancellationToken = default)
    {
        cancellationToken.ThrowIfCancellationRequested();
        Native.fdl_pipeline_begin_loop(Handle, 0, out long epoch);
        LogNewWarnings();
        while (await RunInLine(Next, cancellationToken).ConfigureAwait(false) is { } outputs)
        {
            using (outputs) yield return outputs;
            if (outputs.IsLastInEpoch) yield break;
        }

        Outputs? Next() => RunUnlessCancelled(epoch, [Native.FDL_END], cancellationToken);
    }

    // The class is no IAsyncEnumerable, as that would make each call of LINQ on it ambiguous.
    /// <summary>Lets <c>await foreach</c> go through <see cref="RunEpochAsync"/>.</summary>
    public IAsyncEnumerator<Outputs> GetAsyncEnumerator(
        CancellationToken cancellationToken = default) =>
        RunEpochAsync(cancellationToken).GetAsyncEnumerator(cancellationToken);

    /// <summary>Like <c>Feed</c>, but no thread of the pool waits for room in a blocking input.
    /// Feeds are taken in the order of the calls. The batch may be disposed at once, but its
    /// elements must stay as they are until the task ends. A task that ends as cancelled has fed
    /// nothing.</summary>
    public Task FeedAsync(
        string name, Batch batch, nint? stream = null, FeedOptions options = FeedOptions.None,
        CancellationToken cancellationToken = default) =>
        FeedAsync([(name, batch)], stream, options, 0, cancellationToken);

    /// <summary>The same for several inputs, which are fed as one step, all or none.</summary>
    public Task FeedAsync(
        IEnumerable<(string Name, Batch Batch)> inputs, nint? stream = null,
        FeedOptions options = FeedOptions.None, long tag = 0,
        CancellationToken cancellationToken = default)
    {
        TaskCompletionSource<long> done = NewTask<long>();
        FeedInLine(
            Listed(inputs), tag, stream, (uint)options, done, done.SetResult, cancellationToken);
        return done.Task;
    }

    /// <summary>Feeds one request to a pipeline with one input, and gives that request's own
    /// outputs. Any number of threads and tasks may share the pipeline in this way.</summary>
    public Task<Outputs> SubmitAsync(
        string name, Batch batch, nint? stream = null, FeedOptions options = FeedOptions.None,
        CancellationToken cancellationToken = default) =>
        SubmitAsync([(name, batch)], stream, options, 0, cancellationToken);

    /// <summary>Feeds one request, and gives that request's own outputs or error. Any number of
    /// threads and tasks may share the pipeline in this way. Dispose of the result.</summary>
    /// <param name="inputs">A batch for every input. They may be disposed at once, but their
    /// elements must stay as they are until the task ends. It waits for room in the queue.</param>
    /// <param name="stream">The <c>cudaStream_t</c> after whose queued work the data is read. It
    /// must last until the task ends.</param>
    /// <param name="options">Whether to copy, and whether the epoch ends here.</param>
    /// <param name="tag">It comes back as <see cref="Outputs.Tag"/>, or in the error.</param>
    /// <param name="cancellationToken">Gives the request up. If it has been fed already, it is
    /// still computed, and its outputs are released.</param>
    public Task<Outputs> SubmitAsync(
        IEnumerable<(string Name, Batch Batch)> inputs, nint? stream = null,
        FeedOptions options = FeedOptions.None, long tag = 0,
        CancellationToken cancellationToken = default)
    {
        (string Name, Batch Batch)[] listed = Listed(inputs);
        if (InputNames.Except(listed.Select(input => input.Name)).FirstOrDefault() is { } missing)
        {
            throw new ArgumentException(
                $"A request needs a batch for every input, and has none for '{missing}'.",
                nameof(inputs));
        }
        TaskCompletionSource<Outputs> answer = NewTask<Outputs>();
        FeedInLine(
            listed, tag, stream, (uint)options | Native.FDL_FEED_TICKET, answer,
            ticket => CollectInLine(ticket, answer, cancellationToken), cancellationToken);
        return answer.Task;
    }

    /// <summary>What awaits it never runs on a line's thread, which it would hold up.</summary>
    private static TaskCompletionSource<T> NewTask<T>() =>
        new(TaskCreationOptions.RunContinuationsAsynchronously);

    /// <summary>Other handles to the same batches, so that the caller may dispose of its own.
    /// </summary>
    private static (string Name, Batch Batch)[] Retained((string Name, Batch Batch)[] inputs)
    {
        foreach (var (_, batch) in inputs) batch.ThrowIfDisposed();
        return Array.ConvertAll(inputs, input => (input.Name, input.Batch.Retain()));
    }

    private Task<T> RunInLine<T>(Func<T> run, CancellationToken token)
    {
        ObjectDisposedException.ThrowIf(disposed != 0, this);
        TaskCompletionSource<T> step = NewTask<T>();
        lines.Join(
            "run", () => Attempt(() => step.SetResult(run()), step, token),
            () => step.SetCanceled(token), token);
        return step.Task;
    }

    /// <summary>A failure ends the <paramref name="task"/>; success goes to
    /// <paramref name="onFed"/>, with the ticket.</summary>
    private void FeedInLine<T>(
        (string Name, Batch Batch)[] inputs, long tag, nint? stream, uint flags,
        TaskCompletionSource<T> task, Action<long> onFed, CancellationToken token)
    {
        ObjectDisposedException.ThrowIf(disposed != 0, this);
        if (stream == PerThreadStream)
        {
            throw new ArgumentException(
                "Another thread makes this feed, so it cannot use the per-thread stream.",
                nameof(stream));
        }
        (string Name, Batch Batch)[] held = Retained(inputs);

        // An input that waits for room must not hold up the other inputs of the step before.
        string line = $"feed {string.Join(' ', held.Select(input => input.Name).Order())}";
        lines.Join(line, () => Attempt(() => onFed(FeedOnce()), task, token), GiveUp, token);

        long FeedOnce()
        {
            try
            {
                return FeedAndWait(held, tag, stream, flags, token);
            }
            finally
            {
                Release();
            }
        }

        void GiveUp()
        {
            Release();
            task.SetCanceled(token);
        }

        void Release() => Array.ForEach(held, input => input.Batch.Dispose());
    }

    /// <summary>Steps finish in the order of their feeds, so one line serves all requests. Each
    /// ticket is collected even if its task has been given up, or it would keep its room in the
    /// queue.</summary>
    private void CollectInLine(
        long ticket, TaskCompletionSource<Outputs> answer, CancellationToken token)
    {
        CancellationTokenRegistration givingUp =
            token.UnsafeRegister(_ => answer.TrySetCanceled(token), null);
        lines.Join("collect", () => Attempt(Collect, answer, token), null, CancellationToken.None);

        void Collect()
        {
            using (givingUp)
            {
                Outputs outputs = Deliver((out OutputsHandle step) =>
                    Native.fdl_pipeline_collect(Handle, ticket, Forever, out step))!;
                if (!answer.TrySetResult(outputs)) outputs.Dispose();
            }
        }
    }

    /// <summary>Ends the task if the call throws.</summary>
    private void Attempt<T>(Action call, TaskCompletionSource<T> task, CancellationToken token)
    {
        try
        {
            call();
        }
        catch (Exception error) when (
            error is OperationCanceledException || (error is ObjectDisposedException && cancelled))
        {
            task.TrySetCanceled(token.IsCancellationRequested ? token : default);
        }
        catch (Exception error)
        {
            task.TrySetException(error);
        }
    }
}

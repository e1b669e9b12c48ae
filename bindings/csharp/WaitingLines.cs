// The threads that block in the library on behalf of tasks.
using System.Runtime.CompilerServices;

namespace Feedline;

/// <summary>Lines of blocking calls, each with a thread of its own, so that no thread of the pool
/// ever waits. A line makes its calls in order. Its thread ends when it has been idle for a while,
/// and meanwhile holds on to nothing that it has called.</summary>
internal sealed class WaitingLines
{
    private static readonly TimeSpan MostIdleTime = TimeSpan.FromSeconds(1);

    // It guards the lists too. An idle thread sleeps on its own list's monitor.
    private readonly Dictionary<string, LinkedList<Action>> lines = [];

    /// <summary>Has the line's thread make the <paramref name="call"/>, which must not throw. If
    /// the token is cancelled before its turn, it leaves the line, and
    /// <paramref name="instead"/> runs at once.</summary>
    public void Join(string name, Action call, Action? instead, CancellationToken token)
    {
        if (token.IsCancellationRequested)
        {
            instead?.Invoke();
            return;
        }
        CancellationTokenRegistration leaving = default;
        var entry = new LinkedListNode<Action>(() =>
        {
            leaving.Unregister();
            call();
        });
        LinkedList<Action>? line;
        lock (lines)
        {
            if (!lines.TryGetValue(name, out line)) lines[name] = line = Open(name);
            line.AddLast(entry);
            leaving = token.UnsafeRegister(
                _ =>
                {
                    if (Leave(entry)) instead?.Invoke();
                },
                null);
        }
        lock (line) Monitor.Pulse(line);
    }

    private bool Leave(LinkedListNode<Action> entry)
    {
        lock (lines)
        {
            if (entry.List is not { } line) return false;
            line.Remove(entry);
            return true;
        }
    }

    private LinkedList<Action> Open(string name)
    {
        var line = new LinkedList<Action>();
        new Thread(() =>
        {
            while (CallNext(name, line)) { }
        })
        { IsBackground = true, Name = "Feedline waiter" }.UnsafeStart();
        return line;
    }

    /// <summary>Returns false when it has closed the line.</summary>
    [MethodImpl(MethodImplOptions.NoInlining)]
    private bool CallNext(string name, LinkedList<Action> line)
    {
        bool idle;
        lock (line) idle = line.Count == 0 && !Monitor.Wait(line, MostIdleTime);
        Action call;
        lock (lines)
        {
            if (line.First is not { } first) return !(idle && lines.Remove(name));
            call = first.Value;
            line.RemoveFirst();
        }
        call();
        return true;
    }
}

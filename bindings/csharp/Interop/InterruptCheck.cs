// Lets a CancellationToken end the library's waits.
using System.Runtime.InteropServices;

namespace Feedline.Interop;

/// <summary>Until it is disposed, the token ends this thread's waits with FDL_INTERRUPTED.
/// </summary>
internal readonly unsafe ref struct InterruptCheck
{
    [ThreadStatic] private static CancellationToken current;

    // A release callback may call the library while a call further out has a token.
    private readonly CancellationToken outer;

    /// <summary>Throws if the token has been cancelled already.</summary>
    public InterruptCheck(CancellationToken token)
    {
        token.ThrowIfCancellationRequested();
        outer = current;
        Set(token);
    }

    /// <summary>The token of the call that this thread is in.</summary>
    public static CancellationToken Current => current;

    public void Dispose() => Set(outer);

    private static void Set(CancellationToken token)
    {
        if (token == current) return;
        current = token;
        Native.fdl_set_interrupt_check(token.CanBeCanceled ? &IsCancelled : null, 0);
    }

    [UnmanagedCallersOnly]
    private static int IsCancelled(nint context) => current.IsCancellationRequested ? 1 : 0;
}

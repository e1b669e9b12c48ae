// Asks for a garbage collection when native memory piles up.
namespace Feedline.Interop;

/// <summary>The collector cannot see that a few small objects hold gigabytes.
/// <see cref="GC.AddMemoryPressure"/> would tell it, but goes by what is allocated and not by what
/// is left, so it also collects hundreds of times in a program that disposes of everything.
/// </summary>
internal static class MemoryPressure
{
    private const long LeastLimit = 512L << 20;
    private static readonly object Gate = new();
    private static long held;
    private static long limit = LeastLimit;

    public static void Add(long bytes)
    {
        lock (Gate)
        {
            held += bytes;
            if (held <= limit) return;
            limit = 2 * held;
        }
        // It does not wait for the finalizers, whose callbacks may need a lock of the caller's.
        GC.Collect();
    }

    /// <summary>The limit is twice what the last collection left. So a program that disposes of
    /// what it makes sees only a few collections, however large its batches are.</summary>
    public static void Remove(long bytes, bool collected)
    {
        lock (Gate)
        {
            held -= bytes;
            if (collected) limit = Math.Max(LeastLimit, limit - 2 * bytes);
        }
    }
}

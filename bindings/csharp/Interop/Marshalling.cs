// Text, shapes and statuses on their way across the C ABI.
using System.Diagnostics.CodeAnalysis;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Text;

namespace Feedline.Interop;

[InlineArray(Native.FDL_MAX_NDIM)]
internal struct Extents
{
    private long first;

    public readonly long[] ToArray(int rank) => this[..rank].ToArray();
}

internal static unsafe class Utf8
{
    private static readonly UTF8Encoding Strict = new(false, throwOnInvalidBytes: true);

    /// <summary>Refuses text that C would take for other text, and so for another file.</summary>
    [return: NotNullIfNotNull(nameof(text))]
    public static byte[]? Encode(string? text)
    {
        if (text is null) return null;
        if (text.Contains('\0'))
        {
            throw new ArgumentException(
                $"'{text.Replace("\0", "\\0")}' holds a null character, which no name may.");
        }
        return Strict.GetBytes(text + '\0');
    }

    /// <summary>Makes a message fit for <see cref="Encode"/>.</summary>
    public static string Mend(string text) =>
        Encoding.UTF8.GetString(Encoding.UTF8.GetBytes(text)).Replace("\0", "\\0");

    public static string Decode(nint text) => Marshal.PtrToStringUTF8(text) ?? "";

    public static string[] Decode(nint list, long count)
    {
        var texts = new string[count];
        for (int i = 0; i < count; i++) texts[i] = Decode(((nint*)list)[i]);
        return texts;
    }
}

/// <summary>An array of C strings, in one block: the pointers, then the text.</summary>
internal readonly unsafe ref struct Utf8List
{
    public Utf8List(string?[]? texts)
    {
        if (texts is null) return;
        byte[]?[] encoded = Array.ConvertAll(texts, Utf8.Encode);
        long size = encoded.Sum(bytes => (long)sizeof(nint) + (bytes?.Length ?? 0));
        Pointer = (nint)NativeMemory.AllocZeroed((nuint)size);
        var next = (byte*)((nint*)Pointer + encoded.Length);
        for (int i = 0; i < encoded.Length; i++)
        {
            if (encoded[i] is not { } bytes) continue;
            bytes.CopyTo(new Span<byte>(next, bytes.Length));
            ((byte**)Pointer)[i] = next;
            next += bytes.Length;
        }
    }

    public nint Pointer { get; }

    public void Dispose() => NativeMemory.Free((void*)Pointer);
}

internal static class Errors
{
    public static int ThrowIfError(int status) => status < 0 ? throw For(status) : status;

    public static int ThrowUnlessOk(int status) => status != 0 ? throw For(status) : status;

    private static Exception For(int status)
    {
        string message = Utf8.Decode(Native.fdl_last_error());
        return status switch
        {
            Native.FDL_CANCELLED => new OperationCanceledException(message),
            Native.FDL_INTERRUPTED =>
                new OperationCanceledException(message, InterruptCheck.Current),
            Native.FDL_ERROR_INVALID_HANDLE => new ObjectDisposedException(null, message),
            _ => new FeedlineException((Status)status, message),
        };
    }
}

internal static class Streams
{
    /// <summary>FDL_STREAM_NONE, which the public API spells null.</summary>
    public const nint None = -1;
}

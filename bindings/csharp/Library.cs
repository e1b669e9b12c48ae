// What concerns the native library as a whole.
using System.Text.Json;
using Feedline.Interop;

namespace Feedline;

/// <summary>The native library.</summary>
public static class Library
{
    /// <summary>The release, such as "0.1.0".</summary>
    public static string Version => Utf8.Decode(Native.fdl_version());

    /// <summary>0 without a GPU or a driver. Asking initializes CUDA.</summary>
    public static int GpuCount => Native.fdl_gpu_count();

    /// <summary>The operators with their inputs, outputs and arguments, and the pipeline options.
    /// </summary>
    public static JsonElement GetSchemas()
    {
        Native.fdl_schemas(out nint json);
        return ParseJson(json);
    }

    /// <summary>Runs the release callbacks that are due, as most other calls do too.</summary>
    public static void RunReleaseCallbacks() => Native.fdl_batch_release(0);

    internal static JsonElement ParseJson(nint json)
    {
        using var document = JsonDocument.Parse(Utf8.Decode(json));
        return document.RootElement.Clone();
    }
}

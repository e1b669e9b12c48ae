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

    /// <summary>Adds the operators and readers of a plug-in to this process, for good. Call them
    /// with <c>Fn.Call</c>. This runs the file's code. Loading a file again changes nothing.
    /// </summary>
    /// <param name="path">The shared library. It is not searched for.</param>
    /// <returns>The names of its operators. <see cref="GetSchemas"/> describes them.</returns>
    public static IReadOnlyList<string> LoadPlugin(string path)
    {
        ArgumentNullException.ThrowIfNull(path);
        Native.fdl_load_plugin(path, out nint json);
        JsonElement operators = ParseJson(json).GetProperty("operators");
        WarningLog.WriteThoseOfProcess();
        return [.. operators.EnumerateArray().Select(op => op.GetProperty("name").GetString()!)];
    }

    /// <summary>Runs the release callbacks that are due, as most other calls do too.</summary>
    public static void RunReleaseCallbacks() => Native.fdl_batch_release(0);

    internal static JsonElement ParseJson(nint json)
    {
        using var document = JsonDocument.Parse(Utf8.Decode(json));
        return document.RootElement.Clone();
    }
}

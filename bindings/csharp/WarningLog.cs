// Writes the library's warnings to System.Diagnostics.Trace.
using System.Diagnostics;
using Feedline.Interop;

namespace Feedline;

internal static class WarningLog
{
    /// <summary>Writes the new warnings that belong to no pipeline, such as those of eager calls.
    /// </summary>
    public static void WriteThoseOfProcess()
    {
        for (nint text; (text = Native.fdl_next_warning()) != 0;) Write(Utf8.Decode(text));
    }

    public static void Write(string text)
    {
        Trace.TraceWarning($"Feedline: {text}");
        // The listener that a program begins with shows nothing outside a debugger.
        if (Trace.Listeners is [DefaultTraceListener])
        {
            Console.Error.WriteLine($"Feedline: warning: {text}");
        }
    }
}

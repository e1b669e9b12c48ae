// The caller's side of the GPU tests: a stream and a buffer, straight from the CUDA driver.
using System.Runtime.InteropServices;

internal sealed unsafe class Cuda : IDisposable
{
    public const int Length = 1 << 16;
    private const int Bytes = Length * sizeof(int);
    private const string Driver = "libcuda.so.1";
    private const uint NonBlocking = 1;
    private readonly nint context;

    /// <summary>Skips the test if there is no GPU.</summary>
    public Cuda()
    {
        if (Library.GpuCount == 0)
        {
            Check(Environment.GetEnvironmentVariable("FEEDLINE_REQUIRE_GPU") is null);
            throw new SkippedException("no GPU");
        }
        Ok(cuDevicePrimaryCtxRetain(out context, 0));
        MakeCurrent();
        Ok(cuStreamCreate(out nint stream, NonBlocking));
        Ok(cuMemAlloc_v2(out nint buffer, Bytes));
        (Stream, Buffer) = (stream, buffer);
        Fill(0);
        Finish();
    }

    public nint Stream { get; }

    /// <summary><see cref="Length"/> integers.</summary>
    public nint Buffer { get; }

    public bool IsBusy => cuStreamQuery(Stream) != 0;

    public static bool IsDone(nint cudaEvent) => cuEventQuery(cudaEvent) == 0;

    /// <summary>Lets this thread use the driver.</summary>
    public void MakeCurrent() => Ok(cuCtxSetCurrent(context));

    /// <summary>Holds the stream up for long enough that missing order shows.</summary>
    public void Delay()
    {
        nint sleep = NativeLibrary.GetExport(NativeLibrary.Load("libc.so.6"), "usleep");
        Ok(cuLaunchHostFunc(Stream, sleep, 300_000));
    }

    public void Fill(int value) => Ok(cuMemsetD32Async(Buffer, value, Length, Stream));

    public void CopyFrom(nint source) => Ok(cuMemcpyAsync(Buffer, source, Bytes, Stream));

    public void CopyTo(nint target) => Ok(cuMemcpyAsync(target, Buffer, Bytes, Stream));

    public void WaitFor(nint cudaEvent) => Ok(cuStreamWaitEvent(Stream, cudaEvent, 0));

    public void Finish() => Ok(cuStreamSynchronize(Stream));

    public int[] Read()
    {
        var values = new int[Length];
        fixed (int* start = values) Ok(cuMemcpyAsync((nint)start, Buffer, Bytes, Stream));
        Finish();
        return values;
    }

    public Batch Wrap(nint? stream = null, Action? onRelease = null) =>
        Batch.Wrap(Buffer, DType.Int32, [4, Length / 4], stream: stream, onRelease: onRelease);

    public void Dispose()
    {
        Finish();
        Ok(cuMemFree_v2(Buffer));
        Ok(cuStreamDestroy_v2(Stream));
    }

    private static void Ok(int result) => Equal(0, result);

    [DllImport(Driver)] private static extern int cuDevicePrimaryCtxRetain(out nint c, int device);
    [DllImport(Driver)] private static extern int cuCtxSetCurrent(nint context);
    [DllImport(Driver)] private static extern int cuStreamCreate(out nint stream, uint flags);
    [DllImport(Driver)] private static extern int cuStreamQuery(nint stream);
    [DllImport(Driver)] private static extern int cuStreamWaitEvent(nint s, nint e, uint flags);
    [DllImport(Driver)] private static extern int cuStreamSynchronize(nint stream);
    [DllImport(Driver)] private static extern int cuStreamDestroy_v2(nint stream);
    [DllImport(Driver)] private static extern int cuEventQuery(nint e);
    [DllImport(Driver)] private static extern int cuLaunchHostFunc(nint stream, nint f, nint data);
    [DllImport(Driver)] private static extern int cuMemAlloc_v2(out nint address, nint size);
    [DllImport(Driver)] private static extern int cuMemFree_v2(nint address);
    [DllImport(Driver)] private static extern int cuMemsetD32Async(nint to, int v, nint n, nint s);
    [DllImport(Driver)] private static extern int cuMemcpyAsync(nint to, nint from, nint n, nint s);
}

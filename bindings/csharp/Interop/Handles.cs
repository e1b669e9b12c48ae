// The owners of the C handles.
using System.Runtime.InteropServices;

namespace Feedline.Interop;

internal abstract class NativeHandle(bool owns = true) : SafeHandle(0, owns)
{
    private long bytes;
    private bool collected;

    public override bool IsInvalid => handle == 0;

    /// <summary>Keeps the handle, and so what its pointers point to, until the end of a scope.
    /// Neither the collector nor Dispose on another thread releases it meanwhile.</summary>
    public Lease Hold() => new(this);

    /// <summary>Says, once, about how much native memory the handle holds.</summary>
    public void CountMemory(long byteCount) => MemoryPressure.Add(bytes = byteCount);

    protected abstract void Release();

    protected override void Dispose(bool disposing)
    {
        collected = !disposing;
        base.Dispose(disposing);
    }

    protected override bool ReleaseHandle()
    {
        Release();
        if (bytes > 0) MemoryPressure.Remove(bytes, collected);
        return true;
    }

    public readonly ref struct Lease
    {
        private readonly SafeHandle? owner;

        public Lease(SafeHandle handle)
        {
            bool added = false;
            handle.DangerousAddRef(ref added);
            owner = handle;
        }

        public void Dispose() => owner?.DangerousRelease();
    }
}

internal sealed class ArgsHandle : NativeHandle
{
    /// <summary>Those that it names, whose keys are good only while they live.</summary>
    public List<Table>? Tables { get; set; }

    protected override void Release() => Native.fdl_args_release(handle);
}

internal sealed class BatchHandle : NativeHandle
{
    public BatchHandle() { }

    public BatchHandle(nint owned) => SetHandle(owned);

    protected override void Release() => Native.fdl_batch_release(handle);
}

internal sealed class DrawsHandle : NativeHandle
{
    protected override void Release() => Native.fdl_draws_release(handle);
}

internal sealed class GraphHandle : NativeHandle
{
    protected override void Release() => Native.fdl_graph_release(handle);
}

internal sealed class PipelineHandle : NativeHandle
{
    public PipelineHandle() { }

    private PipelineHandle(nint borrowed) : base(owns: false) => SetHandle(borrowed);

    /// <summary>It is cancelled at the release, whether by Dispose or by the collector.</summary>
    public CancellationTokenSource Ending { get; } = new();

    /// <summary>For a thread that must not keep the pipeline alive. The library refuses the handle
    /// once it has been released.</summary>
    public PipelineHandle Borrow() => new(handle);

    protected override void Release()
    {
        Native.fdl_pipeline_release(handle);
        _ = Ending.CancelAsync();
    }
}

internal sealed class OutputsHandle : NativeHandle
{
    protected override void Release() => Native.fdl_outputs_release(handle);
}

internal sealed class OpHandle : NativeHandle
{
    protected override void Release() => Native.fdl_op_release(handle);
}

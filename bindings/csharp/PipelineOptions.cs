// The part of the pipeline options that is not generated from the schemas.
using Feedline.Interop;

namespace Feedline;

/// <summary>How a pipeline runs. What is left null is the graph's option, or else the default.
/// </summary>
public sealed partial class PipelineOptions
{
    /// <summary>New values for the arguments of named nodes, spelled as in the graph's JSON:
    /// <c>Overrides = { ["Reader.shard_id"] = rank }</c>.</summary>
    public IDictionary<string, object> Overrides { get; } = new Dictionary<string, object>();

    /// <summary>For a pipeline: starts it at a <see cref="Pipeline.Checkpoint"/>, and reads nothing
    /// from before that place.</summary>
    public string? Checkpoint { get; set; }

    internal ArgsHandle ToHandle()
    {
        var arguments = new NamedArguments(Values);
        arguments.Add("checkpoint", Checkpoint);
        foreach (var (name, value) in Overrides) arguments.Add(name, value);
        return arguments.ToHandle();
    }
}

// The types of operator arguments that may be one value, several, or a value for each sample.
using System.Collections;
using System.ComponentModel;
using System.Diagnostics.CodeAnalysis;
using System.Runtime.CompilerServices;

namespace Feedline;

/// <summary>An operator's argument. Values convert to it by themselves.</summary>
public abstract class Arg
{
    private protected Arg(Array? values, object? perSample)
    {
        Values = values;
        PerSample = perSample;
    }

    internal Array? Values { get; }

    /// <summary>A node or a batch, if there are no values.</summary>
    internal object? PerSample { get; }

    /// <summary>Makes an argument of a collection expression.</summary>
    [EditorBrowsable(EditorBrowsableState.Never)]
    public static IntArg CreateInts(ReadOnlySpan<long> values) => values.ToArray();

    /// <summary>Makes an argument of a collection expression.</summary>
    [EditorBrowsable(EditorBrowsableState.Never)]
    public static FloatArg CreateFloats(ReadOnlySpan<double> values) => values.ToArray();
}

/// <summary>Integers: <c>224</c>, <c>(224, 224)</c>, <c>[1, 2, 3]</c>, an array or a list; or,
/// where the argument may vary per sample, a <see cref="Node"/> or a <see cref="Batch"/>.</summary>
[CollectionBuilder(typeof(Arg), nameof(CreateInts))]
public sealed class IntArg : Arg, IEnumerable<long>
{
    private IntArg(long[]? values, object? perSample = null) : base(values, perSample) { }

    /// <summary>One value.</summary>
    public static implicit operator IntArg(long value) => new([value]);

    /// <summary>1 or 0.</summary>
    public static implicit operator IntArg(bool value) => new([value ? 1 : 0]);

    /// <summary>Two values.</summary>
    public static implicit operator IntArg((long, long) pair) => new([pair.Item1, pair.Item2]);

    /// <summary>Any number of values.</summary>
    [return: NotNullIfNotNull(nameof(values))]
    public static implicit operator IntArg?(long[]? values) => values is null ? null : new(values);

    /// <summary>Any number of values.</summary>
    [return: NotNullIfNotNull(nameof(values))]
    public static implicit operator IntArg?(int[]? values) =>
        values?.Select(value => (long)value).ToArray();

    /// <summary>Any number of values.</summary>
    [return: NotNullIfNotNull(nameof(values))]
    public static implicit operator IntArg?(List<int>? values) => values?.ToArray();

    /// <summary>A value for each sample, in a graph or in an eager call.</summary>
    [return: NotNullIfNotNull(nameof(operand))]
    public static implicit operator IntArg?(Operand? operand) =>
        operand is null ? null : new(null, operand);

    IEnumerator<long> IEnumerable<long>.GetEnumerator() =>
        ((long[]?)Values ?? []).AsEnumerable().GetEnumerator();

    IEnumerator IEnumerable.GetEnumerator() => ((IEnumerable<long>)this).GetEnumerator();
}

/// <summary>Numbers: <c>0.5</c>, <c>(0.1, 1)</c>, <c>[1, 2, 3]</c> or an array; or, where the
/// argument may vary per sample, a <see cref="Node"/> or a <see cref="Batch"/>.</summary>
[CollectionBuilder(typeof(Arg), nameof(CreateFloats))]
public sealed class FloatArg : Arg, IEnumerable<double>
{
    private FloatArg(double[]? values, object? perSample = null) : base(values, perSample) { }

    /// <summary>One value.</summary>
    public static implicit operator FloatArg(double value) => new([value]);

    /// <summary>Two values.</summary>
    public static implicit operator FloatArg((double, double) pair) =>
        new([pair.Item1, pair.Item2]);

    /// <summary>Any number of values.</summary>
    [return: NotNullIfNotNull(nameof(values))]
    public static implicit operator FloatArg?(double[]? values) =>
        values is null ? null : new(values);

    /// <summary>Any number of values.</summary>
    [return: NotNullIfNotNull(nameof(values))]
    public static implicit operator FloatArg?(float[]? values) =>
        values?.Select(value => (double)value).ToArray();

    /// <summary>Any number of values.</summary>
    [return: NotNullIfNotNull(nameof(values))]
    public static implicit operator FloatArg?(int[]? values) =>
        values?.Select(value => (double)value).ToArray();

    /// <summary>Any number of values, such as a shape.</summary>
    [return: NotNullIfNotNull(nameof(values))]
    public static implicit operator FloatArg?(long[]? values) =>
        values?.Select(value => (double)value).ToArray();

    /// <summary>A value for each sample, in a graph or in an eager call.</summary>
    [return: NotNullIfNotNull(nameof(operand))]
    public static implicit operator FloatArg?(Operand? operand) =>
        operand is null ? null : new(null, operand);

    IEnumerator<double> IEnumerable<double>.GetEnumerator() =>
        ((double[]?)Values ?? []).AsEnumerable().GetEnumerator();

    IEnumerator IEnumerable.GetEnumerator() => ((IEnumerable<double>)this).GetEnumerator();
}

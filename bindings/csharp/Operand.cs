// What operators take and give, and the C# operators on it.
namespace Feedline;

/// <summary>A <see cref="Node"/> or a <see cref="Batch"/>.</summary>
public abstract class Operand
{
    private protected Operand() { }
}

/// <summary>An input of an operator: a <typeparamref name="T"/>, or a number that stands for
/// every sample. An operator on nodes adds to their graph, and one on batches runs at once.
/// </summary>
/// <typeparam name="T"><see cref="Node"/> or <see cref="Batch"/>.</typeparam>
public abstract class Operand<T> : Operand where T : Operand<T>
{
    private protected Operand() { }

    /// <summary>A copy on the GPU.</summary>
    public T Gpu() => Fn.Copy(this, device: Device.Gpu);

    /// <summary>A copy on the CPU.</summary>
    public T Cpu() => Fn.Copy(this, device: Device.Cpu);

    /// <summary>A bool for every sample.</summary>
    public static implicit operator Operand<T>(bool value) => new Scalar<T>(value, DType.Bool);

    /// <summary>An int32 for every sample.</summary>
    public static implicit operator Operand<T>(int value) => new Scalar<T>(value, DType.Int32);

    /// <summary>An int64 for every sample.</summary>
    public static implicit operator Operand<T>(long value) => new Scalar<T>(value, DType.Int64);

    /// <summary>A float32 for every sample, so that <c>x * 0.5</c> does not widen to float64.
    /// </summary>
    public static implicit operator Operand<T>(double value) => new Scalar<T>(value, DType.Float32);

    /// <summary>The operator <c>math.neg</c>.</summary>
    public static T operator -(Operand<T> a) => Apply("math.neg", a);

    /// <summary>The operator <c>math.add</c>.</summary>
    public static T operator +(Operand<T> a, Operand<T> b) => Apply("math.add", a, b);

    /// <summary>The operator <c>math.sub</c>.</summary>
    public static T operator -(Operand<T> a, Operand<T> b) => Apply("math.sub", a, b);

    /// <summary>The operator <c>math.mul</c>.</summary>
    public static T operator *(Operand<T> a, Operand<T> b) => Apply("math.mul", a, b);

    /// <summary>The operator <c>math.div</c>, which gives floats for integers too.</summary>
    public static T operator /(Operand<T> a, Operand<T> b) => Apply("math.div", a, b);

    /// <summary>The operator <c>math.lt</c>.</summary>
    public static T operator <(Operand<T> a, Operand<T> b) => Apply("math.lt", a, b);

    /// <summary>The operator <c>math.le</c>.</summary>
    public static T operator <=(Operand<T> a, Operand<T> b) => Apply("math.le", a, b);

    /// <summary>The operator <c>math.gt</c>.</summary>
    public static T operator >(Operand<T> a, Operand<T> b) => Apply("math.gt", a, b);

    /// <summary>The operator <c>math.ge</c>.</summary>
    public static T operator >=(Operand<T> a, Operand<T> b) => Apply("math.ge", a, b);

    /// <summary>The operator <c>math.bit_and</c>.</summary>
    public static T operator &(Operand<T> a, Operand<T> b) => Apply("math.bit_and", a, b);

    /// <summary>The operator <c>math.bit_or</c>.</summary>
    public static T operator |(Operand<T> a, Operand<T> b) => Apply("math.bit_or", a, b);

    /// <summary>The operator <c>math.bit_xor</c>.</summary>
    public static T operator ^(Operand<T> a, Operand<T> b) => Apply("math.bit_xor", a, b);

    private static T Apply(string op, params Operand<T>[] inputs) =>
        new OperatorCall(op, OperatorKind.Plain).On(inputs)[0];
}

internal sealed class Scalar<T>(object value, DType type) : Operand<T> where T : Operand<T>
{
    public DType Type => type;

    /// <summary>The call that gives the number once for each sample.</summary>
    public OperatorCall Constant => new(
        "constant", OperatorKind.Plain, (type == DType.Float32 ? "fdata" : "idata", value),
        ("shape", Array.Empty<long>()), ("dtype", type));
}

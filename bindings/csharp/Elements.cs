// Elements as C# sees them: which type stands for which dtype, and spans of them.
using System.Runtime.CompilerServices;

namespace Feedline;

/// <summary>Works on elements in place. The span is valid only during the call.</summary>
public delegate void SpanAction<T>(Span<T> elements);

/// <summary>Computes something from elements in place. The span is valid only during the call.
/// </summary>
public delegate TResult SpanFunc<T, out TResult>(Span<T> elements);

internal static class Elements
{
    private static readonly Dictionary<Type, DType> DTypes = new()
    {
        [typeof(bool)] = DType.Bool,
        [typeof(byte)] = DType.UInt8,
        [typeof(ushort)] = DType.UInt16,
        [typeof(uint)] = DType.UInt32,
        [typeof(ulong)] = DType.UInt64,
        [typeof(sbyte)] = DType.Int8,
        [typeof(short)] = DType.Int16,
        [typeof(int)] = DType.Int32,
        [typeof(long)] = DType.Int64,
        [typeof(Half)] = DType.Float16,
        [typeof(float)] = DType.Float32,
        [typeof(double)] = DType.Float64,
    };

    public static DType DTypeOf<T>() => DTypes.TryGetValue(typeof(T), out DType type)
        ? type
        : throw new ArgumentException($"A batch cannot hold elements of {typeof(T)}.");

    public static void Check<T>(DType type)
    {
        if (DTypeOf<T>() != (type == DType.BFloat16 ? DType.UInt16 : type))
        {
            throw new InvalidCastException($"The elements are {type}, not {typeof(T).Name}.");
        }
    }

    /// <summary>The length of a span or array of that many bytes.</summary>
    public static int Length<T>(DType type, long bytes)
    {
        Check<T>(type);
        long length = bytes / Unsafe.SizeOf<T>();
        return length <= Array.MaxLength ? (int)length : throw new InvalidOperationException(
            $"{length} elements are more than a span or an array holds. " +
            "Take the samples one by one, or use DataPointer.");
    }

    public static void CheckLength(ReadOnlySpan<long> shape, int length)
    {
        // In floating point the product cannot wrap round, and is exact wherever it could match.
        double product = 1;
        foreach (long extent in shape) product *= extent;
        if (product != length)
        {
            throw new ArgumentException(
                $"The shape {Text(shape)} does not have the {length} elements that were given.");
        }
    }

    public static string Text(ReadOnlySpan<long> shape) =>
        $"[{string.Join(", ", shape.ToArray())}]";
}

// The shape of the public API.
using System.Reflection;
using System.Xml.Linq;

internal static class ApiTests
{
    public static void TheLowLevelModuleIsInternal()
    {
        Assembly assembly = typeof(Fn).Assembly;
        Same(["Feedline"], assembly.ExportedTypes.Select(type => type.Namespace).Distinct());
        Equal(assembly.GetName().Version!.ToString(3), Library.Version);
    }

    public static void EveryOperatorHasFunctionsWithAllItsArguments()
    {
        foreach (var op in Library.GetSchemas().GetProperty("operators").EnumerateArray())
        {
            if (!IsGenerated(op.GetProperty("name").GetString()!)) continue;
            string[] path = Plain(op.GetProperty("name").GetString()!).Split('.');
            Type group = path[..^1].Aggregate(typeof(Fn), (outer, name) =>
                outer.GetNestedTypes().Single(type => Plain(type.Name) == name));
            MethodInfo function =
                group.GetMethods().First(method => Plain(method.Name) == path[^1]);
            var arguments = op.GetProperty("args").EnumerateArray()
                .Select(argument => Plain(argument.GetProperty("name").GetString()!));
            // A flag that adds an output may be a function instead.
            var flags = op.GetProperty("outputs").EnumerateArray().Select(output =>
                output.TryGetProperty("only_if", out var flag) ? Plain(flag.GetString()!) : "");
            arguments = arguments.Except([.. flags, "when"]);
            Same([], arguments.Except(function.GetParameters().Select(p => Plain(p.Name!))));
        }
        Same([], typeof(Fn).GetMember("HostFunction"));

        static bool IsGenerated(string name) =>
            name != "host_function" && !name.StartsWith("sample.", StringComparison.Ordinal);

        static string Plain(string name) => name.Replace("_", "").ToLowerInvariant();
    }

    public static void OperatorsAreDocumented()
    {
        var docs = XDocument.Load(Path.ChangeExtension(typeof(Fn).Assembly.Location, "xml"));
        XElement flip = docs.Descendants("member").First(member =>
            member.Attribute("name")!.Value
                .StartsWith("M:Feedline.Fn.Flip``1", StringComparison.Ordinal));
        Holds(flip.ToString(), "<summary>", "\"horizontal\"", "Default: <c>1</c>", "per sample");
    }
}

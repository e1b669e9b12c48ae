// Lists the public API for tests/released. The generator keeps its own functions by itself.
using System.Reflection;

internal static class PublicNames
{
    private const BindingFlags Declared = BindingFlags.Public | BindingFlags.Instance |
        BindingFlags.Static | BindingFlags.DeclaredOnly;

    public static int Print()
    {
        foreach (Type type in typeof(Fn).Assembly.ExportedTypes)
        {
            foreach (MemberInfo member in type.GetMembers(Declared))
            {
                if (member is PropertyInfo) continue; // Its accessors are members too.
                var parameters = (member as MethodBase)?.GetParameters().Select(p => $"; {p.Name}");
                if (parameters?.Contains("; hostFallback") == true) continue; // An operator.
                Console.WriteLine($"{type.Name} {member}{string.Concat(parameters ?? [])}");
            }
        }
        return 0;
    }
}

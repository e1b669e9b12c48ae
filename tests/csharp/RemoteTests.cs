// Reading from a web server on loopback.
using System.Net;
using System.Net.Sockets;
using System.Text;

internal static class RemoteTests
{
    public static void ReadsUrlsAndStoresNoSecret()
    {
        using var listener = new TcpListener(IPAddress.Loopback, 0);
        listener.Start();
        _ = Serve(listener);
        using var graph = new Graph();
        string root = $"http://{listener.LocalEndpoint}/set?key=hunter2";
        graph.SetOutputs(
            Fn.Readers.File(graph, fileRoot: root, files: ["a", "b"], maxRequests: 2).Data);
        Check(!graph.ToJson().Contains("hunter2"));
        using var pipeline = new Pipeline(graph, new() { BatchSize = 2 });
        using Outputs outputs = pipeline.Run();
        Same("/set/a?key=hunter2/set/b?key=hunter2"u8.ToArray(), outputs[0].ToArray<byte>());
    }

    /// <summary>Answers each request with its own target, until the listener is stopped.</summary>
    private static async Task Serve(TcpListener listener)
    {
        while (true)
        {
            using TcpClient client = await listener.AcceptTcpClientAsync();
            using var request = new StreamReader(client.GetStream());
            string target = (await request.ReadLineAsync())!.Split(' ')[1];
            while (await request.ReadLineAsync() is { Length: > 0 }) continue;
            string head = $"HTTP/1.1 200 OK\r\nContent-Length: {target.Length}\r\nConnection: close";
            await client.GetStream().WriteAsync(Encoding.ASCII.GetBytes($"{head}\r\n\r\n{target}"));
        }
    }
}

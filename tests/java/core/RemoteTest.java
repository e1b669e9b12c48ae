import static java.nio.charset.StandardCharsets.US_ASCII;
import static org.junit.jupiter.api.Assertions.*;

import com.sun.net.httpserver.HttpServer;
import io.feedline.*;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;

/** Reading from a web server on loopback. */
class RemoteTest {
  @Test
  void readsUrlsAfterAnOutageAndStoresNoSecret() throws IOException {
    var status = new AtomicInteger(503);
    var server = HttpServer.create(new InetSocketAddress("127.0.0.1", 0), 0);
    server.createContext("/", exchange -> {
      byte[] body = exchange.getRequestURI().toString().getBytes(US_ASCII);
      exchange.sendResponseHeaders(status.get(), body.length);
      exchange.getResponseBody().write(body);
      exchange.close();
    });
    server.start();
    String root = "http://127.0.0.1:" + server.getAddress().getPort() + "/set?key=hunter2";
    try (Pipeline pipeline = Pipelines.of(Pipelines.batchOf(2), graph -> {
      Node data =
          Fn.Readers.file(graph).fileRoot(root).files("a", "b").retrySeconds(0).apply().data();
      assertFalse(graph.toJson().contains("hunter2"));
      return List.of(data);
    })) {
      assertEquals(Status.IO, assertThrows(FeedlineException.class, pipeline::run).status());
      status.set(200);
      try (Outputs step = pipeline.run()) {
        assertEquals("/set/a?key=hunter2/set/b?key=hunter2",
            new String(step.get(0).toByteArray(), US_ASCII));
      }
    } finally {
      server.stop(0);
    }
  }
}

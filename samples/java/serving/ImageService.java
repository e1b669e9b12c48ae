import static java.nio.charset.StandardCharsets.UTF_8;

import ai.onnxruntime.OnnxTensor;
import ai.onnxruntime.OrtEnvironment;
import ai.onnxruntime.OrtException;
import ai.onnxruntime.OrtSession;
import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import io.feedline.Batch;
import io.feedline.Device;
import io.feedline.Feed;
import io.feedline.Fn;
import io.feedline.Graph;
import io.feedline.Node;
import io.feedline.OnError;
import io.feedline.Outputs;
import io.feedline.Pipeline;
import io.feedline.PipelineOptions;
import io.feedline.SkippedSample;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.FloatBuffer;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;

/**
 * Answers each image that is posted to it with a model's scores, as JSON. Requests that come at
 * about the same time share a batch, and a bad image fails only its own request.
 *
 * <p>The model takes ImageNet's input, N x 3 x 224 x 224, and gives N rows of scores.
 *
 * <p>usage: java -cp feedline.jar:onnxruntime.jar ImageService.java MODEL.onnx PORT
 */
public final class ImageService {
  private static final int MOST_BYTES = 16 << 20;

  private record Answer(int status, String text) {}

  private record Request(byte[] file, CompletableFuture<Answer> answer) {}

  private final BlockingQueue<Request> waiting = new LinkedBlockingQueue<>();
  private final OrtEnvironment onnx = OrtEnvironment.getEnvironment();
  private final OrtSession model;
  private final Pipeline pipeline;
  private final HttpServer server;
  private final ExecutorService handlers;
  private final Thread batcher;

  public static void main(String[] args) throws IOException, OrtException {
    if (args.length != 2) {
      System.err.println("usage: ImageService MODEL.onnx PORT");
      System.exit(2);
    }
    System.setProperty("sun.net.httpserver.nodelay", "true"); // Or an answer may wait for an ACK.
    int port = Integer.parseInt(args[1]);
    var service = new ImageService(Path.of(args[0]), port, 16, Duration.ofMillis(5));
    System.out.println("try: curl --data-binary @photo.jpg http://127.0.0.1:" + service.port());
  }

  /** A request waits at most {@code patience} for others to fill its batch. */
  ImageService(Path modelFile, int port, int batchSize, Duration patience)
      throws IOException, OrtException {
    model = onnx.createSession(modelFile.toString());
    pipeline = preprocessing(batchSize);
    server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), port), 1024);
    // Each handler waits for its answer, so their number limits the requests in memory.
    handlers = Executors.newFixedThreadPool(4 * batchSize);
    server.setExecutor(handlers);
    server.createContext("/", this::handle);
    server.start();
    batcher = new Thread(() -> submitBatches(batchSize, patience));
    batcher.start();
  }

  int port() {
    return server.getAddress().getPort();
  }

  /** Lets the requests that are under way finish before it closes what they use. */
  void stop() throws InterruptedException, OrtException {
    server.stop(1);
    handlers.shutdown();
    handlers.awaitTermination(1, TimeUnit.DAYS);
    batcher.interrupt();
    pipeline.close();
    model.close();
  }

  private static Pipeline preprocessing(int batchSize) {
    try (var graph = new Graph()) {
      Node files = Fn.externalSource(graph).name("files").apply();
      Node image = Fn.Decoders.image(files).device(Device.AUTO).apply();
      image = Fn.resize(image).resizeShorter(256).apply();
      graph.setOutputs(Fn.cropMirrorNormalize(image)
              .crop(224, 224)
              .mean(123.675, 116.28, 103.53)
              .std(58.395, 57.12, 57.375)
              .apply());
      var options = new PipelineOptions().batchSize(batchSize).maxPixels(50_000_000);
      return new Pipeline(graph, options.onError(OnError.SKIP).skipUnfit(true));
    }
  }

  private void handle(HttpExchange exchange) throws IOException {
    try (exchange) {
      Answer answer = answerTo(exchange);
      byte[] body = (answer.text() + "\n").getBytes(UTF_8);
      String type = answer.status() == 200 ? "application/json" : "text/plain; charset=utf-8";
      exchange.getResponseHeaders().set("Content-Type", type);
      exchange.sendResponseHeaders(answer.status(), body.length);
      exchange.getResponseBody().write(body);
    }
  }

  private Answer answerTo(HttpExchange exchange) throws IOException {
    if (!exchange.getRequestMethod().equals("POST")) {
      return new Answer(405, "POST an image file");
    }
    byte[] file = exchange.getRequestBody().readNBytes(MOST_BYTES + 1);
    if (file.length > MOST_BYTES) {
      return new Answer(413, "the file has more than " + MOST_BYTES + " bytes");
    }
    var request = new Request(file, new CompletableFuture<>());
    waiting.add(request);
    return request.answer().join();
  }

  private void submitBatches(int batchSize, Duration patience) {
    try {
      while (true) {
        List<Request> batch = new ArrayList<>(List.of(waiting.take()));
        long deadline = System.nanoTime() + patience.toNanos();
        while (batch.size() < batchSize) {
          Request next = waiting.poll(deadline - System.nanoTime(), TimeUnit.NANOSECONDS);
          if (next == null) {
            break;
          }
          batch.add(next);
        }
        submit(batch);
      }
    } catch (InterruptedException stopped) {
      // The service has ended.
    }
  }

  // It does not wait, so the next batch is decoded while the model works on this one.
  private void submit(List<Request> batch) {
    try (Batch files = Batch.of(batch.stream().map(Request::file).toArray(byte[][] ::new))) {
      pipeline.submit(Feed.of("files", files))
          .thenAccept(step -> infer(step, batch))
          .exceptionally(failure -> fail(batch, failure.getCause()));
    } catch (RuntimeException failure) {
      fail(batch, failure);
    }
  }

  private void infer(Outputs step, List<Request> batch) {
    try (step) {
      for (SkippedSample bad : step.skipped()) {
        batch.get(bad.place()).answer().complete(new Answer(400, bad.message()));
      }
      int[] places = step.places();
      float[][] scores = places.length > 0 ? scoresOf(step.get(0)) : new float[0][];
      for (int i = 0; i < places.length; i++) {
        batch.get(places[i]).answer().complete(new Answer(200, Arrays.toString(scores[i])));
      }
    } catch (OrtException failure) {
      fail(batch, failure);
    }
  }

  private float[][] scoresOf(Batch images) throws OrtException {
    var pixels = FloatBuffer.wrap(images.toFloatArray());
    String inputName = model.getInputNames().iterator().next();
    try (var input = OnnxTensor.createTensor(onnx, pixels, images.shape());
        var result = model.run(Map.of(inputName, input))) {
      return (float[][]) result.get(0).getValue();
    }
  }

  private static Void fail(List<Request> batch, Throwable failure) {
    batch.forEach(request -> request.answer().complete(new Answer(500, failure.toString())));
    return null;
  }
}

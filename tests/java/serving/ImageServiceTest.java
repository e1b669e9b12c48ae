import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** The serving sample on loopback, with a model that gives the mean of each channel. */
@Timeout(value = 120, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class ImageServiceTest {
  private static final Duration UNTIL_FULL = Duration.ofHours(1);

  private final HttpClient client = HttpClient.newBuilder()
                                        .version(HttpClient.Version.HTTP_1_1)
                                        .proxy(HttpClient.Builder.NO_PROXY)
                                        .build();
  @TempDir Path root;
  private ImageService service;

  /** A message of Protocol Buffers, from field numbers and values. Numbers are less than 2^14. */
  private static byte[] message(Object... fields) {
    var out = new ByteArrayOutputStream();
    for (int i = 0; i < fields.length; i += 2) {
      Object value = fields[i + 1] instanceof String text ? text.getBytes(UTF_8) : fields[i + 1];
      byte[] payload = value instanceof byte[] bytes ? bytes : new byte[0];
      int number = value instanceof Integer integer ? integer : payload.length;
      out.write((int) fields[i] << 3 | (value instanceof Integer ? 0 : 2));
      if (number >= 128) {
        out.write(number & 127 | 128);
      }
      out.write(number >= 128 ? number >> 7 : number);
      out.writeBytes(payload);
    }
    return out.toByteArray();
  }

  /** ONNX's ValueInfoProto of a float tensor, whose first axis has any length. */
  private static byte[] tensor(String name, int... extents) {
    var shape = new ByteArrayOutputStream();
    shape.writeBytes(message(1, message(2, "N")));
    Arrays.stream(extents).forEach(extent -> shape.writeBytes(message(1, message(1, extent))));
    return message(1, name, 2, message(1, message(1, 1, 2, shape.toByteArray())));
  }

  private void start(int side, int batchSize, Duration patience) throws Exception {
    byte[] pool = message(1, "images", 2, "means", 4, "GlobalAveragePool");
    byte[] flatten = message(1, "means", 2, "scores", 4, "Flatten");
    byte[] graph = message(1, pool, 1, flatten, 2, "means", 11, tensor("images", 3, side, side), 12,
        tensor("scores", 3));
    Path model =
        Files.write(root.resolve("model.onnx"), message(1, 8, 7, graph, 8, message(2, 13)));
    service = new ImageService(model, 0, batchSize, patience);
  }

  @AfterEach
  void stop() throws Exception {
    service.stop();
  }

  private HttpRequest.Builder request() {
    return HttpRequest.newBuilder(URI.create("http://127.0.0.1:" + service.port()));
  }

  private CompletableFuture<HttpResponse<String>> post(byte[] file) {
    return client.sendAsync(request().POST(HttpRequest.BodyPublishers.ofByteArray(file)).build(),
        HttpResponse.BodyHandlers.ofString());
  }

  private static byte[] picture(int level) throws IOException {
    int width = 20 + level % 7;
    return Pictures.png(width, 24, Pictures.gray(width * 24, level));
  }

  private static void assertScores(int level, HttpResponse<String> response) {
    assertEquals(200, response.statusCode(), response.body());
    double[] scores = Arrays.stream(response.body().replaceAll("[\\[\\]\\s]", "").split(","))
                          .mapToDouble(Double::parseDouble)
                          .toArray();
    double[] expected = {
        (level - 123.675) / 58.395, (level - 116.28) / 57.12, (level - 103.53) / 57.375};
    assertArrayEquals(expected, scores, 0.005); // The next level differs by 0.017.
  }

  private static void assertError(int status, String part, HttpResponse<String> response) {
    assertEquals(status, response.statusCode(), response.body());
    assertTrue(response.body().contains(part), response.body());
  }

  // No request is answered before its batch is full, so these share batches for certain.
  @Test
  void eachClientGetsItsOwnAnswerOrItsOwnError() throws Exception {
    start(224, 8, UNTIL_FULL);
    List<CompletableFuture<HttpResponse<String>>> responses = new ArrayList<>();
    for (int i = 0; i < 64; i++) {
      // A bad file claims too many pixels, in a width that no other has.
      byte[] bad = ("P5 " + (9000 + i) + " 9000 255 ").getBytes(UTF_8);
      responses.add(post(i % 3 == 0 ? bad : picture(i)));
    }
    for (int i = 0; i < 64; i++) {
      if (i % 3 == 0) {
        assertError(400, String.valueOf(9000 + i), responses.get(i).get());
      } else {
        assertScores(i, responses.get(i).get());
      }
    }
  }

  @Test
  void aRequestThatComesAloneIsAnswered() throws Exception {
    start(224, 8, Duration.ofMillis(1));
    assertError(400, "empty", post(new byte[0]).get());
    assertError(400, "decoders.image", post("not an image".getBytes(UTF_8)).get());
    assertError(400, "max_pixels", post(Pictures.png(4000, 1, Pictures.gray(4000, 0))).get());
    assertError(413, "more than", post(new byte[(16 << 20) + 1]).get());
    assertError(405, "POST", client.send(request().build(), HttpResponse.BodyHandlers.ofString()));
    assertScores(200, post(picture(200)).get());
  }

  @Test
  void aModelThatFailsGivesEveryClientOfTheBatchAnError() throws Exception {
    start(32, 2, UNTIL_FULL);
    for (var response : List.of(post(picture(1)), post(picture(2)))) {
      assertError(500, "OrtException", response.get());
    }
  }
}

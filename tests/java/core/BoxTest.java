import static org.junit.jupiter.api.Assertions.*;

import io.feedline.*;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** From a COCO file to boxes that follow their image, and to a contact sheet that shows them. */
class BoxTest {
  private static final String ANNOTATIONS = """
      {"images": [{"id": 1, "file_name": "a.png"}], "categories": [{"id": 5, "name": "cat"}],
       "annotations": [{"image_id": 1, "category_id": 5, "bbox": [2, 10, 8, 6],
                        "segmentation": [[2, 10, 10, 10, 10, 16, 2, 16]]}]}
      """;
  @TempDir Path root;

  @Test
  void boxesFollowTheirImageOntoASheet() throws IOException {
    Pictures.write(root.resolve("a.png"), 30, 20, Pictures.gray(600, 0));
    Path file = Files.writeString(root.resolve("instances.json"), ANNOTATIONS);
    try (var graph = new Graph()) {
      var coco =
          Fn.Readers.coco(graph).annotationsFile(file).ltrb(true).instanceMasks(true).apply();
      assertNull(coco.polygons());
      var flipped = Fn.flipWithMatrix(Fn.Decoders.image(coco.data()).apply()).apply();
      Node boxes = Fn.Boxes.transform(coco.boxes(), flipped.matrix()).apply();
      Node masks = Fn.flip(coco.instanceMasks()).apply();
      Node tinted = Fn.Segmentation.draw(flipped.images(), masks).apply();
      graph.setOutputs(boxes, Fn.Boxes.draw(tinted, boxes, coco.labels()).apply());
      try (var pipeline = new Pipeline(graph, new PipelineOptions().batchSize(1));
          Outputs step = pipeline.run()) {
        assertArrayEquals(new float[] {20, 10, 28, 16}, step.get(0).toFloatArray());
        byte[] pixels = step.get(1).toByteArray();
        int green = (12 * 30 + 19) * 3 + 1; // Of the pixel to the left of the box.
        var across = Arrays.asList(pixels[green], pixels[green + 3], pixels[green + 6]);
        assertEquals(Arrays.asList((byte) 0, (byte) 255, (byte) 128), across);
        assertEquals('P', step.get(1).contactSheet().toPng()[1]);
      }
    }
  }
}

// From a COCO file to boxes that follow their image, and to a contact sheet that shows them.
using System.Text;

internal static class BoxTests
{
    private const string Annotations = """
        {"images": [{"id": 1, "file_name": "a.pgm"}], "categories": [{"id": 5, "name": "cat"}],
         "annotations": [{"image_id": 1, "category_id": 5, "bbox": [2, 10, 8, 6],
                          "segmentation": [[2, 10, 10, 10, 10, 16, 2, 16]]}]}
        """;

    public static void BoxesFollowTheirImageOntoASheet()
    {
        using var folder = new Folder();
        folder.Add("a.pgm", [.. Encoding.ASCII.GetBytes("P5 30 20 255\n"), .. new byte[600]]);
        string file = folder.Add("instances.json", Encoding.UTF8.GetBytes(Annotations));
        using var graph = new Graph();
        var coco = Fn.Readers.Coco(graph, file, ltrb: true, instanceMasks: true);
        Check(coco.Polygons is null);
        var (images, matrix) = Fn.FlipWithMatrix(Fn.Decoders.Image(coco.Data));
        Node boxes = Fn.Boxes.Transform(coco.Boxes, [matrix]);
        Node tinted = Fn.Segmentation.Draw(images, Fn.Flip(coco.InstanceMasks!));
        graph.SetOutputs(boxes, Fn.Boxes.Draw(tinted, boxes, coco.Labels));

        using var pipeline = new Pipeline(graph, new() { BatchSize = 1 });
        using Outputs step = pipeline.Run();
        Same([20f, 10, 28, 16], step[0].ToArray<float>());
        byte[] pixels = step[1].ToArray<byte>();
        const int Green = (12 * 30 + 19) * 3 + 1; // Of the pixel to the left of the box.
        Same<byte>([0, 255, 128], [pixels[Green], pixels[Green + 3], pixels[Green + 6]]);
        Equal((byte)'P', step[1].ToPng()[1]);
    }
}

// `dump_image`: writes the images that pass through it to files.
#include <filesystem>
#include <fstream>
#include <mutex>

#include "ops/filters/planes.h"

namespace feedline::filters {
namespace {

void write_pnm(const std::filesystem::path& path, const Planes& image, const char* pixels) {
  // Steps that run at once write to the same names.
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  std::ofstream file(path, std::ios::binary);
  file << cat(image.channels == 1 ? "P5\n" : "P6\n", image.width, ' ', image.height, "\n255\n");
  file.write(pixels, image.elements());
  file.close();
  if (file.fail()) {
    const std::error_code cause(errno, std::generic_category());
    fail(Status::kIo, "cannot write '", path.string(), "': ", cause.message());
  }
}

void run(RunContext& ctx) {
  const Batch& input = ctx.input();
  require_interleaved_bytes(input);
  require(input.rank() < 4, "the input has layout ", input.layout(), ", expected HW or HWC");
  const SpatialAxes axes(input.type());
  const std::filesystem::path folder = ctx.args().string("file_root");
  ctx.for_each_sample([&](int64_t i) {
    const Planes image = axes.planes_of(input.shape(i));
    require_fit(image.channels == 1 || image.channels == 3, "the image has ", image.channels,
                " channels, expected 1 or 3");
    write_pnm(folder / cat(i, '-', ctx.args().string("suffix"), "-0.ppm"), image,
              input.data<const char>(i));
  });
  ctx.add_output(input);
}

void check_args(const GivenArgs& given) {
  require(given.values.string("suffix").find('/') == std::string::npos,
          "argument 'suffix' holds a slash; give the folder as 'file_root'");
}

const Registration kDumpImage(
    Schema("dump_image",
           "Writes sample N of each batch to the file N-SUFFIX-0.ppm, to look at while debugging. "
           "Later batches overwrite the files. It runs only if its output is used.")
        .input({.name = "images", .doc = "RGB or gray images of uint8.", .layouts = {"HW", "HWC"}})
        .output({.name = "images", .doc = "The input."})
        .arg({.name = "suffix",
              .type = ArgType::kString,
              .doc = "Tells this node's files from another's.",
              .default_value = ""})
        .arg({.name = "file_root",
              .type = ArgType::kString,
              .doc = "The folder for the files, which must exist.",
              .default_value = ".",
              .is_path = true})
        .arg({.name = "input_layout",
              .type = ArgType::kString,
              .doc = "The order of the axes.",
              .default_value = "HWC",
              .choices = {"HWC"}})
        .check(check_args)
        .cpu(run));

}  // namespace
}  // namespace feedline::filters

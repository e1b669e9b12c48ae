#include "ops/image/decode_warnings.h"

#include <algorithm>
#include <map>
#include <string_view>
#include <vector>

#include "codec/jpeg/host.h"
#include "codec/png/host.h"
#include "ops/common/omissions.h"
#include "ops/image/encoded.h"

namespace feedline {
namespace {

// An operator sees one batch at a time, and among a million batches chance alone fills some with
// odd files. A margin above a quarter keeps a set with one odd file in twenty from ever warning.
// Sets of JPEG and PNG hardly ever hold other formats, so a small batch of those alone is enough.
bool is_real_share(int64_t on_host, int64_t other_formats, int64_t files) {
  constexpr int64_t kMargin = 6;
  return on_host >= files / 4 + kMargin || (files > 1 && other_formats == files);
}

}  // namespace

void warn_of_mixed_depths(const RunContext& ctx, std::span<const ImageHeader> headers) {
  const auto deep = std::ranges::find(headers, 16, &ImageHeader::bit_depth) - headers.begin();
  for (int64_t i = 0; i < ctx.size(); ++i) {
    if (ctx.failed(i) || headers[i].bit_depth == 16) continue;
    ctx.warn("mixed depths",
             cat(name_of_file(ctx, deep), " has 16 bits and ", name_of_file(ctx, i),
                 " has 8, so the type may change from batch to batch; pin it with 'dtype'"));
    return;
  }
}

void warn_of_host_decoding(const RunContext& ctx, std::span<const int64_t> on_host, bool wide) {
  const auto file = [&](int64_t i) { return file_in(ctx.input(), i); };
  int64_t files = 0;
  for (int64_t i = 0; i < ctx.size(); ++i) files += ctx.failed(i) ? 0 : 1;
  std::vector<int64_t> decoded(on_host.begin(), on_host.end());
  std::erase_if(decoded, [&](int64_t i) { return ctx.failed(i); });
  const int64_t other_formats = std::ranges::count_if(
      decoded, [&](int64_t i) { return !jpeg::matches(file(i)) && !png::matches(file(i)); });
  if (!is_real_share(std::ssize(decoded), other_formats, files)) return;

  std::map<std::string_view, std::vector<int64_t>> by_kind;
  for (const int64_t i : decoded) {
    const char* kind = image_format_name(file(i));
    if (jpeg::matches(file(i))) {
      kind = wide ? "JPEG in a uint16 batch" : jpeg::kind_for_host(file(i));
    }
    if (png::matches(file(i))) {
      kind = png::describe(file(i)).is_animated ? "animated PNG" : "damaged or unusual PNG";
    }
    by_kind[kind].push_back(i);
  }
  const auto& [kind, samples] =
      *std::ranges::max_element(by_kind, {}, [](const auto& entry) { return entry.second.size(); });
  ctx.warn("host decoding",
           cat(decoded.size(), " of a batch's ", files,
               " files are decoded on the CPU, which is slower, as the GPU decodes only the usual "
               "JPEG and PNG files. The commonest kind is ",
               kind, ", such as ", name_of_file(ctx, samples.front())));
}

}  // namespace feedline

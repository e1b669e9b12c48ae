#include "ops/readers/records/record_index.h"

#include <algorithm>

namespace feedline {
namespace {

// Indexing mostly waits for the disk or the network, so the number of cores has no say.
constexpr int kIndexingThreads = 8;

constexpr int64_t kMostIndexBytes = int64_t{16} << 30;

using Listed = std::vector<std::vector<Extent>>;

Listed read_index_files(const Store& store, const Paths& paths, const Framing& framing) {
  const auto listed = std::make_shared<Listed>(paths.size());
  const Failures failures = store.run_once(
      paths.size(),
      [listed, paths, parse = framing.parse_index](const FileSystem& files, int64_t i) {
        const std::unique_ptr<File> file = files.load(paths.absolute(i));
        const int64_t size = file->version().size;
        if (size > kMostIndexBytes) {
          fail(Status::kBadData, "it has ", size, " bytes, and the limit for an index is 16 GiB");
        }
        std::string text(size, '\0');
        file->read(0, text.data(), size);
        (*listed)[i] = parse(text);
      },
      kIndexingThreads);
  for (int64_t i = 0; i < paths.size(); ++i) {
    if (failures[i]) throw failures[i]->within(cat("the index '", paths.as_given(i), "'"));
  }
  return std::move(*listed);
}

// The offsets are in order, and count from the start of the first file.
Listed divide_among(const std::vector<RecordFile>& files, const std::vector<Extent>& frames) {
  Listed divided(files.size());
  size_t file = 0;
  int64_t start = 0;
  for (const Extent frame : frames) {
    for (; file + 1 < files.size() && frame.offset - start >= files[file].version.size; ++file) {
      start += files[file].version.size;
    }
    divided[file].push_back({frame.offset - start, frame.size});
  }
  return divided;
}

// Returns how many of the file's bytes belong to none of the frames.
int64_t take_frames(std::vector<Extent> frames, RecordFile& file) {
  const int64_t size = file.version.size;
  int64_t end = size;
  for (auto frame = frames.rbegin(); frame != frames.rend(); ++frame) {
    if (frame[0].size >= 0) break;
    if (frame != frames.rbegin() && frame[-1].offset > frame->offset) {
      end = std::min(frame[-1].offset, size);
    }
    frame->size = std::min(end - frame->offset, kMostStreamedBytes);
  }
  const auto outside = std::ranges::find_if(frames, [&](Extent frame) {
    return frame.offset >= size || frame.size > size - frame.offset;
  });
  if (outside != frames.end()) {
    file.damage = {Status::kBadData,
                   cat("by its index, record ", outside - frames.begin(), " reaches beyond its ",
                       size, " bytes, so it is truncated or the index is another file's")};
    frames.erase(outside, frames.end());
  }
  int64_t unlisted = size;
  for (const Extent frame : frames) unlisted = std::max<int64_t>(unlisted - frame.size, 0);
  file.frames = std::move(frames);
  return file.damage ? 0 : unlisted;
}

void apply_index_files(Listed listed, const Paths& paths, RecordIndex& index) {
  if (listed.size() != index.files.size()) {
    for (int64_t i = 0; i < paths.size(); ++i) {
      const RecordFile& file = index.files[i];
      if (file.damage) throw file.damage->within(cat("the shard '", paths.as_given(i), "'"));
    }
    listed = divide_among(index.files, listed[0]);
  }
  Tally incomplete;
  Tally compressed;
  for (int64_t i = 0; i < paths.size(); ++i) {
    RecordFile& file = index.files[i];
    if (file.is_compressed) compressed.add(paths.as_given(i));
    if (file.was_read_through || file.damage) continue;
    if (take_frames(std::move(listed[i]), file) > 0) incomplete.add(paths.as_given(i));
  }
  if (incomplete.count > 0) {
    index.damage.warnings.push_back(
        cat("the index leaves out a part of ", counted(incomplete.count, "shard"), ", such as '",
            incomplete.first, "'; without 'index_path' all the records are read"));
  }
  if (compressed.count > 0) {
    index.damage.warnings.push_back(
        cat("argument 'index_path' has no effect, as '", compressed.first, "' is compressed"));
  }
}

}  // namespace

RecordFile scan_records(ByteStream& stream, const Framing& framing) {
  RecordFile file = {stream.version(), stream.is_compressed(), true};
  int64_t start = 0;
  try {
    for (; framing.next_frame(stream, nullptr); start = stream.position()) {
      file.frames.push_back({start, stream.position() - start});
    }
  } catch (const Error& error) {
    if (error.fault() != Fault::kBadSample) throw;
    file.damage = error.within(cat("record ", file.frames.size(), ", at byte ", start));
  }
  file.frames.shrink_to_fit();
  return file;
}

RecordIndex index_records(const Store& store, const std::shared_ptr<const Paths>& paths,
                          const Paths& index_paths, const Framing& framing) {
  Listed listed = read_index_files(store, index_paths, framing);
  const bool is_shared = listed.size() == 1 && !listed[0].empty() && listed[0][0].size < 0;
  require(listed.empty() || std::ssize(listed) == paths->size() || is_shared,
          "argument 'index_path' has ", listed.size(), " files, expected one for each of the ",
          paths->size(), " in 'path', or none");

  const auto found = std::make_shared<std::vector<RecordFile>>(paths->size());
  const Failures failures = store.run_once(
      paths->size(),
      [found, paths, framing, scans = listed.empty()](const FileSystem& files, int64_t i) {
        ByteStream stream(files.open(paths->absolute(i)),
                          requests_for(paths->is_remote(i), paths->size()));
        detect_compression(stream, framing);
        (*found)[i] = scans || stream.is_compressed() ? scan_records(stream, framing)
                                                      : RecordFile{stream.version()};
      },
      kIndexingThreads);
  RecordIndex index = {std::move(*found)};
  for (int64_t i = 0; i < paths->size(); ++i) {
    if (!failures[i]) continue;
    if (failures[i]->fault() != Fault::kBadSample) {
      throw failures[i]->within(cat("the shard '", paths->as_given(i), "'"));
    }
    index.files[i].damage = failures[i];
  }
  if (!listed.empty()) apply_index_files(std::move(listed), *paths, index);

  bool has_record = false;
  for (int64_t i = 0; i < paths->size(); ++i) {
    const RecordFile& file = index.files[i];
    if (file.damage) index.damage.add(paths->as_given(i), *file.damage, std::ssize(file.frames));
    has_record = has_record || !file.frames.empty();
  }
  if (has_record) return index;
  if (index.damage.first) throw Error(*index.damage.first);
  fail(Status::kNotFound, "there is no record in '", paths->as_given(0), "'",
       paths->size() > 1 ? " or the other files" : "");
}

}  // namespace feedline

#include "ops/readers/shard_counts.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/outage.h"
#include "base/urls.h"

namespace feedline {
namespace {

constexpr std::array kNamesInFolder = {"sizes.json", "_info.json", "info.json", "wids-meta.json",
                                       "dataset_info.json"};
constexpr int64_t kMostBytes = 1 << 30;
constexpr size_t kMostDepth = 256;
constexpr int kThreads = 16;

// So many shards are looked at before img2dataset's files are taken to be missing for all.
constexpr size_t kShardsTried = 8;

std::optional<int64_t> count_in(std::string_view text) {
  int64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size() || number < 0) return std::nullopt;
  return number;
}

// Empty if it is `optional`, and missing or forbidden.
CountsFile read_counts(const FileSystem& files, const std::string& path, bool optional) {
  std::string text;
  try {
    const std::unique_ptr<File> file = files.load(path);
    const int64_t size = file->version().size;
    if (size > kMostBytes) fail(Status::kBadData, "it has more than ", kMostBytes, " bytes");
    text.resize(size);
    file->read(0, text.data(), size);
    return CountsFile(text);
  } catch (const Error& error) {
    const bool is_absent = error.fault() == Fault::kBadSample || says_forbidden(error);
    if (optional && text.empty() && is_absent) return {};
    throw error.within(cat("the counts in '", without_secrets(path), "'"));
  }
}

std::vector<CountsFile> read_all(const Store& store, std::vector<std::string> paths,
                                 bool optional) {
  const int64_t count = std::ssize(paths);
  const auto all = std::make_shared<std::vector<CountsFile>>(count);
  const auto read = [all, paths = std::move(paths), optional](const FileSystem& files, int64_t i) {
    (*all)[i] = read_counts(files, paths[i], optional);
  };
  for (const std::optional<Error>& failure : store.run_once(count, read, kThreads)) {
    if (failure) throw Error(*failure);
  }
  return std::move(*all);
}

using Counts = std::vector<std::optional<int64_t>>;

void look_in_folders(const Store& store, const Paths& paths, Counts& counts) {
  std::map<std::string, size_t> first_file_of;
  std::vector<std::string> candidates;
  std::vector<size_t> first_files;
  for (int64_t i = 0; i < paths.size(); ++i) {
    const auto [folder, is_new] =
        first_file_of.try_emplace(folder_of(paths.absolute(i)), candidates.size());
    first_files.push_back(folder->second);
    if (!is_new) continue;
    for (const char* name : kNamesInFolder) candidates.push_back(path_in(folder->first, name));
  }
  const std::vector<CountsFile> files = read_all(store, std::move(candidates), true);
  for (int64_t i = 0; i < paths.size(); ++i) {
    for (size_t k = 0; k < kNamesInFolder.size() && !counts[i]; ++k) {
      counts[i] = files[first_files[i] + k].count_of(paths.absolute(i));
    }
  }
}

// img2dataset writes 00012_stats.json beside 00012.tar. True if any of these shards has one.
bool look_beside(const Store& store, const Paths& paths, std::span<const int64_t> shards,
                 Counts& counts) {
  std::vector<std::string> candidates;
  for (const int64_t i : shards) {
    const std::string path = paths.absolute(i);
    const std::string name = name_in(path);
    candidates.push_back(path_in(folder_of(path), name.substr(0, name.find('.')) + "_stats.json"));
  }
  const std::vector<CountsFile> files = read_all(store, std::move(candidates), true);
  for (size_t k = 0; k < shards.size(); ++k) counts[shards[k]] = files[k].count_of("successes");
  return std::ranges::any_of(shards, [&](int64_t i) { return counts[i].has_value(); });
}

}  // namespace

// The formats are told apart by the members of their objects, wherever those stand. Nothing else
// is kept, as a list of a million shards would take gigabytes as a tree.
class CountsFile::Parser final : public nlohmann::json_sax<nlohmann::json> {
 public:
  explicit Parser(CountsFile& file) : file_(file) {}

  bool null() override { return true; }
  bool boolean(bool /*value*/) override { return true; }
  bool binary(binary_t& /*value*/) override { return true; }
  bool start_array(size_t /*size*/) override { return true; }
  bool end_array() override { return true; }
  bool number_integer(int64_t value) override { return number(value); }
  bool number_unsigned(uint64_t value) override { return number(static_cast<int64_t>(value)); }

  bool number_float(double value, const std::string& /*text*/) override {
    const bool is_whole = value >= 0 && value < 0x1p62 && value == std::floor(value);
    return number(is_whole ? static_cast<int64_t>(value) : -1);
  }

  bool string(std::string& text) override {
    if (objects_.empty()) return true;
    Object& object = objects_.back();
    if (object.key == "name") {
      object.name = text;
    } else if (object.key == "url" || object.key == "filenames") {
      object.files.push_back(text);
    } else {
      number(count_in(text).value_or(-1));
    }
    return true;
  }

  bool start_object(size_t /*size*/) override {
    if (objects_.size() == kMostDepth) fail(Status::kBadData, "it is nested too deeply");
    objects_.emplace_back();
    return true;
  }

  bool key(std::string& text) override {
    objects_.back().key = text;
    return true;
  }

  bool end_object() override {
    Object& object = objects_.back();
    if (object.files.empty() && !object.counts.empty()) {
      file_.splits_.push_back({std::move(object.name), std::move(object.counts)});
    } else if (object.files.size() == object.counts.size()) {
      for (size_t i = 0; i < object.files.size(); ++i) add(object.files[i], object.counts[i]);
    }
    objects_.pop_back();
    return true;
  }

  bool parse_error(size_t position, const std::string& /*token*/,
                   const nlohmann::json::exception& /*error*/) override {
    fail(Status::kBadData, "it is not valid JSON at byte ", position);
  }

 private:
  struct Object {
    std::string key;  // Of the member at hand.
    std::string name;
    std::vector<std::string> files;
    std::vector<int64_t> counts;
  };

  // A negative one stands for a value that is no count.
  bool number(int64_t count) {
    if (objects_.empty()) return true;
    Object& object = objects_.back();
    if (object.key == "nsamples" || object.key == "shard_lengths" || object.key == "shardLengths") {
      if (count < 0) fail(Status::kBadData, "'", object.key, "' holds a value that is no count");
      object.counts.push_back(count);
    } else if (objects_.size() == 1 && count >= 0) {
      add(object.key, count);
    }
    return true;
  }

  void add(const std::string& path, int64_t count) {
    file_.by_name_.emplace(name_in(path), std::pair(path, count));
  }

  CountsFile& file_;
  std::vector<Object> objects_;
};

CountsFile::CountsFile(std::string_view json) {
  Parser parser(*this);
  nlohmann::json::sax_parse(json, &parser);
}

std::optional<int64_t> CountsFile::count_of(std::string_view path) const {
  const std::string name = name_in(path);
  std::optional<int64_t> best;
  int64_t best_likeness = -1;
  for (auto [entry, end] = by_name_.equal_range(name); entry != end; ++entry) {
    const auto& [other, count] = entry->second;
    const int64_t likeness =
        std::mismatch(path.rbegin(), path.rend(), other.rbegin(), other.rend()).first -
        path.rbegin();
    if (likeness <= best_likeness) continue;
    best = count;
    best_likeness = likeness;
  }
  return best ? best : count_in_splits(name);
}

// TFDS names a file as in "mnist-train.tfrecord-00003-of-00016".
std::optional<int64_t> CountsFile::count_in_splits(std::string_view name) const {
  const size_t of = name.rfind("-of-");
  if (of == std::string_view::npos) return std::nullopt;
  const std::string_view start = name.substr(0, of);
  const std::optional<int64_t> number = count_in(start.substr(start.rfind('-') + 1));
  const std::optional<int64_t> total = count_in(name.substr(of + 4, name.find('.', of) - of - 4));
  const Split* best = nullptr;
  for (const Split& split : splits_) {
    if (!number || total != std::ssize(split.counts) || *number >= *total ||
        start.find(cat('-', split.name, '.')) == std::string_view::npos) {
      continue;
    }
    if (best == nullptr || split.name.size() > best->name.size()) best = &split;
  }
  return best != nullptr ? std::optional(best->counts[*number]) : std::nullopt;
}

Counts counts_from_metadata(const Store& store, const Paths& paths, const std::string& sizes_file) {
  Counts counts(paths.size());
  if (!sizes_file.empty()) {
    const CountsFile file = std::move(read_all(store, {sizes_file}, false)[0]);
    for (int64_t i = 0; i < paths.size(); ++i) counts[i] = file.count_of(paths.absolute(i));
    return counts;
  }
  look_in_folders(store, paths, counts);
  // Of a mixture, only the sets in some folders may have such files.
  std::map<std::string, std::vector<int64_t>> unknown;
  for (int64_t i = 0; i < paths.size(); ++i) {
    if (!counts[i]) unknown[folder_of(paths.absolute(i))].push_back(i);
  }
  for (const auto& [folder, shards] : unknown) {
    const size_t tried = std::min(shards.size(), kShardsTried);
    if (look_beside(store, paths, std::span(shards).first(tried), counts)) {
      look_beside(store, paths, std::span(shards).subspan(tried), counts);
    }
  }
  return counts;
}

}  // namespace feedline

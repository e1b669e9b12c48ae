#include "ops/readers/shard_index.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <unordered_map>

#include "base/error.h"
#include "base/text.h"

namespace feedline {
namespace {

constexpr size_t kMostExtensionsShown = 20;

// WebDataset sets names such as __meta__ aside for what describes a shard.
bool is_metadata(std::string_view key) {
  const std::string_view top = key.substr(0, key.find('/'));
  return top.size() > 4 && top.starts_with("__") && top.ends_with("__");
}

// Sorts a shard's members into samples.
class Grouping {
 public:
  explicit Grouping(const Components& wanted) : wanted_(wanted), run_(wanted.extensions.size()) {
    for (size_t output = 0; output < wanted.extensions.size(); ++output) {
      for (const auto choice : std::views::split(wanted.extensions[output], ';')) {
        outputs_.emplace(comparable({choice.begin(), choice.end()}), output);
        lowercase_choices_.insert(to_lower({choice.begin(), choice.end()}));
      }
    }
  }

  void add(std::string_view name, Extent extent) {
    while (name.starts_with("./")) name.remove_prefix(2);
    const size_t base = name.rfind('/') + 1;
    const size_t dot = name.find('.', base);
    if (dot == base || dot == std::string_view::npos) return;
    const std::string_view key = name.substr(0, dot);
    const std::string extension(name.substr(dot + 1));
    const auto [first, last] = outputs_.equal_range(comparable(extension));
    if (!extent) {
      if (first != last) all_.links.add(name);
      return;
    }
    if (first == last && lowercase_choices_.contains(to_lower(extension))) {
      all_.other_case.add(name);
    }
    if (key != run_key_ || run_extensions_.contains(extension)) end_run();
    run_key_ = key;
    run_extensions_.insert(extension);
    if (all_.extensions_seen.size() < kMostExtensionsShown) all_.extensions_seen.insert(extension);
    for (auto output = first; output != last; ++output) {
      if (!run_[output->second]) run_[output->second] = extent;
    }
  }

  ShardIndex finish() {
    end_run();
    Names keys;
    std::vector<Extent> extents;
    for (int64_t i = 0; i < all_.keys.size(); ++i) {
      if (!is_kept(i)) continue;
      keys.push_back(all_.keys[i]);
      std::ranges::copy(extents_of(i), std::back_inserter(extents));
    }
    extents.shrink_to_fit();
    all_.keys = std::move(keys);
    all_.extents = std::move(extents);
    return std::move(all_);
  }

 private:
  std::string comparable(std::string_view extension) const {
    return wanted_.case_sensitive ? std::string(extension) : to_lower(extension);
  }

  std::span<Extent> extents_of(int64_t sample) {
    return std::span(all_.extents).subspan(sample * run_.size(), run_.size());
  }

  // tar stores a folder in no particular order unless told to, so a key may come back with the
  // rest of its components. If it brings one of them again, it is another sample.
  bool completes(std::span<Extent> earlier) const {
    for (size_t k = 0; k < run_.size(); ++k) {
      if (earlier[k] && run_[k]) return false;
    }
    for (size_t k = 0; k < run_.size(); ++k) {
      if (run_[k]) earlier[k] = run_[k];
    }
    return true;
  }

  void end_run() {
    if (run_extensions_.empty()) return;
    const auto [latest, is_new] = latest_with_key_.try_emplace(run_key_);
    if (is_new || !completes(extents_of(latest->second))) {
      latest->second = all_.keys.size();
      all_.keys.push_back(run_key_);
      std::ranges::copy(run_, std::back_inserter(all_.extents));
    }
    run_extensions_.clear();
    std::ranges::fill(run_, Extent());
  }

  bool is_kept(int64_t sample) {
    const std::span<Extent> extents = extents_of(sample);
    const auto missing = std::ranges::find(extents, 0, &Extent::offset);
    if (missing == extents.end()) return true;
    const std::string_view key = all_.keys[sample];
    const std::string& extension = wanted_.extensions[missing - extents.begin()];
    if (wanted_.if_missing == IfMissing::kError) {
      fail(Status::kBadData, "the sample '", key, "' has no member with the extension '", extension,
           "'",
           all_.other_case.count == 0 ? ""
                                      : cat("; case_sensitive_extensions=false takes members such "
                                            "as '",
                                            all_.other_case.first, "'"));
    }
    if (is_metadata(key)) {
      all_.metadata.add(key);
    } else {
      all_.incomplete.add(key);
      all_.lacking.insert(extension);
    }
    return wanted_.if_missing == IfMissing::kEmpty;
  }

  const Components& wanted_;
  std::multimap<std::string, size_t> outputs_;  // By extension.
  std::set<std::string> lowercase_choices_;
  ShardIndex all_;
  std::unordered_map<std::string, int64_t> latest_with_key_;
  // The run: neighbouring members with one key and different extensions.
  std::string run_key_;
  std::set<std::string> run_extensions_;
  std::vector<Extent> run_;
};

}  // namespace

ShardIndex index_shard(const File& file, const Components& wanted) {
  const FileVersion version = file.version();
  Grouping grouping(wanted);
  for_each_tar_member(file, version.size,
                      [&](std::string_view name, Extent extent) { grouping.add(name, extent); });
  ShardIndex index = grouping.finish();
  index.version = version;
  return index;
}

bool same_layout(const ShardIndex& a, const ShardIndex& b) {
  return a.keys == b.keys && a.extents == b.extents;
}

}  // namespace feedline

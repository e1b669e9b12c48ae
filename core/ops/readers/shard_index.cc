#include "ops/readers/shard_index.h"

#include <algorithm>
#include <ranges>
#include <unordered_map>

#include "base/error.h"
#include "base/text.h"

namespace feedline {
namespace {

constexpr size_t kMostExtensionsShown = 20;

// Sorts a shard's members into samples.
class Grouping {
 public:
  explicit Grouping(const Components& wanted)
      : wanted_(wanted),
        choices_(wanted),
        in_any_case_({wanted.extensions, false}),
        run_(wanted.extensions.size()) {}

  void add(std::string_view name, Extent extent) {
    while (name.starts_with("./")) name.remove_prefix(2);
    const std::optional<MemberName> parts = split_member_name(name);
    if (!parts) return;
    const std::string_view key = parts->key;
    const std::string extension(parts->extension);
    const std::span<const size_t> outputs = choices_.outputs_of(extension);
    if (!extent) {
      if (!outputs.empty()) all_.links.add(name);
      return;
    }
    if (outputs.empty() && !in_any_case_.outputs_of(extension).empty()) all_.other_case.add(name);
    if (key != run_key_ || run_extensions_.contains(extension)) end_run();
    run_key_ = key;
    run_extensions_.insert(extension);
    if (all_.extensions_seen.size() < kMostExtensionsShown) all_.extensions_seen.insert(extension);
    for (const size_t output : outputs) {
      if (!run_[output]) run_[output] = extent;
    }
  }

  // The latest sample may have had more members.
  void drop_run() { run_extensions_.clear(); }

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
  Choices choices_;
  Choices in_any_case_;
  ShardIndex all_;
  std::unordered_map<std::string, int64_t> latest_with_key_;
  // The run: neighbouring members with one key and different extensions.
  std::string run_key_;
  std::set<std::string> run_extensions_;
  std::vector<Extent> run_;
};

// False if the archive has no end.
bool add_members(ByteStream& stream, Grouping& grouping) {
  TarReader tar(stream);
  std::unordered_map<std::string, Extent> link_targets;
  while (std::optional<TarMember> member = tar.next()) {
    if (member->extent) link_targets[member->name] = member->extent;
    if (!member->hard_link_to.empty()) {
      const auto target = link_targets.find(member->hard_link_to);
      if (target != link_targets.end()) member->extent = target->second;
    }
    grouping.add(member->name, member->extent);
  }
  return !tar.lacks_end();
}

}  // namespace

Choices::Choices(const Components& wanted) : case_sensitive_(wanted.case_sensitive) {
  for (size_t output = 0; output < wanted.extensions.size(); ++output) {
    for (const auto part : std::views::split(wanted.extensions[output], ';')) {
      const std::string choice(part.begin(), part.end());
      outputs_[case_sensitive_ ? choice : to_lower(choice)].push_back(output);
    }
  }
}

std::span<const size_t> Choices::outputs_of(std::string_view extension) const {
  const auto found =
      case_sensitive_ ? outputs_.find(extension) : outputs_.find(to_lower(extension));
  return found != outputs_.end() ? found->second : std::span<const size_t>();
}

std::optional<MemberName> split_member_name(std::string_view name) {
  while (name.starts_with("./")) name.remove_prefix(2);
  const size_t base = name.rfind('/') + 1;
  const size_t dot = name.find('.', base);
  if (dot == base || dot == std::string_view::npos) return std::nullopt;
  return MemberName{name.substr(0, dot), name.substr(dot + 1)};
}

bool is_metadata(std::string_view key) {
  const std::string_view top = key.substr(0, key.find('/'));
  return top.size() > 4 && top.starts_with("__") && top.ends_with("__");
}

ShardIndex index_shard(ByteStream& stream, const Components& wanted) {
  Grouping grouping(wanted);
  std::optional<Error> damage;
  bool has_end = true;
  try {
    has_end = detecting_out_of_memory([&] { return add_members(stream, grouping); });
  } catch (const Error& error) {
    if (error.fault() != Fault::kBadSample) throw;
    damage = error;
    grouping.drop_run();
  }
  // gzip's one checksum does not tell where the damage lies.
  ShardIndex index = stream.is_corrupt() ? ShardIndex() : grouping.finish();
  index.version = stream.version();
  index.is_compressed = stream.is_compressed();
  index.lacks_end = !has_end;
  index.damage = std::move(damage);
  return index;
}

bool same_layout(const ShardIndex& a, const ShardIndex& b) {
  return a.is_compressed == b.is_compressed && a.keys == b.keys && a.extents == b.extents;
}

}  // namespace feedline

#include "ops/readers/shard_set.h"

#include <algorithm>

namespace feedline {
namespace {

// Indexing mostly waits for the disk or the network, so the number of cores has no say.
constexpr int kIndexingThreads = 8;

std::vector<ShardIndex> index_shards(const Store& store, const Paths& paths,
                                     const Components& wanted) {
  const auto shards = std::make_shared<std::vector<ShardIndex>>(paths.size());
  const Failures failures = store.run_once(
      paths.size(),
      [shards, paths, wanted](const FileSystem& files, int64_t i) {
        std::optional<ByteStream> stream;
        try {
          stream.emplace(files.open(paths.absolute(i)),
                         requests_for(paths.is_remote(i), paths.size()));
        } catch (const Error& error) {
          if (error.fault() != Fault::kBadSample) throw;
          (*shards)[i].damage = error;
        }
        if (stream) (*shards)[i] = index_shard(*stream, wanted);
      },
      kIndexingThreads);
  for (int64_t i = 0; i < paths.size(); ++i) {
    if (const std::optional<Error>& failure = failures[i]) {
      throw failure->within(cat("the shard '", paths.as_given(i), "'"));
    }
  }
  return std::move(*shards);
}

void require_some_component(const std::vector<ShardIndex>& shards, const Components& wanted,
                            const ShardDamage& damage) {
  const auto has_one = [](const ShardIndex& shard) {
    return std::ranges::any_of(shard.extents, [](Extent extent) { return bool(extent); });
  };
  if (std::ranges::any_of(shards, has_one)) return;
  if (damage.first) throw Error(*damage.first);
  fail(Status::kNotFound, "no sample has ", wanted.if_missing == IfMissing::kEmpty ? "any" : "all",
       " of the extensions [", join(wanted.extensions), "]; the first shard has [",
       join(shards[0].extensions_seen), "]");
}

uint64_t tag_of(const FileVersion& version) {
  Fingerprint hash;
  hash.add(version.modified);
  hash.add(static_cast<int64_t>(version.tag));
  return hash.value();
}

bool has_layout(ByteStream stream, const ShardIndex& index, const Components& wanted) {
  try {
    return same_layout(index_shard(stream, wanted), index);
  } catch (const Error& error) {
    if (error.fault() != Fault::kBadSample) throw;
    return false;
  }
}

}  // namespace

ShardSet::ShardSet(const Store& store, Paths paths, Components wanted)
    : wanted_(std::move(wanted)),
      paths_(std::move(paths)),
      shards_(index_shards(store, paths_, wanted_)),
      verdicts_(paths_.size()) {
  for (int64_t i = 0; i < paths_.size(); ++i) {
    const ShardIndex& shard = shards_[i];
    if (shard.damage) damage_.add(paths_.as_given(i), *shard.damage, shard.keys.size());
  }
  require_some_component(shards_, wanted_, damage_);
  for (const ShardIndex& shard : shards_) starts_.push_back(starts_.back() + shard.keys.size());
}

int64_t ShardSet::shard_of(int64_t index) const {
  return std::ranges::upper_bound(starts_, index) - starts_.begin() - 1;
}

std::string ShardSet::name_of(int64_t index) const {
  const int64_t shard = shard_of(index);
  return paths_.as_given(shard).append(":").append(shards_[shard].keys[index - starts_[shard]]);
}

Extent ShardSet::extent_of(int64_t index, size_t output) const {
  const int64_t shard = shard_of(index);
  return shards_[shard].extents[(index - starts_[shard]) * wanted_.extensions.size() + output];
}

uint64_t ShardSet::fingerprint() const {
  Fingerprint hash;
  paths_.add_to(hash);
  for (const ShardIndex& shard : shards_) {
    hash.add(shard.keys.size());
    for (int64_t i = 0; i < shard.keys.size(); ++i) hash.add(shard.keys[i]);
  }
  return hash.value();
}

// ---- Reading ----

// The check comes last, so that it also sees a change that was made during the reads.
void ShardSet::read(const FileSystem& files, int64_t index,
                    const std::function<void*(size_t)>& destination) const {
  const int64_t shard = shard_of(index);
  const std::shared_ptr<const File> file = files.open(paths_.absolute(shard));
  try {
    for (size_t k = 0; k < wanted_.extensions.size(); ++k) {
      const Extent extent = extent_of(index, k);
      file->read(extent.offset, destination(k), extent.size);
    }
  } catch (const Error& error) {
    if (error.fault() == Fault::kBadSample) require_same_layout(file, shard);
    throw;
  }
  require_same_layout(file, shard);
}

// A shard that was only touched, or replaced by a copy, is still good. Its headers tell.
void ShardSet::require_same_layout(const std::shared_ptr<const File>& file, int64_t shard) const {
  const ShardIndex& index = shards_[shard];
  const FileVersion now = file->version();
  if (now == index.version) return;
  Verdicts& verdicts = verdicts_[shard];
  const uint64_t tag = tag_of(now);
  if (now.size == index.version.size && tag != verdicts.different) {
    const int requests = requests_for(paths_.is_remote(shard), 1);
    if (tag == verdicts.same || has_layout({file, requests}, index, wanted_)) {
      verdicts.same = tag;
      if (now.modified != index.version.modified) rewritten_ = shard;
      return;
    }
    verdicts.different = tag;
  }
  fail_bad_file("the shard has changed since the pipeline was built");
}

std::optional<std::string> ShardSet::some_rewritten_shard() const {
  const int64_t shard = rewritten_;
  return shard < 0 ? std::nullopt : std::optional(paths_.as_given(shard));
}

// ---- Warnings ----

Tally ShardSet::total(Tally ShardIndex::* tally) const {
  Tally all;
  for (int64_t i = 0; i < paths_.size(); ++i) {
    const Tally& part = shards_[i].*tally;
    if (all.count == 0 && part.count > 0) all.first = cat(paths_.as_given(i), ':', part.first);
    all.count += part.count;
  }
  return all;
}

std::vector<std::string> ShardSet::describe_passed_over() const {
  std::vector<std::string> sentences = damage_.warnings;
  Tally endless;
  for (int64_t i = 0; i < paths_.size(); ++i) {
    if (shards_[i].lacks_end) endless.add(paths_.as_given(i));
  }
  if (endless.count > 0) {
    sentences.push_back(cat("found no end blocks in ", counted(endless.count, "shard"),
                            ", such as '", endless.first,
                            "'; some programs write none, but it may also have been cut short"));
  }
  const auto describe = [&](const char* verb, Tally ShardIndex::* which, const char* thing,
                            const auto&... rest) {
    const Tally tally = total(which);
    if (tally.count == 0) return;
    sentences.push_back(
        cat(verb, ' ', counted(tally.count, thing), ", such as '", tally.first, "', ", rest...));
  };
  describe("passed over", &ShardIndex::other_case, "member",
           "for the letter case of the extension; case_sensitive_extensions=false takes them");
  describe("passed over", &ShardIndex::links, "link",
           "with no content in the shard; make the archive with tar --dereference");

  const bool keeps = wanted_.if_missing == IfMissing::kEmpty;
  if (keeps) {
    describe("made", &ShardIndex::metadata, "sample",
             "with empty components out of a shard's metadata; "
             "missing_component_behavior=\"skip\" leaves them out");
  }
  std::set<std::string> lacking;
  const ShardIndex* first = nullptr;
  for (const ShardIndex& shard : shards_) {
    lacking.insert(shard.lacking.begin(), shard.lacking.end());
    if (first == nullptr && shard.incomplete.count > 0) first = &shard;
  }
  if (first == nullptr) return sentences;
  describe(keeps ? "gave an empty component to" : "left out", &ShardIndex::incomplete, "sample",
           "for lack of a member with one of the extensions [", join(lacking),
           "]; that shard has [", join(first->extensions_seen),
           "], and `ext` takes choices, as in \"jpg;png\"",
           keeps ? "; missing_component_behavior=\"skip\" leaves such samples out" : "");
  return sentences;
}

}  // namespace feedline

#include "exec/readers.h"

#include "base/error.h"

namespace feedline {

Readers::Readers(const Plan& plan) {
  std::string first;
  for (size_t i = 0; i < plan.nodes.size(); ++i) {
    const Node& node = plan.nodes[i].node;
    if (node.schema->make_source == nullptr) continue;
    try {
      const Source& source = *(sources_[i] = node.schema->make_source(node.args));
      const Sampler sampler(node.args, source.size(), plan.options.seed);
      if (!sampler_) {
        sampler_ = sampler;
        first = node.name;
      }
      require(sampler.size() == sampler_->size(), "it has ", sampler.size(), " samples, but '",
              first, "' has ", sampler_->size());
      require(sampler == *sampler_, "it shuffles, weights or shards differently from '", first,
              "', but the readers of a pipeline share one order");
    } catch (...) {
      throw current_error().within(node.label());
    }
  }
  if (!sampler_) return;
  shard_ = {sampler_->size(), sampler_->shard_id(), sampler_->num_shards(), plan.options.batch_size,
            plan.options.last_batch};
  require(shard_->steps() > 0, "last_batch=drop leaves nothing: ", shard_->data_set_size,
          " samples do not fill a batch of ", shard_->batch_size, " on each of ", shard_->count,
          " shards");
}

const Source* Readers::source_of(size_t node) const {
  const auto it = sources_.find(node);
  return it == sources_.end() ? nullptr : it->second.get();
}

std::span<const std::string> Readers::class_names() const {
  return sources_.empty() ? std::span<const std::string>()
                          : sources_.begin()->second->class_names();
}

std::vector<int64_t> Readers::indices_of(const Step& step) const {
  std::vector<int64_t> indices;
  indices.reserve(step.samples.size());
  for (const int64_t position : step.samples) {
    indices.push_back(sampler_->index_at(step.position.epoch, position));
  }
  return indices;
}

}  // namespace feedline

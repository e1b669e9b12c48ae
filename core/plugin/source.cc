#include "plugin/source.h"

#include <set>

#include "base/fingerprint.h"
#include "plugin/arguments.h"
#include "plugin/env.h"

namespace feedline::plugin {
namespace {

constexpr int64_t kMostSamples = int64_t{1} << 48;

class PluginSource : public Source {
 public:
  PluginSource(std::shared_ptr<const Code> code, const fdl_reader_def& def)
      : code_(std::move(code)), def_(def) {}

  ~PluginSource() override {
    if (set_.data != nullptr && def_.close != nullptr) def_.close(set_.data);
  }

  // Not the constructor's work, so that the destructor runs if it fails.
  void open(const Args& args) {
    std::set<std::string, std::less<>> topics;
    const Arguments arguments(code_->schema().arguments, args);
    Env env({.function = "open",
             .user_data = def_.user_data,
             .arguments = &arguments,
             .warn = [&](std::string_view topic, std::string_view text) {
               if (topics.emplace(topic).second) warnings_.emplace_back(text);
             }});
    env.call([&] { def_.open(&env, &set_); });
    if (size() == 0) fail(Status::kNotFound, "the data set has no samples");
    require_of_plugin(size() > 0 && size() <= kMostSamples, "the plug-in's data set has ", size(),
                      " samples, expected 1 to 2^48");
    for (int64_t i = 0; i < set_.num_classes; ++i) {
      require_of_plugin(set_.class_names != nullptr && set_.class_names[i] != nullptr,
                        "the plug-in's data set has no name for class ", i);
      class_names_.emplace_back(set_.class_names[i]);
    }
  }

  int64_t size() const override { return set_.num_samples; }
  std::span<const std::string> class_names() const override { return class_names_; }
  std::span<const std::string> warnings() const override { return warnings_; }

  std::string name_of(int64_t index) const override {
    if (def_.name_sample == nullptr) return "item " + std::to_string(index);
    constexpr int32_t kUsualCapacity = 256;
    std::string name;
    const auto write = [&](int32_t capacity) {
      name.resize(capacity);
      const int32_t length = def_.name_sample(set_.data, index, name.data(), capacity);
      require_of_plugin(length >= 0 && length < INT32_MAX, "the plug-in gave no name for item ",
                        index);
      name.resize(length);
      return length;
    };
    if (const int32_t length = write(kUsualCapacity); length >= kUsualCapacity) write(length + 1);
    return name;
  }

  uint64_t fingerprint() const override {
    Fingerprint hash;
    hash.add(size());
    hash.add(static_cast<int64_t>(set_.fingerprint));
    for (int64_t i = 0; def_.name_sample != nullptr && i < size(); ++i) hash.add(name_of(i));
    return hash.value();
  }

  void read(RunContext& context, std::span<const int64_t> indices) const override {
    const Reading reading = {set_.data, indices};
    code_->run(context, &reading);
  }

 private:
  std::shared_ptr<const Code> code_;
  fdl_reader_def def_;
  fdl_data_set set_ = {.struct_size = sizeof(fdl_data_set)};
  std::vector<std::string> class_names_;
  std::vector<std::string> warnings_;
};

}  // namespace

std::unique_ptr<Source> open_source(std::shared_ptr<const Code> code, const fdl_reader_def& def,
                                    const Args& args) {
  auto source = std::make_unique<PluginSource>(std::move(code), def);
  source->open(args);
  return source;
}

}  // namespace feedline::plugin

#include "op/fed_operator.h"

#include <map>

namespace feedline {
namespace {

// It changes only while the library loads, and is never destroyed, as lanes may run during exit.
std::map<std::string, SplitFeed>& splitters() {
  static auto& by_name = *new std::map<std::string, SplitFeed>();
  return by_name;
}

}  // namespace

FedRegistration::FedRegistration(const Schema& schema, SplitFeed split) {
  const Registration registration(schema);
  splitters().emplace(schema.name, split);
}

SplitFeed feed_splitter_of(const Schema& schema) {
  const auto found = splitters().find(schema.name);
  return found != splitters().end() ? found->second : nullptr;
}

}  // namespace feedline

// JSON values that can be freed when memory has run out.
//
// nlohmann/json allocates to destroy an array or object that is not empty, and aborts if it cannot.
// So values are emptied first: the inner ones by their allocator, the outermost by OwnedJson.
#pragma once

#include <memory>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

namespace feedline {

template <class T>
struct EmptyingAllocator : std::allocator<T> {
  using std::allocator<T>::allocator;

  template <class Item>
  void destroy(Item* item) {
    if constexpr (requires { item->is_structured(); }) item->clear();
    if constexpr (requires { item->second.is_structured(); }) item->second.clear();
    std::destroy_at(item);
  }
};

// For scalars, and for references into an OwnedJson. Objects keep the order of their members.
using Json = nlohmann::basic_json<nlohmann::ordered_map, std::vector, std::string, bool, int64_t,
                                  uint64_t, double, EmptyingAllocator>;

class OwnedJson {
 public:
  // A scalar, or a standard container of them.
  template <class Value>
  OwnedJson(const Value& value) : json_(value) {}
  OwnedJson(const OwnedJson&) = default;
  OwnedJson(OwnedJson&&) = default;
  OwnedJson& operator=(const OwnedJson&) = delete;
  ~OwnedJson() { json_.clear(); }

  static OwnedJson object(std::initializer_list<std::pair<const char*, OwnedJson>> members = {}) {
    OwnedJson object = Json::value_t::object;
    for (const auto& [key, value] : members) object.set(key, value);
    return object;
  }

  template <class Range, class Convert>
  static OwnedJson array(Range&& items, const Convert& convert) {
    OwnedJson array = Json::value_t::array;
    for (auto& item : items) array.json_.push_back(std::move(*OwnedJson(convert(item))));
    return array;
  }

  void set(const std::string& key, OwnedJson value) { json_[key].swap(value.json_); }

  Json& operator*() { return json_; }
  const Json* operator->() const { return &json_; }

 private:
  Json json_;
};

}  // namespace feedline

// Named arguments.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "data/dtype.h"

namespace feedline {

// A list of integers, floats or strings. A scalar is a list of one, and a bool is 0 or 1. Copies
// share the list, which may hold the names of a million files.
class Value {
 public:
  using Ints = std::vector<int64_t>;
  using Floats = std::vector<double>;
  using Strings = std::vector<std::string>;
  using Items = std::variant<Ints, Floats, Strings>;

  // NOLINTBEGIN(*-explicit-constructor): schemas write their defaults as plain literals.
  Value(bool value) : Value(Ints{value ? 1 : 0}) {}
  Value(int value) : Value(Ints{value}) {}
  Value(int64_t value) : Value(Ints{value}) {}
  Value(double value) : Value(Floats{value}) {}
  Value(const char* value) : Value(Strings{value}) {}
  Value(Ints values);
  Value(Floats values);
  Value(Strings values);
  // NOLINTEND(*-explicit-constructor)

  const Items& items() const { return *items_; }
  size_t size() const;
  bool operator==(const Value& other) const { return items() == other.items(); }

 private:
  std::shared_ptr<const Items> items_;
};

// The typed getters are for arguments that a schema has checked and that are present.
class Args {
 public:
  using Map = std::map<std::string, Value, std::less<>>;

  void set(const std::string& name, Value value) { map_.insert_or_assign(name, std::move(value)); }
  void erase(const std::string& name) { map_.erase(name); }
  bool has(std::string_view name) const { return map_.contains(name); }
  const Value* find(std::string_view name) const;
  Map::const_iterator begin() const { return map_.begin(); }
  Map::const_iterator end() const { return map_.end(); }

  const Value::Ints& integers(std::string_view name) const;
  const Value::Floats& floats(std::string_view name) const;
  const Value::Strings& strings(std::string_view name) const;
  int64_t integer(std::string_view name) const { return integers(name).at(0); }
  bool flag(std::string_view name) const { return integer(name) != 0; }
  const std::string& string(std::string_view name) const { return strings(name).at(0); }
  DType dtype(std::string_view name) const;

  // The argument `dtype`, or `otherwise` if it is absent.
  DType dtype_or(DType otherwise) const { return has("dtype") ? dtype("dtype") : otherwise; }

  // The argument `seed`, unless it is absent or -1.
  std::optional<int64_t> own_seed() const;

 private:
  const Value& at(std::string_view name) const;

  Map map_;
};

}  // namespace feedline

#include "table/handed_table.h"

#include <cstring>
#include <deque>
#include <random>

#include "base/error.h"
#include "base/process.h"
#include "data/element.h"
#include "device/callbacks.h"
#include "op/arg_spec.h"

namespace feedline {
namespace {

struct Registry {
  std::mutex mutex;
  std::map<std::string, std::weak_ptr<const HandedTable>> tables;
};

struct Streamed {
  Owned<ArrowSchema> schema;
  std::deque<Owned<ArrowArray>> arrays;
};

// Releasing the arrays may run the program's code, which our own threads must not.
struct Borrowed {
  explicit Borrowed(const std::shared_ptr<std::optional<Streamed>>& parts)
      : loan([parts] { parts->reset(); }) {}

  Loan loan;
  std::deque<ArrowBatch> batches;
};

// Arrays in Arrow's layout, over memory of their own.
class MadeArrays {
 public:
  struct Node {
    std::string format;
    std::string name;
    std::vector<std::byte> data;
    std::vector<int64_t> offsets;
    std::vector<const void*> buffers = {nullptr};
    std::vector<ArrowSchema*> child_schemas;
    std::vector<ArrowArray*> child_arrays;
    ArrowSchema schema = {};
    ArrowArray array = {};
  };

  Node& texts(const Value::Strings& values) {
    Node& node = nodes_.emplace_back("U");
    node.offsets = {0};
    for (const std::string& text : values) {
      const auto bytes = std::as_bytes(std::span(text));
      node.data.insert(node.data.end(), bytes.begin(), bytes.end());
      node.offsets.push_back(std::ssize(node.data));
    }
    node.buffers = {nullptr, node.offsets.data(), node.data.data()};
    return finished(node, std::ssize(values));
  }

  template <class Number>
  Node& numbers(const std::vector<Number>& values, DType dtype) {
    constexpr std::string_view kFormats = " bCSILcsileffg";  // By DType.
    if (dtype == DType::kBfloat16) dtype = DType::kFloat32;  // Arrow has no such type.
    Node& node = nodes_.emplace_back(std::string(1, kFormats[static_cast<int>(dtype)]));
    const size_t width = size_of(dtype);
    node.data.resize(values.size() * width);
    for (size_t i = 0; i < values.size(); ++i) {
      const uint64_t bits = bits_as(dtype, values[i]);
      if (dtype == DType::kBool) {
        node.data[i / 8] |= static_cast<std::byte>(bits << (i % 8));
      } else {
        std::memcpy(&node.data[i * width], &bits, width);
      }
    }
    node.buffers = {nullptr, node.data.data()};
    return finished(node, std::ssize(values));
  }

  Node& around(std::span<Node* const> children, std::string format, int64_t length) {
    Node& node = nodes_.emplace_back(std::move(format));
    for (Node* child : children) {
      child->schema.name = child->name.c_str();
      node.child_schemas.push_back(&child->schema);
      node.child_arrays.push_back(&child->array);
    }
    return finished(node, length);
  }

  ArrowBatch batch;

 private:
  static Node& finished(Node& node, int64_t length) {
    node.schema = {.format = node.format.c_str(),
                   .n_children = std::ssize(node.child_schemas),
                   .children = node.child_schemas.data()};
    node.array = {.length = length,
                  .n_buffers = std::ssize(node.buffers),
                  .n_children = std::ssize(node.child_arrays),
                  .buffers = node.buffers.data(),
                  .children = node.child_arrays.data()};
    return node;
  }

  std::deque<Node> nodes_;
};

MadeArrays::Node& column_from(const Value& value, const ArrayForm* form, MadeArrays& made) {
  if (const auto* texts = std::get_if<Value::Strings>(&value.items())) return made.texts(*texts);
  const auto* integers = std::get_if<Value::Ints>(&value.items());
  MadeArrays::Node* node =
      integers != nullptr ? &made.numbers(*integers, form != nullptr ? form->dtype : DType::kInt64)
                          : &made.numbers(std::get<Value::Floats>(value.items()),
                                          form != nullptr ? form->dtype : DType::kFloat64);
  for (int axis = form != nullptr ? form->shape.rank() - 1 : 0; axis > 0; --axis) {
    node = &made.around({&node, 1}, cat("+w:", form->shape[axis]), form->shape.volume(0, axis));
  }
  return *node;
}

std::string new_key() {
  std::random_device random;
  return cat("handed-over:", std::hex, random(), random(), random());
}

}  // namespace

std::shared_ptr<const TableFile> table_from_stream(ArrowArrayStream& stream) {
  require(stream.release != nullptr, "the stream has been released");
  const auto check = [&](int code) {
    if (code == 0) return;
    const char* const cause = stream.get_last_error(&stream);
    fail(Status::kUserCode,
         "the stream failed: ", cause != nullptr ? cause : std::generic_category().message(code));
  };
  const auto shared = std::make_shared<std::optional<Streamed>>(std::in_place);
  const auto borrowed = std::make_shared<Borrowed>(shared);
  auto& [schema, arrays] = **shared;
  check(stream.get_schema(&stream, &schema));
  if (std::string_view(schema.format) != "+s") {
    fail(Status::kWrongType, "the stream holds one column, expected a table's record batches");
  }
  const auto table = std::make_shared<TableFile>();
  for (const ArrowSchema* column : std::span(schema.children, schema.n_children)) {
    table->column_names.emplace_back(column->name != nullptr ? column->name : "");
  }
  while (true) {
    ArrowArray& array = arrays.emplace_back();
    check(stream.get_next(&stream, &array));
    if (array.release == nullptr) break;
    const ArrowBatch& batch = borrowed->batches.emplace_back(&schema, &array);
    table->pieces.push_back({.rows = array.length, .batch = {borrowed, &batch}});
  }
  borrowed->loan.accept();
  return table;
}

std::shared_ptr<const TableFile> table_from_lists(const Args& columns, const ArrayForms& forms) {
  const auto made = std::make_shared<MadeArrays>();
  const auto table = std::make_shared<TableFile>();
  std::vector<MadeArrays::Node*> nodes;
  for (const auto& [name, value] : columns) {
    const auto form = forms.find(name);
    MadeArrays::Node& node =
        column_from(value, form == forms.end() ? nullptr : &form->second, *made);
    node.name = name;
    nodes.push_back(&node);
    table->column_names.push_back(name);
    require(node.array.length == nodes[0]->array.length, "column '", name, "' has ",
            node.array.length, " rows, but column '", nodes[0]->name, "' has ",
            nodes[0]->array.length);
  }
  require(!nodes.empty(), "the table has no columns");
  const MadeArrays::Node& all = made->around(nodes, "+s", nodes[0]->array.length);
  made->batch = {&all.schema, &all.array};
  table->pieces.push_back({.rows = all.array.length, .batch = {made, &made->batch}});
  return table;
}

std::shared_ptr<const HandedTable> hand_over(std::shared_ptr<const TableFile> content,
                                             const Args& options) {
  int64_t size = 0;
  for (const TablePiece& piece : content->pieces) size += piece.rows;
  const ArgSpec rows = {.name = "rows",
                        .type = ArgType::kInt,
                        .min_count = 0,
                        .max_count = kAnyCount,
                        .min = 0,
                        .max = static_cast<double>(size - 1)};
  const Args given = checked({&rows, 1}, options);
  const auto table = std::make_shared<HandedTable>(std::move(content), std::nullopt, new_key());
  if (given.has("rows")) table->rows = *given.find("rows");

  auto& registry = per_process<Registry>();
  const std::scoped_lock lock(registry.mutex);
  std::erase_if(registry.tables, [](const auto& entry) { return entry.second.expired(); });
  registry.tables.emplace(table->key, table);
  return table;
}

std::shared_ptr<const HandedTable> find_handed_table(const Args& args) {
  const Value* const value = args.find("table");
  const auto* keys = value != nullptr ? std::get_if<Value::Strings>(&value->items()) : nullptr;
  if (keys == nullptr || keys->size() != 1) return nullptr;
  auto& registry = per_process<Registry>();
  const std::scoped_lock lock(registry.mutex);
  const auto found = registry.tables.find(keys->front());
  return found == registry.tables.end() ? nullptr : found->second.lock();
}

}  // namespace feedline

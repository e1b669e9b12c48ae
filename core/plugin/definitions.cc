#include "plugin/definitions.h"

#include <algorithm>
#include <cstring>

#include "plugin/code.h"
#include "plugin/env.h"
#include "plugin/lane_states.h"
#include "plugin/schema_json.h"
#include "plugin/source.h"

namespace feedline::plugin {
namespace {

// The sizes in the first version of the plug-in ABI. No plug-in's is smaller.
constexpr int64_t kFirstOperatorDefSize = 72;
constexpr int64_t kFirstReaderDefSize = 80;

// A copy in today's layout, with zeros for the members that an older plug-in does not know. A newer
// one has been refused for its version.
template <int64_t kFirstSize, class Def>
Def read_def(const Def* given, const char* type) {
  constexpr auto kSize = static_cast<int64_t>(sizeof(Def));
  static_assert(kFirstSize <= kSize);
  require(given != nullptr, "an ", type, " is null");
  require(given->struct_size >= kFirstSize && given->struct_size <= kSize, "an ", type,
          " has a struct_size of ", given->struct_size, ", expected ", kSize);
  Def def = {};
  std::memcpy(&def, given, given->struct_size);
  require(def.schema != nullptr, "an ", type, " has no schema");
  return def;
}

// Gives the schema what operators and readers have alike.
std::shared_ptr<const Code> add_common_code(Schema& schema, const fdl_operator_def& def) {
  require(def.destroy_state == nullptr || def.create_state != nullptr, "'", schema.name,
          "' has destroy_state but no create_state");
  auto code = std::make_shared<const Code>(schema, def);
  if (def.check != nullptr) schema.check([code](const GivenArgs& given) { code->check(given); });
  if (def.create_state != nullptr) {
    schema.make_node_state = [] { return std::make_shared<LaneStates>(); };
  }
  return code;
}

// `fn.audio` cannot be both a function and the group of `fn.audio.resample`.
void check_not_group_of(const std::string& group, const std::string& member) {
  require(!member.starts_with(group + "."), "'", group,
          "' cannot be both an operator and the group of '", member, "'");
}

}  // namespace

void Definitions::add_operator(const fdl_operator_def* given) {
  const auto def = read_def<kFirstOperatorDefSize>(given, "fdl_operator_def");
  Schema schema = schema_from_json(def.schema, /*is_reader=*/false);
  require(def.cpu != nullptr || def.gpu != nullptr, "'", schema.name,
          "' has neither CPU code nor GPU code");
  const std::shared_ptr<const Code> code = add_common_code(schema, def);
  const Kernel kernel = [code](RunContext& context) { code->run(context); };
  if (def.cpu != nullptr) schema.cpu(kernel);
  if (def.gpu != nullptr) schema.gpu_kernel = kernel;
  if (def.load_kernels != nullptr)
    schema.load_kernels = [code](int gpu) { code->load_kernels(gpu); };
  schemas_.push_back(std::move(schema));
}

void Definitions::add_reader(const fdl_reader_def* given) {
  const auto def = read_def<kFirstReaderDefSize>(given, "fdl_reader_def");
  Schema schema = schema_from_json(def.schema, /*is_reader=*/true);
  require(def.open != nullptr && def.read != nullptr, "'", schema.name,
          "' needs both 'open' and 'read'");
  const auto code = add_common_code(schema, {.user_data = def.user_data,
                                             .cpu = def.read,
                                             .check = def.check,
                                             .create_state = def.create_state,
                                             .destroy_state = def.destroy_state});
  schema.make_source = [code, def](const Args& args) { return open_source(code, def, args); };
  schemas_.push_back(std::move(schema));
}

std::vector<Schema> Definitions::take() {
  require(!schemas_.empty(), "it adds no operator and no reader");
  std::ranges::sort(schemas_, {}, &Schema::name);
  std::vector<const Schema*> others = all_schemas();
  for (const Schema& schema : schemas_) {
    for (const Schema* other : others) {
      check_not_group_of(schema.name, other->name);
      check_not_group_of(other->name, schema.name);
    }
    others.push_back(&schema);
  }
  return std::move(schemas_);
}

}  // namespace feedline::plugin

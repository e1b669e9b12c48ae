// Plug-ins' schemas and timm's config strings: an accepted schema has the parts that its text
// names, and its description is accepted as the same schema.
#include <nlohmann/json.hpp>

#include "graph/schemas_json.h"
#include "ops/photo/config.h"
#include "plugin/schema_json.h"
#include "target.h"

namespace feedline {
namespace {

using Document = nlohmann::json;

Document description_of(const Schema& schema) {
  return Document::parse(schemas_to_json({&schema, 1}))["operators"][0];
}

std::vector<std::string> names_in(Document parts) {
  std::vector<std::string> names;
  for (Document& part : parts) names.push_back(part["name"]);
  return names;
}

void check_schema(std::string_view text, bool is_reader) {
  std::optional<Schema> schema;
  const auto parse = [&] { schema = plugin::schema_from_json(text, is_reader); };
  if (!accepts({Status::kInvalidArgument, Status::kWrongType}, parse)) return;
  const Document whole = description_of(*schema);

  // A plug-in may not declare the arguments that Feedline adds.
  Document given = Document::parse(text, nullptr, true, /*ignore_comments=*/true);
  const std::vector<std::string> declared = names_in(given["args"]);
  Document own = whole;
  own.erase("reader");
  std::erase_if(own["args"].get_ref<Document::array_t&>(), [&](const Document& argument) {
    return std::ranges::count(declared, argument["name"].get<std::string>()) == 0;
  });
  for (const char* key : {"inputs", "outputs", "args"}) {
    expect(names_in(own[key]) == names_in(given[key]), "a schema has the parts of its text");
  }
  expect(description_of(plugin::schema_from_json(own.dump(), is_reader)) == whole,
         "a schema survives a round trip");
}

}  // namespace

void check(std::string_view input) {
  for (const bool is_reader : {false, true}) check_schema(input, is_reader);
  if (input.starts_with('{')) return;
  for (const char* op : {"rand_augment", "auto_augment", "augmix"}) {
    std::vector<std::string> warnings;
    accepts({Status::kInvalidArgument},
            [&] { photo::args_from_config(op, std::string(input), warnings); });
  }
}

}  // namespace feedline

#include "exec/checkpoint.h"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>

#include "base/error.h"
#include "graph/document.h"
#include "op/storage_args.h"

namespace feedline {
namespace {

// Version 2 adds the order's mark, and is written wherever there is an order.
constexpr Format kFormat = {"feedline.checkpoint", 2};

// Stored checkpoints depend on this list, so nothing on it may go, and only new arguments may join.
constexpr std::string_view kLocalArguments[] = {"allow_truncated", "blocking",
                                                "device",          "host_fallback",
                                                "no_copy",         "num_shards",
                                                "pad_last_batch",  "seed",
                                                "shard_id",        "shuffle_after_epoch_seed",
                                                "shuffle_seed",    "convention",
                                                "hw_decoder_load", "stick_to_shard"};

void add_value(const Value& value, Fingerprint& hash) {
  std::visit(
      [&]<class Item>(const std::vector<Item>& items) {
        for (const Item& item : items) {
          if constexpr (std::is_same_v<Item, double>) {
            hash.add(std::bit_cast<int64_t>(item));
          } else {
            hash.add(item);
          }
        }
        hash.add(std::ssize(items));
      },
      value.items());
}

// As text, because many JSON readers round integers past 2^53.
template <class Integer>
std::string to_text(Integer number, int base) {
  std::array<char, 24> text = {};
  return {text.data(), std::to_chars(text.data(), text.data() + text.size(), number, base).ptr};
}

template <class Integer>
Integer from_text(const Members& members, const char* key, int base) {
  const std::string text = members.string(key);
  Integer number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number, base);
  require(error == std::errc() && end == text.data() + text.size(), "'", key, "' is \"", text,
          "\", expected a 64-bit number in base ", base);
  return number;
}

OrderMark read_mark(const Json& json, const Members& top) {
  OrderMark mark = {.layout = top.string("order")};
  if (json.contains("rank") || json.contains("num_ranks")) {
    mark.owner = {top.count("rank"), top.count("num_ranks")};
    require(!mark.layout.empty(), "'rank' needs 'order'");
    require(mark.owner->id < mark.owner->count, "'rank' must be less than 'num_ranks'");
  }
  return mark;
}

std::vector<Bookmark> read_bookmarks(const Members& top) {
  std::vector<Bookmark> bookmarks;
  for (const Json& json : top.array("bookmarks")) {
    const Members one(json, {"reader", "shard", "sample", "byte", "check"});
    bookmarks.push_back({one.count("reader"), one.count("shard"), one.count("sample"),
                         one.count("byte"), from_text<uint64_t>(one, "check", 16)});
  }
  return bookmarks;
}

OwnedJson bookmark_to_json(const Bookmark& bookmark) {
  return OwnedJson::object({{"reader", bookmark.reader},
                            {"shard", bookmark.block},
                            {"sample", bookmark.sample},
                            {"byte", bookmark.offset},
                            {"check", to_text(bookmark.check, 16)}});
}

Checkpoint read_checkpoint(const Json& json) {
  std::vector<std::string> known = {"format", "version",      "epoch", "step",     "offset",
                                    "seed",   "shuffle_seed", "graph", "data_set", "data_set_size"};
  // `sampler` is a binding's, to make the same indices again.
  if (json["version"] == 2) {
    known.insert(known.end(), {"order", "rank", "num_ranks", "sampler", "bookmarks"});
  }
  const Members top(json, known);
  return {{top.count("epoch"), top.count("step"), top.count("offset")},
          {from_text<int64_t>(top, "seed", 10), from_text<int64_t>(top, "shuffle_seed", 10)},
          {from_text<uint64_t>(top, "graph", 16), from_text<uint64_t>(top, "data_set", 16),
           top.count("data_set_size")},
          read_mark(json, top),
          read_bookmarks(top)};
}

std::string in_words(const OrderMark& mark) {
  if (mark.layout.empty()) return "a reader's own order";
  if (!mark.owner) return cat("'", mark.layout, "'");
  return cat("'", mark.layout, "' on rank ", mark.owner->id, " of ", mark.owner->count);
}

}  // namespace

void add_to_fingerprint(const Node& node, Fingerprint& hash) {
  hash.add(node.schema->name);
  hash.add(std::ssize(node.inputs));
  for (const auto& [name, port] : node.per_sample) hash.add(name);
  if (node.is_conditional()) {
    for_each_port(node, [&](Port port) {
      hash.add(int64_t{port.node});
      hash.add(int64_t{port.output});
    });
  }
  // A default counts as not given, so that arguments of later releases change nothing.
  const Args defaults = with_defaults(node.schema->arguments, {});
  const bool reads_files = node.schema->make_source || node.schema->name == "io.file.read";
  for (const auto& [name, value] : node.args) {
    const Value* by_default = defaults.find(name);
    if ((by_default != nullptr && *by_default == value) ||
        find_spec(node.schema->arguments, name).is_path || (reads_files && is_storage_arg(name)) ||
        (name == "table" && node.schema->name == "readers.table") ||
        std::ranges::count(kLocalArguments, name) != 0) {
      continue;
    }
    hash.add(name);
    add_value(value, hash);
  }
}

OrderMark mark_of(const Order* order) {
  return order != nullptr ? OrderMark{order->layout(), order->owner()} : OrderMark();
}

void check_order(const OrderMark& stored, const OrderMark& own) {
  // One rank's checkpoint serves the others. Only that rank can tell whether its indices are the
  // same, and it ends the job if they are not.
  const bool of_other_rank = stored.owner && own.owner && stored.owner->id != own.owner->id &&
                             stored.owner->count == own.owner->count;
  require(of_other_rank || (stored.layout == own.layout && stored.owner == own.owner),
          "the checkpoint is from the middle of an epoch in another order: it had ",
          in_words(stored), ", and this pipeline has ", in_words(own),
          "; only a checkpoint from between two epochs suits any order");
}

std::string checkpoint_to_json(const Checkpoint& checkpoint) {
  const auto& [position, seeds, identity, order, bookmarks] = checkpoint;
  auto json = OwnedJson::object({{"format", kFormat.name},
                                 {"version", order.layout.empty() ? 1 : 2},
                                 {"epoch", position.epoch},
                                 {"step", position.step},
                                 {"offset", position.offset},
                                 {"seed", to_text(seeds.draws, 10)},
                                 {"shuffle_seed", to_text(seeds.shuffle, 10)},
                                 {"graph", to_text(identity.graph, 16)},
                                 {"data_set", to_text(identity.data_set, 16)},
                                 {"data_set_size", identity.data_set_size}});
  if (!order.layout.empty()) json.set("order", order.layout);
  if (order.owner) {
    json.set("rank", order.owner->id);
    json.set("num_ranks", order.owner->count);
  }
  if (!order.layout.empty() && !bookmarks.empty()) {
    json.set("bookmarks", OwnedJson::array(bookmarks, bookmark_to_json));
  }
  return json->dump(2);
}

Checkpoint checkpoint_from_json(std::string_view text) {
  try {
    Checkpoint checkpoint = read_checkpoint(*parse_document(text, kFormat));
    const int64_t size = checkpoint.identity.data_set_size;
    const bool may_repeat = !checkpoint.order.layout.empty();
    require(size == 0 || may_repeat || checkpoint.position.offset <= size, "'offset' is ",
            checkpoint.position.offset, ", past the data set's ", size, " samples");
    return checkpoint;
  } catch (const Error& error) {
    throw error.within("checkpoint");
  }
}

}  // namespace feedline

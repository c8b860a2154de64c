#include "sim/settings/node.h"

#include "sim/io/file_ledger.h"
#include "sim/io/format.h"
#include "sim/io/strings.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>

namespace rackcast {

std::string Position::describe(std::string_view message) const {
  if (!source || source->name.empty()) {
    return std::string{message};
  }
  return line == 0     ? fmt::format("{}: {}", source->name, message)
         : column == 0 ? fmt::format("{}:{}: {}", source->name, line, message)
                       : fmt::format("{}:{}:{}: {}", source->name, line, column, message);
}

void Position::fail(std::string_view message) const {
  throw InputError(describe(message));
}

struct Node::Data {
  Kind kind;
  Position position;
  std::string text;
  std::vector<Node> items;
  std::vector<Entry> entries;
  bool is_string = false;
};

Node Node::empty(Position position) {
  Node node;
  node.data_ = std::make_shared<Data>(Data{Kind::empty, std::move(position)});
  return node;
}

Node Node::scalar(std::string text, Position position) {
  Node node;
  node.data_ = std::make_shared<Data>(Data{Kind::scalar, std::move(position), std::move(text)});
  return node;
}

Node Node::string(std::string text, Position position) {
  Node node;
  node.data_ = std::make_shared<Data>(Data{Kind::scalar, std::move(position), std::move(text), {}, {}, true});
  return node;
}

bool Node::is_string() const {
  return data_ && data_->is_string;
}

Node Node::list(std::vector<Node> items, Position position) {
  Node node;
  node.data_ = std::make_shared<Data>(Data{Kind::list, std::move(position), {}, std::move(items)});
  return node;
}

Node Node::mapping(std::vector<Entry> entries, Position position) {
  Node node;
  node.data_ = std::make_shared<Data>(Data{Kind::mapping, std::move(position), {}, {}, std::move(entries)});
  return node;
}

Node::Kind Node::kind() const {
  return data_ ? data_->kind : Kind::empty;
}

const Position& Node::position() const {
  static const Position nowhere;
  return data_ ? data_->position : nowhere;
}

void Node::expected(std::string_view what) const {
  constexpr std::array found{"nothing", "", "a list", "a mapping"};
  fail(fmt::format("expected {} here, but found {}", what,
                   is_scalar() ? fmt::format("'{}'", printable(data_->text.substr(0, 80)))
                               : found[static_cast<std::size_t>(kind())]));
}

const std::string& Node::text() const {
  if (!is_scalar()) {
    expected("a single value");
  }
  return data_->text;
}

std::span<const Node> Node::items() const {
  if (!is_list() && !is_empty()) {
    expected("a list (lines that begin with '- ', or [a, b])");
  }
  return data_ ? data_->items : std::span<const Node>{};
}

std::span<const Node::Entry> Node::entries() const {
  if (!is_mapping() && !is_empty()) {
    expected("a mapping ('key: value', with a space after the colon)");
  }
  return data_ ? data_->entries : std::span<const Entry>{};
}

std::filesystem::path Node::path() const {
  const Position& at = position();
  const std::filesystem::path written = text();
  const std::filesystem::path beside = at.source ? at.source->directory / written : written;
  // A path typed on the command line may also start from the working directory.
  std::error_code absent;
  return at.line == 0 && !std::filesystem::exists(beside, absent) ? written : beside;
}

InputPath Node::file() const {
  // A file that appears beside the source later is read in place of one in the working directory.
  if (ledger()) {
    ledger()->add_input(position().source->directory / text());
  }
  return {path(), ledger()};
}

Node Node::with_ledger(const std::shared_ptr<FileLedger>& ledger) const {
  std::map<const Source*, std::shared_ptr<const Source>> sources;
  const auto copy_of = [&](const Node& node, const auto& again) -> Node {
    if (!node.data_) {
      return node;
    }
    const auto data = std::make_shared<Data>(*node.data_);
    const Source* old = data->position.source.get();
    std::shared_ptr<const Source>& source = sources[old];
    if (!source) {
      source = std::make_shared<Source>(old != nullptr ? Source{old->name, old->directory, ledger}
                                                       : Source{.ledger = ledger});
    }
    data->position.source = source;
    for (Node& item : data->items) {
      item = again(item, again);
    }
    for (Entry& entry : data->entries) {
      entry.value = again(entry.value, again);
    }
    Node copy;
    copy.data_ = data;
    return copy;
  };
  return copy_of(*this, copy_of);
}

const Node* Node::child(std::string_view key) const {
  if (is_list()) {
    const std::optional<std::size_t> index = to_index(key);
    return index && *index < data_->items.size() ? &data_->items[*index] : nullptr;
  }
  if (is_mapping()) {
    for (const Entry& entry : data_->entries) {
      if (same_name(entry.key, key)) {
        return &entry.value;
      }
    }
  }
  return nullptr;
}

const Node* Node::find(std::string_view path) const {
  if (const Node* whole = child(path)) { // Keys may hold dots: "llama3.1-8b".
    return whole;
  }
  const std::size_t dot = path.find('.');
  const Node* first = dot == std::string_view::npos ? nullptr : child(path.substr(0, dot));
  return first == nullptr ? nullptr : first->find(path.substr(dot + 1));
}

const Node& Node::nearest(std::string_view path) const {
  const Node* node = this;
  for (const std::string_view key : split(path, '.')) {
    const Node* inner = node->child(key);
    if (inner == nullptr) {
      break;
    }
    node = inner;
  }
  return *node;
}

Node Node::without(std::string_view key) const {
  std::vector<Entry> rest{entries().begin(), entries().end()};
  std::erase_if(rest, [key](const Entry& entry) { return same_name(entry.key, key); });
  return mapping(std::move(rest), position());
}

Node Node::with(std::string_view path, const Node& value) const {
  const std::string_view key = path.substr(0, path.find('.'));
  if (key.empty()) {
    value.fail("the path has an empty part; write it like jobs.0.train.parallel.tp");
  }
  const auto changed = [&](const Node& old) {
    return key.size() == path.size() ? value : old.with(path.substr(key.size() + 1), value);
  };
  if (is_list() || (is_empty() && key == "0")) {
    std::vector<Node> copy{items().begin(), items().end()};
    const std::optional<std::size_t> index = to_index(key);
    if (!index || *index > copy.size()) {
      value.fail(
          fmt::format("'{}' is not a position in a list of {}; count from 0", printable(key), copy.size()));
    }
    copy.resize(std::max(copy.size(), *index + 1));
    copy[*index] = changed(copy[*index]);
    return list(std::move(copy), data_ ? position() : value.position());
  }
  std::vector<Entry> copy = is_scalar() ? std::vector<Entry>{{"base", *this, position()}}
                                        : std::vector<Entry>{entries().begin(), entries().end()};
  auto entry = std::ranges::find_if(copy, [key](const Entry& old) { return same_name(old.key, key); });
  if (entry == copy.end()) {
    entry = copy.insert(entry, {std::string{key}, {}, value.position()});
  }
  entry->value = changed(entry->value);
  return mapping(std::move(copy), data_ ? position() : value.position());
}

} // namespace rackcast

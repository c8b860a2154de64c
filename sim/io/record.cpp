#include "sim/io/record.h"

#include "rackcast/errors.h"
#include "sim/io/strings.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <cmath>

namespace rackcast {
namespace {

using Json = nlohmann::ordered_json;

Json& element(Json& parent, std::size_t index) {
  return parent.is_array()
             ? parent[index]
             : (parent.get_ref<Json::object_t&>().begin() + static_cast<std::ptrdiff_t>(index))->second;
}

std::optional<std::size_t> position_in(const Json& parent, std::string_view key) {
  if (parent.is_array()) {
    const std::optional<std::size_t> index = to_index(key);
    return index && *index < parent.size() ? index : std::nullopt;
  }
  const auto found = parent.find(key);
  return found == parent.end() ? std::nullopt
                               : std::optional<std::size_t>{std::distance(parent.begin(), found)};
}

/// For one more member. An object that grew by itself would copy all that it holds, since its keys are const.
Json& with_room(Json& object) {
  auto* members = object.get_ptr<Json::object_t*>();
  if (members != nullptr && members->size() == members->capacity()) {
    Json::object_t wider;
    wider.reserve(2 * members->size() + 1);
    for (auto& [key, member] : *members) {
      wider.emplace_back(key, std::move(member));
    }
    members->swap(wider);
  }
  return object;
}

/// The destructor of a tree that is not empty needs memory, and would end a process that has none left.
void empty_out(Json& tree) {
  if (tree.is_structured()) {
    for (Json& inner : tree) {
      empty_out(inner);
    }
    tree.clear();
  }
}

void delete_tree(Json* tree) {
  empty_out(*tree);
  delete tree;
}

[[noreturn]] void not_in_result(std::string_view what, std::string_view path) {
  throw InputError(fmt::format("the result has no {} at '{}'", what, path));
}

} // namespace

Record::Record() : root_(new Json(Json::object()), delete_tree) {}

Json& Record::value() const {
  Json* place = root_.get();
  for (const std::size_t index : route_) {
    place = &element(*place, index);
  }
  return *place;
}

Record Record::step(std::size_t index) const {
  Record inner = *this;
  inner.route_.push_back(index);
  return inner;
}

Record Record::member(std::string_view key) const {
  return step(*position_in(value(), key));
}

void Record::set(std::string_view key, double number) const {
  if (!std::isfinite(number)) {
    throw std::logic_error(fmt::format("the result's {} is not finite", key));
  }
  with_room(value())[std::string{key}] = number;
}

void Record::set(std::string_view key, std::string_view words) const {
  with_room(value())[std::string{key}] = words;
}

void Record::set_flag(std::string_view key, bool flag) const {
  with_room(value())[std::string{key}] = flag;
}

void Record::set_whole(std::string_view key, std::int64_t whole) const {
  with_room(value())[std::string{key}] = whole;
}

Record Record::child(std::string_view key) const {
  with_room(value()).emplace(std::string{key}, Json::object());
  return member(key);
}

Record Record::list(std::string_view key) const {
  with_room(value()).emplace(std::string{key}, Json::array());
  return member(key);
}

Record Record::append() const {
  Json& elements = value();
  elements.push_back(Json::object());
  return step(elements.size() - 1);
}

void Record::append(std::string_view words) const {
  value().push_back(words);
}

void Record::append(std::int64_t whole) const {
  value().push_back(whole);
}

bool Record::has(std::string_view path) const {
  Json* place = &value();
  for (const std::string_view key : split(path, '.')) {
    const auto index = position_in(*place, key);
    if (!index) {
      return false;
    }
    place = &element(*place, *index);
  }
  return true;
}

Record Record::at(std::string_view path) const {
  Record place = *this;
  for (const std::string_view key : split(path, '.')) {
    const auto index = position_in(place.value(), key);
    if (!index) {
      not_in_result("entry", path);
    }
    place.route_.push_back(*index);
  }
  return place;
}

double Record::number(std::string_view path) const {
  const Json& found = at(path).value();
  if (found.is_boolean()) {
    return found.get<bool>() ? 1 : 0;
  }
  if (!found.is_number()) {
    not_in_result("number", path);
  }
  return found.get<double>();
}

std::string Record::text(std::string_view path) const {
  const Json& found = at(path).value();
  if (!found.is_string()) {
    not_in_result("text", path);
  }
  return found.get<std::string>();
}

std::size_t Record::size(std::string_view path) const {
  const Json& found = at(path).value();
  if (!found.is_array()) {
    not_in_result("list", path);
  }
  return found.size();
}

std::vector<Record> Record::items(std::string_view path) const {
  std::vector<Record> elements;
  if (has(path)) {
    const Record parent = at(path);
    for (std::size_t i = 0, count = size(path); i < count; ++i) {
      elements.push_back(parent.step(i));
    }
  }
  return elements;
}

std::vector<std::string> Record::keys() const {
  std::vector<std::string> names;
  for (const auto& entry : value().items()) {
    names.push_back(entry.key());
  }
  return names;
}

std::string Record::json() const {
  return value().dump(2, ' ', false, Json::error_handler_t::replace);
}

} // namespace rackcast

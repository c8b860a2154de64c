#pragma once

#include "sim/io/strings.h"

#include <algorithm>
#include <simdjson.h>

// What the readers of benchmarks' JSON share.
namespace rackcast::formats {

inline constexpr int largest_json_index = 1'000'000;

/// A value whose parts go by JSON pointers, such as `/config/ngpus`. What is absent reads as nothing.
struct JsonPart {
  simdjson::dom::element value;

  [[nodiscard]] bool has(std::string_view path) const {
    return value.at_pointer(path).error() == simdjson::SUCCESS;
  }
  /// Numbers and truth values too, as they are written.
  [[nodiscard]] std::string text(std::string_view path) const {
    const auto found = value.at_pointer(path);
    return found.is_string()                      ? std::string{found.get_string().value_unsafe()}
           : found.is_bool() || found.is_number() ? simdjson::minify(found.value_unsafe())
                                                  : "";
  }
  [[nodiscard]] std::optional<double> number(std::string_view path) const {
    const auto found = value.at_pointer(path);
    return found.is_number() ? found.get_double().value_unsafe() : to_real(trim(text(path)));
  }
  [[nodiscard]] int index(std::string_view path, int otherwise = 0) const {
    const double found = number(path).value_or(otherwise);
    return found >= 0 && found <= largest_json_index ? static_cast<int>(found) : otherwise;
  }
  [[nodiscard]] std::vector<JsonPart> items(std::string_view path) const {
    std::vector<JsonPart> all;
    if (simdjson::dom::array list; value.at_pointer(path).get(list) == simdjson::SUCCESS) {
      for (const simdjson::dom::element item : list) {
        all.push_back({item});
      }
    }
    return all;
  }
};

/// Counts lines on the way through a text, which the parser does not.
struct LineCursor {
  std::string_view rest;
  int line = 1;

  void skip(std::size_t size) {
    line += static_cast<int>(std::ranges::count(rest.substr(0, size), '\n'));
    rest.remove_prefix(std::min(size, rest.size()));
  }
  /// The line of the next `key`.
  int pass(std::string_view key) {
    const std::size_t at = rest.find(key);
    skip(at == std::string_view::npos ? rest.size() : at + key.size());
    return line;
  }
  /// Passes prompts, comments and a list's punctuation. False if no object follows them.
  bool skip_to_object() {
    while (!rest.empty()) {
      const std::size_t start = rest.find_first_not_of(" \t\r\n[,");
      if (start != std::string_view::npos && rest[start] == '{') {
        skip(start);
        return true;
      }
      skip(start == std::string_view::npos ? start : rest.find('\n', start));
    }
    return false;
  }
};

} // namespace rackcast::formats

#include "models/formats/jobs/shell/expansion.h"

#include "sim/io/strings.h"

#include <algorithm>
#include <cctype>
#include <utility>

namespace rackcast::formats::shell {
namespace {

class Expander {
public:
  Expander(Values& values, bool splits) : values_(values), splits_(splits) {}

  void add_word(const Word& word) {
    values_.here.line = word.line;
    values_.charge(word.text.size());
    note_places(word);
    scan(word.text, false);
    end_field();
  }

  std::vector<std::string> fields;

private:
  void note_places(const Word& word) {
    const std::string_view text = word.text;
    Position place = values_.here;
    for (std::size_t at = 0; at < text.size(); ++at) {
      place.line += text[at] == '\n' ? 1 : 0;
      if (text.substr(at).starts_with("--")) {
        const std::string_view flag = text.substr(at, text.find_first_of(" \t\n=\"'\\", at) - at);
        if (!values_.rereading || !values_.places.contains(flag)) {
          values_.places.insert_or_assign(std::string{flag}, place);
        }
        at += flag.size() - 1;
      }
    }
  }

  void end_field() {
    if (field_) {
      fields.push_back(*std::exchange(field_, std::nullopt));
    }
  }

  void add(std::string_view text) { (field_ ? *field_ : field_.emplace()) += text; }

  void add_value(std::string_view value, bool quoted) {
    if (quoted || !splits_) {
      return add(value);
    }
    for (const char letter : value) {
      holds(" \t\n", {&letter, 1}) ? end_field() : add({&letter, 1});
    }
  }

  void scan(std::string_view text, bool quoted) {
    for (std::size_t at = 0; at < text.size();) {
      const char letter = text[at];
      const bool is_plain = quoted && letter == '\'';
      const std::size_t end = is_plain ? at : end_of_construct(text, at);
      if (end == std::string_view::npos) {
        return add(values_.unknown("a quote or bracket that is never closed"));
      }
      if (end > at) {
        construct(text.substr(at, end - at), quoted);
        at = end;
      } else if (const std::size_t length = letter == '$' ? parameter_length(text.substr(at + 1), 1) : 0) {
        parameter(text.substr(at + 1, length), quoted);
        at += length + 1;
      } else {
        add_value(text.substr(at++, 1), quoted);
      }
    }
  }

  static std::size_t parameter_length(std::string_view text, std::size_t most_digits) {
    if (begins_with_digit(text)) {
      return std::min({most_digits, text.find_first_not_of("0123456789"), text.size()});
    }
    return text.find_first_of("@*#?!$") == 0 ? 1 : name_length(text);
  }

  void construct(std::string_view text, bool quoted) {
    const auto inside = [text](std::size_t before, std::size_t after) {
      return text.substr(before, text.size() - before - after);
    };
    if (text.front() == '\\') {
      const bool is_kept = quoted && text.find_first_of("$`\"\\\n", 1) == std::string_view::npos;
      if (!text.ends_with('\n')) {
        add(text.substr(is_kept ? 0 : 1));
      }
    } else if (text.front() == '\'') {
      add(inside(1, 1));
    } else if (text.front() == '"') {
      // An empty array in quotes makes no argument at all.
      if (!holds(text, "@")) {
        add("");
      }
      scan(inside(1, 1), true);
    } else if (text.starts_with("${")) {
      parameter(inside(2, 1), quoted);
    } else if (text.starts_with("$((") && text.ends_with("))")) {
      add(evaluate_arithmetic(text_of(inside(3, 2)), values_));
    } else if (!text.starts_with("`#")) {
      add(values_.unknown("a command's output, and import runs no command"));
    }
  }

  std::string text_of(std::string_view written) {
    Expander inner{values_, false};
    inner.scan(written, false);
    return inner.field_.value_or("");
  }

  /// What stands within `${...}`.
  void parameter(std::string_view text, bool quoted) {
    const bool counts = text.size() > 1 && text.front() == '#';
    text.remove_prefix(counts ? 1 : 0);
    const std::string name{text.substr(0, parameter_length(text, text.size()))};
    text.remove_prefix(name.size());
    const std::size_t bracket = text.starts_with('[') ? text.find(']') : std::string_view::npos;
    const std::string_view index = bracket == std::string_view::npos ? "" : text.substr(1, bracket - 1);
    text.remove_prefix(bracket + 1);
    const bool apart = index == "@" || name == "@";
    const bool is_whole = apart || index == "*" || name == "*";
    const std::vector<std::string> value = is_whole ? whole(name) : std::vector{element(name, index)};
    const std::string all = joined(value);
    if (counts) {
      add(values_.doubt_in(all) != nullptr ? all : std::to_string(is_whole ? value.size() : all.size()));
    } else if (name.empty() || !operate(name, text, all, quoted)) {
      add_elements(value, apart, quoted);
    }
  }

  static std::string joined(const std::vector<std::string>& elements) {
    std::string text;
    for (const std::string& each : elements) {
      text += (&each == elements.data() ? "" : " ") + each;
    }
    return text;
  }

  void add_elements(const std::vector<std::string>& elements, bool apart, bool quoted) {
    for (const std::string& each : elements) {
      if (&each != elements.data()) {
        apart&& splits_ ? end_field() : add_value(" ", quoted);
      }
      add_value(each, quoted);
    }
  }

  std::vector<std::string> whole(const std::string& name) {
    std::optional<std::vector<std::string>> value = values_.find(name);
    return value ? *std::move(value) : std::vector{values_.scalar(name)};
  }

  std::string element(const std::string& name, std::string_view index) {
    if (index.empty()) {
      return values_.scalar(name);
    }
    const std::vector<std::string> elements = whole(name);
    const std::optional<std::size_t> place = to_index(evaluate_arithmetic(text_of(index), values_));
    return place && *place < elements.size() && values_.doubt_in(joined(elements)) == nullptr
               ? elements[*place]
               : values_.unknown("an element of an array that cannot be told");
  }

  /// Applies an operator such as `:-default`. Returns false if the value stands as it is.
  bool operate(const std::string& name, std::string_view operation, std::string value, bool quoted) {
    const bool is_unset = values_.is_unset(value);
    const bool is_known = values_.doubt_in(value) == nullptr;
    const bool colon = operation.starts_with(':');
    const bool is_absent = is_unset || (colon && value.empty());
    const std::string_view sign = operation.substr(colon ? 1 : 0, 1);
    if (operation.empty() || sign == "?") {
      return false;
    }
    if (is_known && (operation == ",," || operation == "^^")) {
      std::ranges::transform(value, value.begin(), [&](unsigned char letter) {
        return static_cast<char>(sign == "," ? std::tolower(letter) : std::toupper(letter));
      });
      add_value(value, quoted);
      return true;
    }
    if (sign.empty() || !holds("-=+", sign) || (sign == "+" && !is_known && !is_unset)) {
      add(values_.unknown("a ${...} operator that import does not work out"));
      return true;
    }
    if (is_unset) {
      values_.defaulted.insert(values_.doubt_in(value)->variable);
    }
    const std::string_view other = operation.substr(colon ? 2 : 1);
    if (sign == "=" && is_absent) {
      values_.assign(name, {text_of(other)});
      add_value(values_.scalar(name), quoted);
    } else if ((sign == "+") != is_absent) {
      scan(other, quoted);
    }
    return is_absent || sign == "+";
  }

  Values& values_;
  bool splits_;
  std::optional<std::string> field_;
};

} // namespace

std::vector<std::string> expand_words(std::span<const Word> words, Values& values) {
  Expander expander{values, true};
  for (const Word& word : words) {
    expander.add_word(word);
  }
  return std::move(expander.fields);
}

std::string expand_text(const Word& word, Values& values) {
  Expander expander{values, false};
  expander.add_word(word);
  return expander.fields.empty() ? "" : expander.fields.front();
}

} // namespace rackcast::formats::shell

#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

namespace rackcast::capture {

/// Text held in place, and cut to fit, so that a struct can travel between processes as its bytes.
template <std::size_t Capacity>
class FixedText {
public:
  FixedText& operator=(std::string_view text) {
    characters_ = {};
    text.copy(characters_.data(), Capacity);
    return *this;
  }
  [[nodiscard]] std::string str() const { return characters_.data(); }
  [[nodiscard]] bool empty() const { return characters_[0] == '\0'; }
  bool operator==(const FixedText& other) const {
    return std::string_view{characters_.data()} == other.characters_.data();
  }

private:
  std::array<char, Capacity + 1> characters_{};
};

/// The non-empty pieces of `text` between any of `separators`.
std::vector<std::string> split(std::string_view text, std::string_view separators);
std::string join(const std::vector<std::string>& pieces, std::string_view separator);
std::string lower_case(std::string text);
/// With control characters turned to spaces, for a terminal or a table.
std::string printable(std::string text);
/// With a decimal point in every locale.
std::string fixed(double value, int decimals);

} // namespace rackcast::capture

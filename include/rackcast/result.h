#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>

namespace rackcast {

/// What a run found, read by paths such as `jobs.0.step_time_s`. A path that is absent, or holds another
/// type, throws InputError.
class Result {
public:
  [[nodiscard]] bool has(std::string_view path) const;
  [[nodiscard]] double number(std::string_view path) const;
  [[nodiscard]] std::string text(std::string_view path) const;
  /// The length of a list.
  [[nodiscard]] std::size_t size(std::string_view path) const;
  [[nodiscard]] std::string json() const;

private:
  friend struct HandleAccess;
  struct State;
  explicit Result(std::shared_ptr<const State> state) : state_(std::move(state)) {}
  std::shared_ptr<const State> state_;
};

} // namespace rackcast

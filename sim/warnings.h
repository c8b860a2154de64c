#pragma once

#include <string>
#include <unordered_set>
#include <vector>

namespace rackcast {

/// What a user should know about a result. Each message is kept once.
class Warnings {
public:
  void add(std::string message) {
    if (known_.insert(message).second) {
      messages_.push_back(std::move(message));
    }
  }
  void add_all(const std::vector<std::string>& messages) {
    for (const std::string& message : messages) {
      add(message);
    }
  }
  [[nodiscard]] const std::vector<std::string>& messages() const { return messages_; }

private:
  std::vector<std::string> messages_;
  std::unordered_set<std::string> known_;
};

} // namespace rackcast

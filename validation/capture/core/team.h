#pragma once

#include <string>
#include <type_traits>
#include <vector>

namespace rackcast::capture {

/// The processes of a run. All of them make the same calls in the same order.
class Team {
public:
  virtual ~Team() = default;
  [[nodiscard]] virtual int process() const = 0;
  /// Every process's bytes, end to end in the order of the processes.
  virtual std::string all_gather(const std::string& bytes) = 0;
  /// Ends every process at once, without waiting for threads or GPUs.
  [[noreturn]] virtual void abort(int status) = 0;

  /// The process that prints and writes.
  [[nodiscard]] bool leads() const { return process() == 0; }

  template <class T>
  std::vector<T> gather(const std::vector<T>& own) {
    static_assert(std::is_trivially_copyable_v<T>);
    const auto* first = reinterpret_cast<const char*>(own.data());
    const auto bytes = all_gather({first, first + own.size() * sizeof(T)});
    std::vector<T> all(bytes.size() / sizeof(T));
    bytes.copy(reinterpret_cast<char*>(all.data()), bytes.size());
    return all;
  }
};

class LoneProcess : public Team {
public:
  [[nodiscard]] int process() const override { return 0; }
  std::string all_gather(const std::string& bytes) override { return bytes; }
  [[noreturn]] void abort(int status) override;
};

/// How many processes mpirun or srun started, from `NAME=value` entries; 1 without a launcher.
int launched_processes(const std::vector<std::string>& environment);

} // namespace rackcast::capture

#pragma once

#include "core/case_runner.h"
#include "core/plan.h"

#include <iosfwd>

namespace rackcast::capture {

/// Turns outcomes into tables and messages. Every process keeps the score, and only the leading one prints
/// and writes.
class Recorder {
public:
  struct Setup {
    std::string folder;
    /// By process, for the `env` column.
    std::map<int, NcclEnvironment> nccl;
    bool leads;
  };

  Recorder(Setup setup, const std::vector<Gpu>& gpus, std::ostream& out)
      : setup_{std::move(setup)}, gpus_{gpus}, out_{out} {}

  /// Writes the hardware table, and what the plan leaves out.
  void start(const Plan& plan);
  void record(Table table, const Group& group, const Case& test, const Outcome& outcome);
  /// Writes the rows recorded since the last table, if any, and all skips so far.
  void finish(Table table);
  [[nodiscard]] int exit_status() const { return exit_status_; }

private:
  /// The plan leaves out the tables that a GPU cannot fill, so a library that refuses all cases is broken.
  void fail_groups_without_rows(Table table);

  Setup setup_;
  const std::vector<Gpu>& gpus_;
  std::ostream& out_;
  std::vector<Row> rows_;
  std::vector<Row> skipped_;
  /// For each group of the current table, whether every case so far was unsupported.
  std::map<Group, bool> only_refusals_;
  int exit_status_ = 0;
};

} // namespace rackcast::capture

#include "models/workload/training/paired_passes.h"

#include "models/workload/graph/block_writer.h"
#include "models/workload/training/roles.h"

#include <algorithm>
#include <optional>
#include <set>
#include <span>

namespace rackcast::workload {
namespace {

bool is_expert_exchange(const Op& op) {
  return op.kind == Op::Kind::collective && op.target == role::expert && op.stream == main_stream;
}

/// One pass of a pair, which writes itself into their block a turn at a time.
class PairedPass {
public:
  PairedPass(const Script& script, BlockWriter& block, const Block& ops, const Block& deferrable)
      : script_(script), block_(block), ops_(ops) {
    for (const Op& op : deferrable) {
      if (op.kind == Op::Kind::kernel) {
        deferrable_.insert(op.index);
      }
    }
    for (const Op& op : ops) {
      largest_ = is_expert_exchange(op) ? std::max(largest_, script.calls[op.index].size) : largest_;
    }
  }

  [[nodiscard]] bool done() const { return ops_.empty() && !awaited_; }

  /// Goes on until the pass has to wait for tokens, or ends.
  void take_turn() {
    await_exchange();
    while (!ops_.empty() && !awaited_) {
      take(ops_.front());
      ops_ = ops_.subspan(1);
    }
    if (awaited_) {
      add_deferred();
    }
  }

  void finish() {
    while (!done()) {
      take_turn();
    }
  }

  void add_deferred() {
    block_.add(deferred_);
    deferred_.clear();
  }

private:
  void take(Op op) {
    if (is_expert_exchange(op)) {
      block_.add(on_stream(role::expert_stream, op));
      awaited_ = block_.mark(role::expert_stream);
      // An exchange of token counts is too short to hide anything under.
      constexpr double least_share = 1.0 / 16;
      if (script_.calls[op.index].size.real() < least_share * largest_.real()) {
        await_exchange();
      }
    } else if (op.kind == Op::Kind::wait && op.target == role::expert_stream && op.stream == main_stream) {
      awaited_ = mark_of(op);
    } else if (op.kind == Op::Kind::kernel && op.stream == main_stream && deferrable_.contains(op.index)) {
      deferred_.push_back(op);
    } else {
      // Work on another stream may need the weights' gradient, or be meant to run beside it.
      if (op.kind == Op::Kind::wait || op.stream != main_stream) {
        add_deferred();
      }
      if (op.kind == Op::Kind::wait) {
        op.index = block_.wait(mark_of(op), op.account).index;
      }
      block_.add(op);
      issued_[op.stream].push_back(block_.mark(op.stream).issued);
    }
  }

  /// What a wait of this pass is for, now that the other pass uses the same streams.
  [[nodiscard]] BlockWriter::Mark mark_of(const Op& wait) const {
    const std::vector<std::int32_t>& own = issued_[wait.target];
    const std::int32_t until = static_cast<std::int32_t>(own.size()) - wait.index;
    return {wait.target, until > 0 ? own[until - 1] : until};
  }

  void await_exchange() {
    if (awaited_) {
      block_.add(block_.wait(*awaited_, Account::expert));
      awaited_.reset();
    }
  }

  const Script& script_;
  BlockWriter& block_;
  /// Those that are still to come.
  std::span<const Op> ops_;
  /// Positions in the script's kernels.
  std::set<std::int32_t> deferrable_;
  Block deferred_;
  /// Of its exchanges.
  Bytes largest_;
  std::optional<BlockWriter::Mark> awaited_;
  /// By stream: the pair's count there after each of this pass's operations.
  std::array<std::vector<std::int32_t>, 32> issued_;
};

} // namespace

PairedBlocks pair_passes(const Script& script, const Block& forward, const Block& backward,
                         const Block& weight_gradient, bool forward_sends) {
  BlockWriter block;
  PairedPass back{script, block, backward, weight_gradient};
  PairedPass there{script, block, forward, {}};
  for (back.take_turn(); !back.done(); back.take_turn()) {
    there.take_turn();
  }
  if (forward_sends) {
    there.finish();
  }
  const auto sends = std::ssize(block.block());
  back.add_deferred();
  there.finish();
  const Block& all = block.block();
  return {{all.begin(), all.begin() + sends}, {all.begin() + sends, all.end()}};
}

} // namespace rackcast::workload

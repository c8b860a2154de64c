#include "models/formats/traces/chakra_export.h"

#include "models/workload/shortcuts/symmetry.h"
#include "sim/io/format.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

namespace rackcast::formats {
namespace {

/// Its name tells a replay how to rescale it.
void describe_kernel(ChakraNode& node, const gpu::Kernel& kernel, const gpu::KernelCost& cost) {
  describe_work_node(node, cost.flops, cost.hbm_bytes);
  node.name = "elementwise";
  if (const auto* gemm = std::get_if<gpu::Gemm>(&kernel)) {
    node.name = fmt::format("gemm_{}", name_of(gemm->precision));
    node.gemm_shape = {1.0 * gemm->m, 1.0 * gemm->n, 1.0 * gemm->k, 1.0 * gemm->batch};
  } else if (const auto* attention = std::get_if<gpu::Attention>(&kernel)) {
    node.name = fmt::format("attention_{}_{}", name_of(attention->pass), name_of(attention->precision));
  }
}

std::int64_t microseconds_in(Time time) {
  return (time.picoseconds() + 500'000) / 1'000'000;
}

template <class Visit>
void for_each_op(const workload::Script& script, const workload::Program& program, const Visit& visit) {
  for (std::int64_t step = 0; step < program.steps; ++step) {
    if (const int block = program.block_at(step); block != workload::Program::skip) {
      std::ranges::for_each(script.blocks[block], visit);
    }
  }
}

} // namespace

void describe_work_node(ChakraNode& node, double flops, double bytes) {
  node.num_ops = std::llround(std::clamp(flops, 1.0, 0x1p62));
  node.tensor_size = std::llround(std::clamp(bytes, 1.0, 0x1p62));
}

void describe_collective_node(ChakraNode& node, const collective::CollectiveCall& call,
                              const CallPlace& place) {
  node.name = name_of(call.op);
  node.comm_size = call.size.count();
  if (call.op == collective::CollectiveOp::send || call.op == collective::CollectiveOp::send_recv) {
    const bool sends = call.op == collective::CollectiveOp::send_recv || place.first;
    node.type = sends ? ChakraType::send : ChakraType::receive;
    node.comm_src = sends ? place.self : place.previous;
    node.comm_dst = sends ? place.next : place.self;
    node.comm_tag = 0;
    node.is_ring_shift = call.op == collective::CollectiveOp::send_recv ? 1 : -1;
    return;
  }
  node.type = ChakraType::collective;
  node.comm_type = std::ranges::find(chakra_collectives, std::optional{call.op}) - chakra_collectives.begin();
  if (gathers(call.op)) { // Chakra gives the size of the input; ASTRA-sim hangs on none.
    node.tensor_size = node.comm_size;
    node.comm_size = std::max<std::int64_t>(node.comm_size / place.group_size, 1);
  }
  if (call.shares) {
    node.shares = *call.shares;
    node.shares_are_sent = call.shares_are_sent ? 1 : 0;
  }
}

std::uint64_t append_with_partner(std::string& file, ChakraNode node, workload::RankId previous) {
  append_chakra_node(file, node);
  if (node.is_ring_shift == 1) {
    ++node.id;
    node.type = ChakraType::receive;
    node.comm_dst = std::exchange(node.comm_src, previous);
    append_chakra_node(file, node);
  }
  return node.id;
}

ChakraRecorder::ChakraRecorder(const workload::Script& script, const workload::RankMap& rank_map,
                               const workload::FoldedRanks* folded, const Engine& engine, const GpuSpec& gpu,
                               std::uint64_t salt)
    : script_(script), rank_map_(rank_map), folded_(folded), engine_(engine), salt_(salt),
      streams_(script.stream_count()),
      recorded_((folded != nullptr ? folded->rank_map : rank_map).ranks().size()),
      times_(recorded_.size() * streams_), launch_waits_(recorded_.size()) {
  choose_ranks();
  for (const gpu::TimedKernel& kernel : script.kernels) {
    costs_.push_back(kernel.cost(gpu::offer_beside(gpu, {})));
  }
  for (const workload::RankId rank : written_) {
    recorded_[running_as(rank)] = true;
  }
}

workload::RankId ChakraRecorder::running_as(workload::RankId rank) const {
  return folded_ != nullptr ? folded_->rank_of[rank] : rank;
}

void ChakraRecorder::choose_ranks() {
  constexpr std::int64_t most_for_all_ranks = 10'000'000;
  constexpr std::int64_t most_nodes = 50'000'000;
  std::vector<std::int64_t> sizes;
  for (const workload::Program& program : script_.programs) {
    std::int64_t& size = sizes.emplace_back();
    for (std::int64_t step = 0; step < program.steps; ++step) {
      size += program.block_at(step) == workload::Program::skip
                  ? 0
                  : std::ssize(script_.blocks[program.block_at(step)]);
    }
  }
  const std::vector<workload::Rank>& ranks = rank_map_.ranks();
  std::int64_t all = 0;
  for (const workload::Rank& rank : ranks) {
    all += sizes[rank.program];
  }
  std::int64_t nodes = 0;
  for (workload::RankId rank = 0; rank < std::ssize(ranks); ++rank) {
    if (all <= most_for_all_ranks || rank == 0 || ranks[rank].program != ranks[rank - 1].program) {
      written_.push_back(rank);
      nodes += sizes[ranks[rank].program];
    }
  }
  if (std::ranges::max(sizes) > most_chakra_nodes) {
    throw CannotFinish(fmt::format(
        "a rank of the job has {} operations, and at most {} can be exported; export a smaller batch",
        format_count(std::ranges::max(sizes)), format_count(most_chakra_nodes)));
  }
  if (nodes > most_nodes) {
    throw CannotFinish(
        fmt::format("the job has {} operations on the {} that differ, and at most {} can be exported; export "
                    "fewer data-parallel replicas or a smaller batch",
                    format_count(nodes), counted(std::ssize(written_), "rank"), format_count(most_nodes)));
  }
}

void ChakraRecorder::on_launch_wait(workload::RankId rank, std::int64_t issued) {
  if (recorded_[rank]) {
    launch_waits_[rank].push_back(issued);
  }
}

void ChakraRecorder::on_begin(workload::RankId rank, const workload::Op& op) {
  if (op.kind != workload::Op::Kind::wait && recorded_[rank]) {
    times_[rank * streams_ + op.stream].push_back({engine_.now() - start_});
  }
}

void ChakraRecorder::on_end(workload::RankId rank, const workload::Op& op, Time /*started*/) {
  if (op.kind != workload::Op::Kind::wait && recorded_[rank]) {
    Timed& timed = times_[rank * streams_ + op.stream].back();
    timed.duration = engine_.now() - start_ - timed.start;
  }
}

/// A group's name is its number from 1, since other tools take 0 for all ranks.
std::string ChakraRecorder::groups_of(workload::RankId rank) const {
  std::string list;
  for (std::size_t slot = 0; slot < rank_map_.slots(); ++slot) {
    const workload::GroupId id = rank_map_.group_of(rank, static_cast<workload::Slot>(slot));
    if (id == workload::RankMap::no_group) {
      continue;
    }
    std::string members;
    for (const workload::RankGroup::Member& member : rank_map_.groups()[id].members) {
      members += fmt::format("{}{}", members.empty() ? "" : ", ", member.rank);
    }
    list += fmt::format(R"({}{{"pg_name": "{}", "pg_desc": "{}", "ranks": [{}], "group_size": {}}})",
                        list.empty() ? "" : ", ", id + 1, script_.slot_names[slot], members,
                        rank_map_.groups()[id].members.size());
  }
  return fmt::format("[{}]", list);
}

CallPlace ChakraRecorder::place_of(workload::RankId rank, workload::Slot slot) const {
  const std::vector<workload::RankGroup::Member>& members =
      rank_map_.groups()[rank_map_.group_of(rank, slot)].members;
  const std::size_t size = members.size();
  const std::size_t self =
      std::ranges::find(members, workload::RankGroup::Member{rank, slot}) - members.begin();
  return {static_cast<int>(size), self == 0, rank, members[(self + 1) % size].rank,
          members[(self + size - 1) % size].rank};
}

void ChakraRecorder::describe_call(ChakraNode& node, workload::RankId rank, const workload::Op& op) const {
  const workload::GroupId id = rank_map_.group_of(rank, op.target);
  const collective::CollectivePlan& plan =
      rank_map_.groups()[id].plans[rank_map_.groups()[id].position_of(op.index)];
  if (!plan.group &&
      rank_map_.groups()[id].members.size() == 1) { // Chakra has no node for a copy to the host.
    node.name = script_.slot_names[op.target];
    node.is_pause = 1;
    describe_work_node(node, 0, script_.calls[op.index].size.real());
    return;
  }
  describe_collective_node(node, script_.calls[op.index], place_of(rank, op.target));
  node.pg_name = std::to_string(id + 1);
  node.comm_tag = node.type == ChakraType::collective ? -1 : id;
  node.route_salt = std::to_string(salt_);
  node.route_slot = rank_map_.groups()[id].members[0].slot;
}

ChakraNode ChakraRecorder::node_of(workload::RankId rank, const workload::Op& op) const {
  ChakraNode node{.type = ChakraType::compute, .is_cpu_op = 0, .stream = op.stream};
  if (op.kind == workload::Op::Kind::kernel) {
    describe_kernel(node, script_.kernels[op.index].kernel(), costs_[op.index]);
  } else if (op.kind == workload::Op::Kind::collective) {
    describe_call(node, rank, op);
  } else {
    // It is written as the gap that it leaves on the GPU, since ASTRA-sim's statistics fail on a CPU node.
    node.name = "host";
    node.is_pause = 1;
    describe_work_node(node, 0, 0);
  }
  return node;
}

void ChakraRecorder::append_nodes(std::string& file, workload::RankId rank) const {
  std::uint64_t last_id = 0;
  // By stream, and by how many operations it has finished: the nodes that have then ended.
  std::vector<std::vector<std::vector<std::uint64_t>>> ended(streams_,
                                                             std::vector<std::vector<std::uint64_t>>(1));
  std::vector<std::size_t> next_time(streams_);
  const auto append = [&](const workload::Op& op) {
    std::vector<std::uint64_t> after = ended[op.stream].back();
    after.insert(after.end(), ended[workload::main_stream].back().begin(),
                 ended[workload::main_stream].back().end());
    if (op.kind == workload::Op::Kind::wait) {
      const auto& awaited =
          ended[op.target][std::max<std::ptrdiff_t>(std::ssize(ended[op.target]) - 1 - op.index, 0)];
      after.insert(after.end(), awaited.begin(), awaited.end());
    }
    std::ranges::sort(after);
    after.erase(std::ranges::unique(after).begin(), after.end());
    if (op.kind == workload::Op::Kind::wait) {
      ended[op.stream].push_back(std::move(after));
      return;
    }
    const Timed timed = times_[running_as(rank) * streams_ + op.stream][next_time[op.stream]++];
    ChakraNode node = node_of(rank, op);
    node.id = ++last_id;
    node.data_deps = std::move(after);
    node.start_us = microseconds_in(timed.start);
    node.duration_us = microseconds_in(timed.start + timed.duration) - node.start_us;
    node.duration_ps = timed.duration.picoseconds();
    std::vector<std::uint64_t>& ids = ended[op.stream].emplace_back(1, node.id);
    const workload::RankId previous = node.is_ring_shift == 1 ? place_of(rank, op.target).previous : 0;
    last_id = append_with_partner(file, std::move(node), previous);
    if (last_id != ids[0]) {
      ids.push_back(last_id);
    }
  };
  std::span<const std::int64_t> waits = launch_waits_[running_as(rank)];
  std::int64_t issued = 0;
  for_each_op(script_, script_.programs[rank_map_.ranks()[rank].program], [&](const workload::Op& op) {
    if (!waits.empty() && waits.front() == issued) {
      waits = waits.subspan(1);
      append(workload::launch_wait);
      // Later operations follow it, but a wait for the main stream does not count it.
      ended[workload::main_stream].erase(ended[workload::main_stream].end() - 2);
    }
    ++issued;
    append(op);
  });
}

} // namespace rackcast::formats

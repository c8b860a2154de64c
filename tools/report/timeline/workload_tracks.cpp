#include "tools/report/timeline/tracks.h"

#include "sim/names.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

namespace rackcast::report {
namespace {

std::string_view breakdown_key(workload::Account account) {
  switch (general(account)) {
  case workload::Account::compute:
    return "compute";
  case workload::Account::bubble:
    return "pipeline_bubble";
  case workload::Account::other:
    return "other";
  default:
    return "exposed_communication";
  }
}

std::string_view idle_span_name(workload::Account account) {
  return account == workload::Account::bubble ? R"("pipeline bubble")" : R"("wait for other ranks")";
}

std::string describe_kernel(const gpu::Kernel& kernel) {
  if (const gpu::Gemm* gemm = std::get_if<gpu::Gemm>(&kernel)) {
    return fmt::format("GEMM {}{}x{}x{}", gemm->batch > 1 ? fmt::format("{} of ", gemm->batch) : "", gemm->m,
                       gemm->n, gemm->k);
  }
  if (const gpu::Attention* attention = std::get_if<gpu::Attention>(&kernel)) {
    return fmt::format("attention {}", name_of(attention->pass));
  }
  return std::holds_alternative<gpu::MemoryBound>(kernel)  ? "memory-bound kernel"
         : std::holds_alternative<gpu::EngineCopy>(kernel) ? "copy"
                                                           : "kernel";
}

/// How one operation of one rank appears, and what it uses.
struct OpLook {
  std::string name;
  std::string arguments;
  double sms = 0;
  /// By counter.
  std::array<double, TimelineCounters::kinds> bytes{};
  /// Communication takes this much HBM bandwidth for as long as it lasts.
  double hbm_bytes_per_s = 0;
};

class WorkloadTracks {
public:
  WorkloadTracks(TimelineWriter& trace, const WorkloadRecorder& recorder, const Topology& topology,
                 const GpuSpec& gpu)
      : trace_(trace), recorder_(recorder), script_(recorder.script()), rank_map_(recorder.rank_map()),
        topology_(topology), gpu_(gpu) {}

  void add_rank(std::string_view job, workload::RankId rank) {
    const workload::Program& program = recorder_.program(rank);
    const int process =
        trace_.add_process(fmt::format("{}: rank {}{}{}, GPU {}", job, rank, program.name.empty() ? "" : ", ",
                                       program.name, rank_map_.ranks()[rank].gpu));
    const SpanLog& log = recorder_.spans(rank);
    if (program.step_name) {
      add_steps(trace_.add_track(process, "passes"), program, log);
    }
    if (script_.from_trace) {
      const TimelineWriter::Track track = trace_.add_track(process, "where the GPU's time goes");
      for (const SpanLog::Span& span : log.gpu_activity()) {
        const std::string_view key = breakdown_key(span.idle_account);
        trace_.add_span(track, json_string(key), key, span.from, span.to);
      }
    }
    looks_.clear();
    TimelineCounters counters;
    for (std::size_t stream = 0; stream < log.spans().size(); ++stream) {
      if (!log.spans()[stream].empty()) {
        const TimelineWriter::Track track = trace_.add_track(process, stream_name(stream));
        for (const SpanLog::Span& span : log.spans()[stream]) {
          add_span(track, rank, span, stream == workload::main_stream && !script_.from_trace, counters);
        }
      }
    }
    trace_.add_counters(process, counters, gpu_.sms, gpu_.memory_bandwidth.bytes_per_s());
  }

  /// The n-th send of a pair of ranks is met by the n-th receive.
  void add_arrows() {
    for (auto& [group, ends] : messages_) {
      for (std::size_t i = 0; i < std::min(ends[0].size(), ends[1].size()); ++i) {
        trace_.add_arrow(ends[0][i].first, ends[0][i].second, ends[1][i].first, ends[1][i].second);
      }
    }
  }

private:
  [[nodiscard]] std::string stream_name(std::size_t stream) const {
    return stream < script_.stream_names.size() ? script_.stream_names[stream]
           : stream == workload::main_stream    ? "main stream"
                                                : fmt::format("stream {}", stream);
  }

  void add_steps(TimelineWriter::Track track, const workload::Program& program, const SpanLog& log) {
    const std::vector<SpanLog::Step>& steps = log.steps();
    const std::vector<SpanLog::Span>& spans = log.spans()[workload::main_stream];
    const Time end = !spans.empty() && spans.back().op == nullptr ? spans.back().from : log.clock();
    for (std::size_t i = 0; i < steps.size(); ++i) {
      if (const std::string name = program.step_name(steps[i].step); !name.empty()) {
        trace_.add_span(track, json_string(name), "pass", steps[i].from,
                        i + 1 < steps.size() ? steps[i + 1].from : end);
      }
    }
  }

  void add_span(TimelineWriter::Track track, workload::RankId rank, const SpanLog::Span& span, bool main,
                TimelineCounters& counters) {
    trace_.add_span(track,
                    main ? idle_span_name(span.idle_account) : idle_span_name(workload::Account::other),
                    main ? breakdown_key(span.idle_account) : "waiting", span.from, span.started);
    if (span.op == nullptr) {
      return;
    }
    const workload::Op& op = *span.op;
    const OpLook& look = look_of(rank, op);
    trace_.add_span(track, look.name,
                    main                                        ? breakdown_key(op.account)
                    : op.kind == workload::Op::Kind::collective ? "communication"
                                                                : "work",
                    span.started, span.to, look.arguments);
    counters.add(TimelineCounters::sms, span.started, span.to, look.sms);
    counters.add(TimelineCounters::hbm, span.started, span.to, look.hbm_bytes_per_s);
    for (std::size_t kind = 0; kind < look.bytes.size(); ++kind) {
      counters.add_bytes(static_cast<TimelineCounters::Kind>(kind), span.started, span.to, look.bytes[kind],
                         span.work);
    }
    if (const int end = message_end(rank, op); end >= 0) {
      messages_[rank_map_.group_of(rank, op.target)][end].emplace_back(track,
                                                                       end == 0 ? span.started : span.to);
    }
  }

  /// 0 for a send to another rank, 1 for its receive, and -1 for anything else.
  [[nodiscard]] int message_end(workload::RankId rank, const workload::Op& op) const {
    if (op.kind != workload::Op::Kind::collective ||
        script_.calls[op.index].op != collective::CollectiveOp::send) {
      return -1;
    }
    const std::vector<workload::RankGroup::Member>& members =
        rank_map_.groups()[rank_map_.group_of(rank, op.target)].members;
    return members.size() != 2 ? -1 : members[0] == workload::RankGroup::Member{rank, op.target} ? 0 : 1;
  }

  const OpLook& look_of(workload::RankId rank, const workload::Op& op) {
    const auto [entry, fresh] = looks_.try_emplace(op);
    OpLook& look = entry->second;
    if (!fresh) {
      return look;
    }
    if (op.kind == workload::Op::Kind::kernel) {
      const gpu::TimedKernel& kernel = script_.kernels[op.index];
      const gpu::KernelCost cost = kernel.cost(gpu::offer_beside(gpu_, {}));
      const bool named = op.index < std::ssize(script_.kernel_names);
      look.name = named ? script_.kernel_names[op.index] : describe_kernel(kernel.kernel());
      look.sms = cost.sms;
      look.bytes[TimelineCounters::hbm] = cost.hbm_bytes;
    } else if (op.kind == workload::Op::Kind::collective) {
      describe_collective(look, rank, op);
    } else {
      look.name = op.kind == workload::Op::Kind::delay
                      ? (op.stream == workload::main_stream ? "host" : "fixed time")
                      : "wait for " + stream_name(op.target);
    }
    look.name = json_string(look.name);
    return look;
  }

  void describe_collective(OpLook& look, workload::RankId rank, const workload::Op& op) const {
    const workload::RankGroup& group = rank_map_.groups()[rank_map_.group_of(rank, op.target)];
    const collective::CollectivePlan& plan = group.plans[group.position_of(op.index)];
    const int end = message_end(rank, op);
    look.name =
        end < 0    ? fmt::format("{}, {}", name_of(script_.calls[op.index].op), script_.slot_names[op.target])
        : end == 0 ? fmt::format("send to rank {}", group.members[1].rank)
                   : fmt::format("receive from rank {}", group.members[0].rank);
    look.arguments =
        fmt::format(R"("bytes":{},"ranks":{},"algorithm":{})", script_.calls[op.index].size.count(),
                    group.members.size(), json_string(plan.algorithm));
    look.sms = static_cast<double>(plan.load.sms);
    look.hbm_bytes_per_s = static_cast<double>(plan.load.hbm_bytes_per_s);
    if (const GpuId gpu = rank_map_.ranks()[rank].gpu; gpu < topology_.gpu_count()) {
      add_link_bytes(look, gpu, group, plan);
    }
  }

  /// Its GPU's own NVLinks, and its share of what the group moves through the NICs of its node.
  void add_link_bytes(OpLook& look, GpuId gpu, const workload::RankGroup& group,
                      const collective::CollectivePlan& plan) const {
    const topology::Graph& graph = topology_.graph();
    const int node = topology_.node_of(gpu);
    const auto neighbours =
        std::ranges::count_if(group.members, [&](const workload::RankGroup::Member& member) {
          return topology_.node_of(rank_map_.ranks()[member.rank].gpu) == node;
        });
    std::vector<topology::VertexId> nics;
    const topology::IdRange ports =
        topology_.domain_count() > 1 ? topology_.nics_of_node(node) : topology::IdRange{};
    for (NicId nic = ports.first; nic < ports.end(); ++nic) {
      if (const auto vertex = graph.find_vertex(fmt::format("nic{}", nic))) {
        nics.push_back(*vertex);
      }
    }
    const std::optional<topology::VertexId> own = graph.find_vertex(fmt::format("gpu{}", gpu));
    for (const collective::Lane& lane : plan.lanes) {
      for (const topology::LinkShare& share : lane.path->links) {
        const topology::Link& link = graph.typical(share.link);
        const double bytes = lane.bytes * share.weight;
        if (link.kind == topology::LinkKind::nvlink) {
          look.bytes[TimelineCounters::nvlink_out] += link.from == own ? bytes : 0;
          look.bytes[TimelineCounters::nvlink_in] += link.to == own ? bytes : 0;
        } else if (link.kind == topology::LinkKind::fabric) {
          look.bytes[TimelineCounters::fabric_out] +=
              bytes * std::ranges::count(nics, link.from) / neighbours;
          look.bytes[TimelineCounters::fabric_in] += bytes * std::ranges::count(nics, link.to) / neighbours;
        }
      }
    }
  }

  TimelineWriter& trace_;
  const WorkloadRecorder& recorder_;
  const workload::Script& script_;
  const workload::RankMap& rank_map_;
  const Topology& topology_;
  const GpuSpec& gpu_;
  /// For the rank being added.
  std::map<workload::Op, OpLook> looks_;
  /// By pair of ranks: where and when its messages were sent, and received.
  std::map<workload::GroupId, std::array<std::vector<std::pair<TimelineWriter::Track, Time>>, 2>> messages_;
};

} // namespace

void add_workload_tracks(TimelineWriter& trace, std::string_view job, const WorkloadRecorder& recorder,
                         std::span<const workload::RankId> ranks, const Topology& topology,
                         const GpuSpec& gpu) {
  WorkloadTracks tracks{trace, recorder, topology, gpu};
  for (const workload::RankId rank : ranks) {
    tracks.add_rank(job, rank);
  }
  tracks.add_arrows();
}

} // namespace rackcast::report

#include "models/formats/traces/chakra.h"
#include "models/formats/traces/kernel_names.h"
#include "models/formats/traces/trace_writer.h"
#include "models/workload/replay/trace_text.h"
#include "rackcast/errors.h"
#include "sim/io/format.h"

#include <fmt/core.h>

#include <charconv>
#include <queue>

namespace rackcast::formats {
namespace {

bool communicates(const ChakraNode& node) {
  return node.type >= ChakraType::send && node.is_cpu_op != 1;
}

class ChakraRank {
public:
  ChakraRank(ChakraFile file, int rank, std::map<std::string, workload::TracedGroup> groups,
             workload::JobTrace& trace)
      : file_(std::move(file)), nodes_(file_.nodes), trace_(trace), positions_(nodes_.size()),
        converted_(std::ranges::any_of(nodes_, [](const ChakraNode& node) { return node.rf_id >= 0; })),
        groups_(std::move(groups)) {
    rank_.file = file_.name;
    rank_.rank = rank;
  }

  workload::TracedRank trace() {
    std::int64_t first = std::numeric_limits<std::int64_t>::max();
    std::int64_t last = 0;
    for (const ChakraNode& node : nodes_) {
      if (node.start_us > 0 || !converted_) {
        first = std::min(first, node.start_us);
        last = node.start_us > 0 ? std::max(last, node.start_us + node.duration_us) : last;
      }
    }
    timed_ = last > 0 && last - first < longest_trace_ns / 1000;
    rank_.host_span = timed_ ? from_nanoseconds((last - first) * 1000) : Time{};
    link_nodes();
    add_nodes();
    rank_.names = names_.take();
    return std::move(rank_);
  }

private:
  [[noreturn]] void fail(const ChakraNode& node, std::string_view fault) const {
    throw InputError(
        fmt::format("{}: node {} ('{}') {}", file_.name, node.id, printable(node.name.substr(0, 60)), fault));
  }

  /// In a trace made from PyTorch's, `ctrl_deps` name callers and order nothing.
  void link_nodes() {
    std::unordered_map<std::uint64_t, int> by_id;
    by_id.reserve(nodes_.size());
    for (int i = 0; i < std::ssize(nodes_); ++i) {
      if (!by_id.emplace(nodes_[i].id, i).second) {
        fail(nodes_[i], "has the id of an earlier node; give each its own");
      }
    }
    for (ChakraNode& node : nodes_) {
      if (!converted_) {
        node.data_deps.insert(node.data_deps.end(), node.ctrl_deps.begin(), node.ctrl_deps.end());
      }
      std::erase_if(node.data_deps,
                    [&](std::uint64_t id) { return converted_ && (id == node.id || !by_id.contains(id)); });
      for (std::uint64_t& id : node.data_deps) {
        if (!by_id.contains(id)) {
          fail(node, fmt::format("depends on node {}, which the file lacks; it may be cut off", id));
        }
        id = by_id[id];
      }
    }
  }

  /// The order of the file, as far as the dependencies allow.
  [[nodiscard]] std::vector<int> in_order() const {
    std::vector<std::size_t> unmet(nodes_.size());
    std::vector<std::vector<int>> dependants(nodes_.size());
    std::priority_queue<int, std::vector<int>, std::greater<>> ready;
    for (int i = 0; i < std::ssize(nodes_); ++i) {
      unmet[i] = nodes_[i].data_deps.size();
      for (const std::uint64_t earlier : nodes_[i].data_deps) {
        dependants[earlier].push_back(i);
      }
      if (unmet[i] == 0) {
        ready.push(i);
      }
    }
    std::vector<int> order;
    while (!ready.empty()) {
      order.push_back(ready.top());
      ready.pop();
      for (const int later : dependants[order.back()]) {
        if (--unmet[later] == 0) {
          ready.push(later);
        }
      }
    }
    if (order.size() < nodes_.size()) {
      fail(nodes_[std::ranges::find_if(unmet, [](std::size_t count) { return count > 0; }) - unmet.begin()],
           "can never run, since it depends on a cycle of nodes; remove one dependency of the cycle");
    }
    return order;
  }

  /// In Chakra a send does not wait for its receive. One that PyTorch traced, or that Rackcast exported, is
  /// NCCL's, which does.
  [[nodiscard]] bool is_eager(const ChakraNode& node) const {
    return communicates(node) && node.type != ChakraType::collective && !converted_ &&
           node.route_salt.empty();
  }

  /// An eager receive only waits for its data, so it is put off until something needs it. It then holds up no
  /// other node that shares its stream.
  void add_nodes() {
    std::vector<bool> put_off(nodes_.size());
    const auto catch_up = [&](std::size_t node) {
      if (put_off[node]) {
        put_off[node] = false;
        add(static_cast<int>(node));
      }
    };
    const std::vector<int> order = in_order();
    turns_.resize(nodes_.size());
    for (int turn = 0; const int node : order) {
      turns_[node] = turn++;
      std::ranges::for_each(nodes_[node].data_deps, catch_up);
      put_off[node] = nodes_[node].type == ChakraType::receive && is_eager(nodes_[node]);
      if (!put_off[node]) {
        add(node);
      }
    }
    std::ranges::for_each(order, catch_up);
  }

  [[nodiscard]] Time duration_of(const ChakraNode& node) const {
    if (node.duration_us > longest_trace_ns / 1000 || node.duration_ps > longest_trace_ns * 1000) {
      fail(node, "lasts over ten days; its duration should be in microseconds");
    }
    return node.duration_ps >= 0 ? Time::from_picoseconds(node.duration_ps)
                                 : from_nanoseconds(node.duration_us * 1000);
  }

  int group_of(const ChakraNode& node, bool pair) {
    const std::int64_t peer = node.type == ChakraType::send ? node.comm_dst : node.comm_src;
    if (pair && (peer < 0 || peer >= workload::most_traced_ranks || peer == rank_.rank)) {
      return -1;
    }
    const auto [known, fresh] =
        known_groups_.try_emplace({node.pg_name, pair ? node.type : ChakraType::collective, pair ? peer : 0});
    if (!fresh) {
      return known->second;
    }
    workload::TracedGroup group =
        groups_.contains(node.pg_name) ? groups_[node.pg_name] : workload::TracedGroup{node.pg_name};
    if (pair) {
      group.pair = true;
      group.eager = is_eager(node);
      group.members = {rank_.rank, static_cast<int>(peer)};
      std::swap(group.members[0], group.members[node.type == ChakraType::send ? 0 : 1]);
    } else if (!groups_.contains(node.pg_name)) {
      group.unlisted = true;
    }
    std::uint64_t id = 0;
    if (std::from_chars(node.route_salt.data(), node.route_salt.data() + node.route_salt.size(), id).ec ==
        std::errc{}) {
      group.route_salt = id;
      group.route_slot =
          node.route_slot < 0 ? std::nullopt : std::optional{static_cast<workload::Slot>(node.route_slot)};
    }
    return known->second = writer_.group(group);
  }

  workload::TracedCall call_of(const ChakraNode& node) {
    const bool pair = node.type != ChakraType::collective && node.is_ring_shift != 1;
    workload::TracedCall call{.group = group_of(node, pair), .duration = duration_of(node)};
    if (is_eager(node)) {
      call.message = {node.comm_tag, turns_[&node - nodes_.data()]};
    }
    if (node.type != ChakraType::collective) {
      call.op = pair ? collective::CollectiveOp::send : collective::CollectiveOp::send_recv;
    } else if (node.comm_type >= 0 && node.comm_type < std::ssize(chakra_collectives)) {
      call.op = chakra_collectives[node.comm_type];
    }
    if (static_cast<double>(node.comm_size) > workload::largest_traced_call) {
      fail(node, "moves over a petabyte; its comm_size should be in bytes");
    }
    const bool barrier =
        node.type == ChakraType::collective && node.comm_type == std::ssize(chakra_collectives) - 1;
    // The converter writes zero where it could not find the size.
    if (call.op && (barrier || node.comm_size > (converted_ ? 0 : -1))) {
      call.size = Bytes{barrier ? 4 : node.comm_size};
      const bool gathered = call.op && gathers(*call.op);
      call.size_is_part = gathered && node.tensor_size < 0;
      call.size = gathered && node.tensor_size >= 0 &&
                          static_cast<double>(node.tensor_size) <= workload::largest_traced_call
                      ? Bytes{node.tensor_size}
                      : call.size;
    }
    if (!call.size && call.duration == Time{} && !converted_ && node.type != ChakraType::receive) {
      fail(node, call.op ? "has neither a comm_size nor a duration; give it one of them"
                         : "has no duration, and no comm_type that can be simulated; give it one of them");
    }
    if (!node.shares.empty() &&
        std::ranges::all_of(node.shares, [](double share) { return share >= 0 && share < 1e6; })) {
      std::shared_ptr<const std::vector<double>>& kept = shares_[node.shares];
      call.shares = kept = kept ? kept : std::make_shared<std::vector<double>>(node.shares);
      call.shares_are_sent = node.shares_are_sent == 1;
    }
    return call;
  }

  /// Where no stream is given, each communicator has its own and all else shares one.
  workload::StreamId stream_of(const ChakraNode& node, int group) {
    if (node.is_cpu_op == 1) {
      return workload::main_stream;
    }
    const std::int64_t given = node.stream >= 0 ? node.stream : node.tid;
    const std::string name = given >= 0           ? fmt::format("stream {}", given)
                             : communicates(node) ? fmt::format("communicator {}", group + 1)
                                                  : "compute";
    return writer_.stream(name, trace_.warnings);
  }

  void add(int index) {
    const ChakraNode& node = nodes_[index];
    std::vector<int> awaited;
    for (const std::uint64_t earlier : node.data_deps) {
      awaited.insert(awaited.end(), positions_[earlier].begin(), positions_[earlier].end());
    }
    std::ranges::sort(awaited, std::greater{});
    if (node.type <= ChakraType::metadata || (node.type == ChakraType::receive && node.is_ring_shift == 1)) {
      // It stands for the latest of what it depends on, in each stream.
      for (std::uint32_t seen = 0; const int op : awaited) {
        if (const std::uint32_t bit = 1U << rank_.ops[op].stream;
            (std::exchange(seen, seen | bit) & bit) == 0) {
          positions_[index].push_back(op);
        }
      }
      return;
    }
    const std::optional<workload::TracedCall> call =
        communicates(node) ? std::optional{call_of(node)} : std::nullopt;
    const workload::StreamId stream = stream_of(node, call ? call->group : -1);
    if (converted_) {
      infer_waits(node, awaited);
    }
    for (const int op : awaited) {
      writer_.wait(stream, op);
    }
    const std::int32_t name = stream == workload::main_stream ? -1 : names_.add(node.name);
    positions_[index] = {call ? writer_.collective(stream, name, *call) : add_work(node, stream, name)};
    if (stream != workload::main_stream) {
      ++trace_.kernels;
      trace_.nccl_kernels += call ? 1 : 0;
      latest_kernel_ = call ? latest_kernel_ : positions_[index][0];
    }
    if (call && converted_) {
      const bool gradients = call->op == collective::CollectiveOp::all_reduce ||
                             call->op == collective::CollectiveOp::reduce_scatter;
      under_way_.push_back(
          {positions_[index][0], node.start_us + node.duration_us, gradients && thread_ != first_thread_});
    }
  }

  int add_work(const ChakraNode& node, workload::StreamId stream, std::int32_t name) {
    workload::TracedOp op{workload::TracedOp::Kind::kernel, stream, name, -1, duration_of(node)};
    // Chakra's converter knows only NCCL's kernels for communication. A generator's names are not kernels'.
    if (stream != workload::main_stream && op.duration > Time{} && (converted_ || holds(node.name, "::")) &&
        (kernel_communicates(node.name) || node.name.starts_with("Memcpy PtoP"))) {
      return writer_.collective(stream, name, {.duration = op.duration, .outside_nccl = true});
    }
    const bool host_copy = node.name.starts_with("Memcpy") && !holds(node.name, "DtoD");
    std::array<std::int64_t, 4> shape{};
    for (std::size_t i = 0; i < shape.size() && node.gemm_shape.size() == shape.size(); ++i) {
      shape[i] = node.gemm_shape[i] >= 1 && node.gemm_shape[i] < 1e9
                     ? static_cast<std::int64_t>(node.gemm_shape[i])
                     : 0;
    }
    if (stream == workload::main_stream || node.is_pause == 1 || node.type != ChakraType::compute ||
        host_copy) {
      op.kind = host_copy && holds(node.name, "Pinned") ? workload::TracedOp::Kind::copy
                                                        : workload::TracedOp::Kind::pause;
    } else if (op.duration == Time{} && node.duration_ps < 0 && (node.num_ops > 0 || node.tensor_size > 0)) {
      op.kind = workload::TracedOp::Kind::work;
      shape = {std::max<std::int64_t>(node.num_ops, 0), std::max<std::int64_t>(node.tensor_size, 0)};
    }
    if (op.kind == workload::TracedOp::Kind::work || is_product_shape(shape)) {
      op.detail = static_cast<std::int32_t>(rank_.shapes.size());
      rank_.shapes.push_back(shape);
    }
    return writer_.add(op);
  }

  /// A converted trace ties each kernel only to the host. A collective needs the kernel before it, and the
  /// next kernel needs the collective, unless their times show otherwise or it reduces gradients in the
  /// backward pass, whose thread is not the first.
  void infer_waits(const ChakraNode& node, std::vector<int>& awaited) {
    if (node.is_cpu_op == 1) {
      thread_ = node.tid;
      first_thread_ = first_thread_.value_or(thread_);
    } else if (communicates(node)) {
      awaited.push_back(latest_kernel_);
      trace_.warnings.add(
          "a Chakra trace made from PyTorch's does not say which kernels wait for collectives, so "
          "that is inferred; the profiler's own trace shows more");
    } else {
      std::erase_if(under_way_, [&](const UnderWay& call) {
        const bool needed =
            (!call.gradients || thread_ == first_thread_) && (!timed_ || call.end_us <= node.start_us + 1);
        awaited.push_back(needed ? call.op : -1);
        return needed;
      });
    }
  }

  struct UnderWay {
    int op;
    std::int64_t end_us;
    bool gradients;
  };

  ChakraFile file_;
  /// Once they are linked, their `data_deps` are positions here.
  std::vector<ChakraNode>& nodes_;
  workload::JobTrace& trace_;
  /// By node: the operations whose end is its end.
  std::vector<std::vector<int>> positions_;
  /// By node: its place in the order of the dependencies.
  std::vector<int> turns_;
  bool converted_;
  bool timed_ = false;

  workload::TracedRank rank_;
  TraceWriter writer_{rank_};
  TraceNames names_;
  std::map<std::string, workload::TracedGroup> groups_;
  std::map<std::tuple<std::string, ChakraType, std::int64_t>, int> known_groups_;
  std::map<std::vector<double>, std::shared_ptr<const std::vector<double>>> shares_;
  int latest_kernel_ = -1;
  std::vector<UnderWay> under_way_;
  std::int64_t thread_ = -1;
  std::optional<std::int64_t> first_thread_;
};

} // namespace

workload::TracedRank trace_chakra_rank(ChakraFile file, int rank,
                                       std::map<std::string, workload::TracedGroup> groups,
                                       workload::JobTrace& trace) {
  return ChakraRank{std::move(file), rank, std::move(groups), trace}.trace();
}

} // namespace rackcast::formats

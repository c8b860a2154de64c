#include "cuda/communicator.h"
#include "cuda/kernels.h"

#include <cstring>
#include <nccl.h>
#include <stdexcept>

namespace rackcast::capture {
namespace {

static_assert(sizeof(ncclUniqueId) == sizeof(GroupId));

void check_nccl(ncclResult_t status, const char* call) {
  if (status != ncclSuccess) {
    throw std::runtime_error(std::string{call} + ": " + ncclGetErrorString(status) + ": " +
                             ncclGetLastError(nullptr));
  }
}

class CollectiveOperation final : public Operation {
public:
  CollectiveOperation(ncclComm_t comm, const Exchange& exchange, cudaStream_t stream)
      : comm_{comm}, exchange_{exchange}, sent_{allocate(exchange.sent() * float_bytes)},
        received_{allocate(exchange.received() * float_bytes)}, wrong_{allocate(sizeof(Counter))} {
    check(fill_sent(sent(), exchange, stream), "filling the send buffer");
    // No correct element is zero, so one that never arrives is counted.
    check(cudaMemsetAsync(received(), 0, exchange.received() * float_bytes, stream), "cudaMemsetAsync");
  }

  void launch(cudaStream_t stream) override { check_nccl(call(stream), "NCCL"); }

  std::int64_t count_wrong(cudaStream_t stream) override {
    Counter wrong = 0;
    if (exchange_.has_result()) {
      check(cudaMemsetAsync(wrong_.get(), 0, sizeof wrong, stream), "cudaMemsetAsync");
      check(count_mismatches(received(), exchange_, static_cast<Counter*>(wrong_.get()), stream),
            "checking the result");
      check(cudaMemcpyAsync(&wrong, wrong_.get(), sizeof wrong, cudaMemcpyDeviceToHost, stream),
            "cudaMemcpyAsync");
      check(cudaStreamSynchronize(stream), "cudaStreamSynchronize");
    }
    return static_cast<std::int64_t>(wrong);
  }

private:
  using Counter = unsigned long long;
  static constexpr std::int64_t float_bytes = sizeof(float);
  static constexpr int root = 0;

  [[nodiscard]] float* sent() const { return static_cast<float*>(sent_.get()); }
  [[nodiscard]] float* received() const { return static_cast<float*>(received_.get()); }

  ncclResult_t call(cudaStream_t stream) {
    const std::size_t count = exchange_.count;
    switch (exchange_.op) {
    case Op::all_reduce:
      return ncclAllReduce(sent(), received(), count, ncclFloat, ncclSum, comm_, stream);
    case Op::all_gather:
      return ncclAllGather(sent(), received(), count, ncclFloat, comm_, stream);
    case Op::reduce_scatter:
      return ncclReduceScatter(sent(), received(), count, ncclFloat, ncclSum, comm_, stream);
    case Op::broadcast:
      return ncclBroadcast(sent(), received(), count, ncclFloat, root, comm_, stream);
    case Op::reduce:
      return ncclReduce(sent(), received(), count, ncclFloat, ncclSum, root, comm_, stream);
    default:
      return point_to_point(stream);
    }
  }

  ncclResult_t point_to_point(cudaStream_t stream) {
    const auto [op, rank, ranks, count] = exchange_;
    check_nccl(ncclGroupStart(), "ncclGroupStart");
    ncclResult_t status = ncclSuccess;
    if (op == Op::send_recv) {
      status = swap_share(0, (rank + 1) % ranks, (rank + ranks - 1) % ranks, stream);
    } else {
      for (int peer = 0; peer < ranks && status == ncclSuccess; ++peer) {
        status = swap_share(peer * count, peer, peer, stream);
      }
    }
    const auto ended = ncclGroupEnd(); // A group must be closed even after an error.
    return status == ncclSuccess ? ended : status;
  }

  ncclResult_t swap_share(std::int64_t offset, int to, int from, cudaStream_t stream) {
    const auto status = ncclSend(sent() + offset, exchange_.count, ncclFloat, to, comm_, stream);
    return status == ncclSuccess
               ? ncclRecv(received() + offset, exchange_.count, ncclFloat, from, comm_, stream)
               : status;
  }

  ncclComm_t comm_;
  Exchange exchange_;
  Buffer sent_;
  Buffer received_;
  Buffer wrong_;
};

class NcclCommunicator final : public Communicator {
public:
  explicit NcclCommunicator(const Membership& membership) : rank_{membership.rank}, ranks_{membership.ranks} {
    ncclUniqueId id;
    std::memcpy(&id, membership.id.data(), sizeof id);
    ncclComm_t comm = nullptr;
    check_nccl(ncclCommInitRank(&comm, ranks_, id, rank_), "ncclCommInitRank");
    comm_.reset(comm);
  }

  std::unique_ptr<Operation> make_operation(const Collective& call, cudaStream_t stream) override {
    return std::make_unique<CollectiveOperation>(comm_.get(),
                                                 make_exchange(call.op, call.bytes, rank_, ranks_), stream);
  }

  void check_health() override {
    ncclResult_t health = ncclSuccess;
    check_nccl(ncclCommGetAsyncError(comm_.get(), &health), "ncclCommGetAsyncError");
    check_nccl(health, "a queued collective");
  }

private:
  int rank_;
  int ranks_;
  /// Unlike ncclCommDestroy, aborting does not wait for collectives that can no longer finish.
  Owned<ncclComm_t, ncclCommAbort> comm_;
};

} // namespace

GroupId make_group_id() {
  ncclUniqueId id;
  check_nccl(ncclGetUniqueId(&id), "ncclGetUniqueId");
  GroupId bytes{};
  std::memcpy(bytes.data(), &id, sizeof id);
  return bytes;
}

std::unique_ptr<Communicator> join_group(const Membership& membership) {
  return std::make_unique<NcclCommunicator>(membership);
}

int nccl_version() {
  int version = 0;
  check_nccl(ncclGetVersion(&version), "ncclGetVersion");
  return version;
}

} // namespace rackcast::capture

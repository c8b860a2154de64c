#include "cuda/worker.h"

#include "core/sampling.h"
#include "cuda/kernels.h"
#include "cuda/operations.h"
#include "cuda/timer.h"

namespace rackcast::capture {
namespace {

/// The size of the copy that stands in for a collective on a lone GPU, near that of NCCL's own kernels.
constexpr int stand_in_blocks = 16;
constexpr int stand_in_threads = 512;

/// Starts two operations and waits for both. The partner must have its SMs first, as communication does in
/// training, or a persistent GEMM would hold them all until it ends. A stream's priority only ranks work that
/// is ready, and NCCL offers no event for the start of its kernel. So the GEMM waits until the partner is
/// next in its stream, and then for a pause in which the partner starts.
class Together final : public Operation {
public:
  Together(Operation& gemm, Operation& partner) : gemm_{gemm}, partner_{partner} {}

  void launch(cudaStream_t stream) override {
    order(stream, fork_, side_.get());
    order(side_.get(), ready_, stream);
    partner_.launch(side_.get());
    check(pause_stream(Overlap::head_start_us, stream), "launching the pause");
    gemm_.launch(stream);
    order(side_.get(), join_, stream);
  }

  std::int64_t count_wrong(cudaStream_t stream) override { return partner_.count_wrong(stream); }

private:
  static void order(cudaStream_t first, const Event& event, cudaStream_t then) {
    check(cudaEventRecord(event.get(), first), "cudaEventRecord");
    check(cudaStreamWaitEvent(then, event.get(), 0), "cudaStreamWaitEvent");
  }

  Operation& gemm_;
  Operation& partner_;
  Stream side_ = make_stream(Priority::high);
  Event fork_ = make_event(cudaEventDisableTiming);
  Event ready_ = make_event(cudaEventDisableTiming);
  Event join_ = make_event(cudaEventDisableTiming);
};

class CudaWorker final : public Worker {
public:
  explicit CudaWorker(const Gpu& gpu) : ordinal_{gpu.ordinal}, nvml_{gpu.pci_bus_id.str()} {
    enter();
    stream_ = make_stream();
  }
  ~CudaWorker() override { cudaSetDevice(ordinal_); }

  void connect(const Membership& membership) override {
    if (membership.ranks > 1 && !communicator_) {
      enter();
      communicator_ = join_group(membership);
    }
  }

  void prepare(const Case& test) override {
    enter();
    together_.reset();
    partner_.reset();
    operation_.reset();
    test_ = test;
    cudaStream_t stream = stream_.get();
    std::visit(
        Overloaded{[&](const Collective& call) { operation_ = communicator_->make_operation(call, stream); },
                   [&](const Overlap& overlap) { prepare_overlap(overlap); },
                   [&](const Sustained& window) { operation_ = make_operation(window.gemm, stream); },
                   [&](const auto& other) { operation_ = make_operation(other, stream); }},
        test);
    check(cudaStreamSynchronize(stream), "filling the buffers");
  }

  Reading run() override {
    enter();
    Timer timer{stream_.get(), nvml_, communicator_.get()};
    constexpr double sustained_sample_s = 1.0 * Sustained::window_s / (warm_up_samples + timed_samples);
    return std::visit(
        Overloaded{[&](const Collective& call) {
                     return timer.in_step(*operation_, calls_per_exchange_sample(call.bytes));
                   },
                   [&](const Overlap& overlap) {
                     return run_overlap(timer, calls_per_exchange_sample(overlap.bytes));
                   },
                   [&](const Sustained& /*window*/) { return timer.queued(*operation_, sustained_sample_s); },
                   [&](const Transfer& copy) { return run_transfer(timer, copy); },
                   [&](const auto& /*kernel*/) {
                     return timer.in_graph(*operation_,
                                           draws_full_power(test_) ? WarmUp::until_settled : WarmUp::brief);
                   }},
        test_);
  }

private:
  /// The current device belongs to a thread, and every call comes on a new one.
  void enter() const {
    nvml_.move_thread_near();
    check(cudaSetDevice(ordinal_), "cudaSetDevice");
  }

  void prepare_overlap(const Overlap& overlap) {
    cudaStream_t stream = stream_.get();
    operation_ = make_operation(overlap.gemm, stream);
    // Loading a kernel waits for the device, so these two are loaded before any collective is under way.
    operation_->launch(stream);
    check(pause_stream(Overlap::head_start_us, stream), "launching the pause");
    partner_ = communicator_
                   ? communicator_->make_operation({Op::all_reduce, overlap.bytes}, stream)
                   : make_operation(Occupancy{stand_in_blocks, stand_in_threads, overlap.bytes}, stream);
    together_ = std::make_unique<Together>(*operation_, *partner_);
  }

  Reading run_transfer(Timer& timer, const Transfer& copy) {
    auto reading = timer.queued(*operation_, sample_s);
    if (copy.route == Route::p2p) {
      reading.peer_pci_bus_id = pci_bus_id_of(copy_peer());
    }
    return reading;
  }

  Reading run_overlap(Timer& timer, int calls) {
    const auto partner = timer.in_step(*partner_, calls);
    const auto gemm = timer.in_step(*operation_, calls);
    auto reading = timer.in_step(*together_, calls);
    reading.gemm_alone_us = gemm.time_us;
    reading.partner_alone_us = partner.time_us;
    reading.wrong += partner.wrong;
    return reading;
  }

  int ordinal_;
  NvmlDevice nvml_;
  Stream stream_;
  Case test_;
  std::unique_ptr<Operation> operation_;
  std::unique_ptr<Operation> partner_;
  std::unique_ptr<Operation> together_;
  /// Last, so that it goes first: freeing a buffer would wait for a collective that is stuck.
  std::unique_ptr<Communicator> communicator_;
};

} // namespace

std::unique_ptr<Worker> make_worker(const Gpu& gpu) {
  return std::make_unique<CudaWorker>(gpu);
}

} // namespace rackcast::capture

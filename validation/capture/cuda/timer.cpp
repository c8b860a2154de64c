#include "cuda/timer.h"

#include "core/sampling.h"

#include <chrono>
#include <deque>
#include <stdexcept>
#include <thread>

namespace rackcast::capture {
namespace {

constexpr std::chrono::seconds longest_wait{60};
constexpr std::chrono::microseconds poll_interval{100};
constexpr int trial_calls = 3;
/// Queued while the host waits for the first of them, so that the GPU never idles.
constexpr std::size_t samples_ahead = 3;

using GraphExec = Owned<cudaGraphExec_t, cudaGraphExecDestroy>;

double seconds_between(const Event& start, const Event& end) {
  float milliseconds = 0;
  check(cudaEventElapsedTime(&milliseconds, start.get(), end.get()), "cudaEventElapsedTime");
  return milliseconds * 1e-3;
}

/// Null if the work cannot be captured.
GraphExec capture_graph(const std::function<void()>& work, cudaStream_t stream) {
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal), "cudaStreamBeginCapture");
  bool complete = true;
  try {
    work();
  } catch (const std::runtime_error&) { // A fault that is not the capture's will recur outside it.
    complete = false;
  }
  cudaGraph_t graph = nullptr;
  complete = cudaStreamEndCapture(stream, &graph) == cudaSuccess && complete;
  const Owned<cudaGraph_t, cudaGraphDestroy> owner{graph};
  cudaGraphExec_t executable = nullptr;
  if (!complete || cudaGraphInstantiateWithFlags(&executable, graph, 0) != cudaSuccess) {
    cudaGetLastError();
    return nullptr;
  }
  return GraphExec{executable};
}

} // namespace

Reading Timer::in_graph(Operation& operation, WarmUp warm_up) {
  const int calls = calls_to_fill(sample_s, trial_seconds(operation));
  const auto graph = capture_graph(repeated(operation, calls), stream_);
  const Work replay = [&] { check(cudaGraphLaunch(graph.get(), stream_), "cudaGraphLaunch"); };
  const Work sample = graph ? replay : repeated(operation, calls);
  if (warm_up == WarmUp::until_settled) {
    settle(sample);
  }
  auto reading = take_samples(sample, calls);
  reading.from_graph = graph != nullptr;
  reading.sustained = warm_up == WarmUp::until_settled;
  return reading;
}

Reading Timer::queued(Operation& operation, double sample_span_s) {
  const int calls = calls_to_fill(sample_span_s, trial_seconds(operation));
  return take_samples(repeated(operation, calls), calls);
}

Reading Timer::in_step(Operation& operation, int calls_per_sample) {
  // One call alone makes the connections, and finds a dead link before a full queue can block the host.
  operation.launch(stream_);
  wait_for(mark());
  auto reading = take_samples(repeated(operation, calls_per_sample), calls_per_sample);
  reading.wrong = operation.count_wrong(stream_);
  return reading;
}

Timer::Work Timer::repeated(Operation& operation, int calls) const {
  return [&operation, calls, stream = stream_] {
    for (int call = 0; call < calls; ++call) {
      operation.launch(stream);
    }
  };
}

double Timer::trial_seconds(Operation& operation) {
  operation.launch(stream_); // The first call loads the kernel.
  const auto start = mark();
  repeated(operation, trial_calls)();
  const auto end = mark();
  wait_for(end);
  return seconds_between(start, end) / trial_calls;
}

void Timer::settle(const Work& sample) {
  std::deque<Event> marks;
  marks.push_back(mark());
  for (Settling settling; !settling.is_done(); marks.pop_front()) {
    while (marks.size() <= samples_ahead) {
      sample();
      marks.push_back(mark());
    }
    wait_for(marks[1]);
    settling.add(seconds_between(marks[0], marks[1]));
  }
}

Reading Timer::take_samples(const Work& sample, int calls_per_sample) {
  // All is queued before the first wait, so the GPU does not idle between samples.
  for (int round = 0; round < warm_up_samples; ++round) {
    sample();
  }
  std::vector<Event> marks;
  marks.push_back(mark());
  for (int round = 0; round < timed_samples; ++round) {
    sample();
    marks.push_back(mark());
  }
  Reading reading;
  wait_for(marks[timed_samples - 2]);
  reading.telemetry = nvml_.telemetry();
  wait_for(marks.back());

  std::vector<double> times_us(timed_samples);
  for (int round = 0; round < timed_samples; ++round) {
    times_us[round] = 1e6 * seconds_between(marks[round], marks[round + 1]) / calls_per_sample;
  }
  const auto summary = summarise(times_us);
  reading.time_us = summary.median;
  reading.spread = summary.spread;
  return reading;
}

Event Timer::mark() const {
  auto event = make_event();
  check(cudaEventRecord(event.get(), stream_), "cudaEventRecord");
  return event;
}

void Timer::wait_for(const Event& event) {
  const auto deadline = std::chrono::steady_clock::now() + longest_wait;
  cudaError_t status = cudaEventQuery(event.get());
  for (; status == cudaErrorNotReady; status = cudaEventQuery(event.get())) {
    cudaGetLastError();
    if (communicator_ != nullptr) {
      communicator_->check_health();
    }
    if (std::chrono::steady_clock::now() > deadline) {
      throw std::runtime_error("not finished after " + std::to_string(longest_wait.count()) + " s");
    }
    std::this_thread::sleep_for(poll_interval);
  }
  check(status, "running on the GPU");
}

} // namespace rackcast::capture

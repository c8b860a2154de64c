#include "models/workload/serving/serve_report.h"

#include <algorithm>
#include <cmath>

namespace rackcast::workload {
namespace {

PoolOutcome measure_pool(const ReplicaPool& pool, double seconds) {
  const StageWorker::Usage usage = pool.mean_usage();
  return {.compute_s = usage.kernel_seconds,
          .communication_s = usage.communication_seconds,
          .host_s = usage.host_seconds,
          .idle_s = std::max(
              seconds - usage.kernel_seconds - usage.communication_seconds - usage.host_seconds, 0.0),
          .peak_bytes = pool.sizing().bytes(),
          .gpus = std::ssize(pool.gpus()) * pool.setup().environment.devices.fraction()};
}

void report_history(const Record& list, const ServiceLog& log, std::int64_t kv_blocks) {
  const double period = log.period.seconds();
  ServiceCounts before;
  double time = log.start.seconds();
  for (const ServiceCounts& counts : log.history) {
    const Record point = list.append();
    point.set("time_s", time += period);
    point.set("running", counts.running);
    point.set("waiting", counts.waiting);
    point.set("requests_per_s", (counts.answered - before.answered) / period);
    if (kv_blocks > 0) {
      point.set("kv_cache_fraction", 1.0 * counts.kv_blocks / kv_blocks);
      point.set("output_tokens_per_s", (counts.output_tokens - before.output_tokens) / period);
    }
    before = counts;
  }
}

void report_pool(const Record& record, const ReplicaPool& pool, const PoolOutcome& outcome) {
  const ServeConfig& config = pool.config();
  const ReplicaSizing& sizing = pool.sizing();
  const PoolCounts& counts = pool.counts();
  record.set("batches", counts.passes);
  record.set("mean_batch", 1.0 * counts.batched_requests / std::max<std::int64_t>(counts.batches, 1));
  const Record breakdown = record.child("breakdown_s");
  breakdown.set("compute", outcome.compute_s);
  breakdown.set("exposed_communication", outcome.communication_s);
  breakdown.set("host", outcome.host_s);
  breakdown.set("idle", outcome.idle_s);
  const Record memory = record.child("memory");
  memory.set("peak_bytes", std::llround(outcome.peak_bytes));
  memory.set("capacity_bytes",
             std::llround(usable_memory(pool.setup().environment.devices.spec_of(pool.gpus().front()))));
  memory.set("weights_bytes", std::llround(sizing.weight_bytes));
  memory.set("activations_bytes", std::llround(sizing.activation_bytes));
  if (sizing.communicator_bytes > 0) {
    memory.set("nccl_bytes", std::llround(sizing.communicator_bytes));
  }
  record.set("replicas", config.replicas);
  const Record parallel = record.child("parallel");
  parallel.set("tp", config.tp);
  parallel.set("pp", config.pp);
  parallel.set("ep", config.ep);
  parallel.set("attention_dp", config.attention_dp);
  record.set("max_batch", sizing.max_batch);
  if (!config.generates()) {
    record.set("instances", config.instances.value_or(1));
    return;
  }
  record.set("max_batch_tokens", sizing.max_batch_tokens);
  memory.set("kv_cache_bytes", std::llround(sizing.kv_bytes));
  const Record cache = record.child("kv_cache");
  cache.set("precision", name_of(*config.kv_precision));
  cache.set("tokens", sizing.kv_blocks * config.engine.kv_block_tokens);
  cache.set("peak_fraction", 1.0 * counts.peak_kv_blocks / sizing.kv_blocks);
  cache.set("preemptions", counts.preemptions);
}

void report_handover(const InferenceService& service, const ServeOutcome& served, const Record& record) {
  for (const auto& [key, pool] : {std::pair{"prefill", *served.prefill}, {"decode", served.own}}) {
    record.child(key).set("gpus", pool.gpus);
    record.child(key).set("busy_fraction", pool.busy_fraction());
  }
  report_pool(record.child("prefill"), service.pools().back(), *served.prefill);
  std::vector<double> seconds = service.transfers()->seconds();
  const Record transfers = record.child("kv_transfer");
  transfers.set("count", seconds.size());
  transfers.set("bytes", std::llround(service.transfers()->bytes()));
  spread_of(seconds).report(transfers.child("time_s"));
}

} // namespace

ServeOutcome measure_service(const InferenceService& service, const ServeConfig& config, double seconds) {
  const ServiceLog& log = service.log();
  std::int64_t input_tokens = 0;
  for (const ServedRequest& request : log.requests) {
    input_tokens +=
        request.ended && config.model.family != catalog::ModelFamily::resnet ? request.input_tokens : 0;
  }
  ServeOutcome served{.requests = log.now.answered,
                      .rejected_requests = std::ssize(log.requests) - log.now.answered,
                      .input_tokens = input_tokens,
                      .output_tokens = log.now.output_tokens,
                      .requests_per_s = log.now.answered / seconds,
                      .input_tokens_per_s = input_tokens / seconds,
                      .output_tokens_per_s = log.now.output_tokens / seconds,
                      .own = measure_pool(service.pools().front(), seconds)};
  if (config.prefill) {
    served.prefill = measure_pool(service.pools().back(), seconds);
  }
  const PoolOutcome prefill = served.prefill.value_or(PoolOutcome{});
  served.peak_bytes = std::max(served.own.peak_bytes, prefill.peak_bytes);
  served.gpus = served.own.gpus + prefill.gpus;
  served.idle_s = (served.own.idle_s * served.own.gpus + prefill.idle_s * prefill.gpus) / served.gpus;
  served.judge(log.requests, config);
  return served;
}

void report_service(const InferenceService& service, const ServeOutcome& served, const Record& record) {
  const ServiceLog& log = service.log();
  const ReplicaPool& own = service.pools().front();
  const ServeConfig& config = own.config();
  served.report(record);
  record.set("model", config.model.name);
  record.set("engine", config.engine.name);
  record.set("precision", name_of(config.precision));
  if (config.weights) {
    record.set("weights", name_of(*config.weights));
  }
  record.set("gpus", served.gpus);
  report_pool(record, own, served.own);
  if (served.prefill) {
    report_handover(service, served, record);
  }
  if (config.prefix_cache) {
    record.child("prefix_cache").set("hit_tokens", log.cached_tokens);
    record.child("prefix_cache").set("hit_rate", 1.0 * log.cached_tokens / served.input_tokens);
  }
  if (config.speculation) {
    const Record speculation = record.child("speculation");
    speculation.set("tokens", config.speculation->tokens);
    speculation.set("acceptance", config.speculation->acceptance);
    speculation.set("tokens_per_pass", log.decodes > 0 ? 1.0 * log.decoded_tokens / log.decodes : 0);
  }
  report_history(record.list("history"), log, own.sizing().kv_blocks * config.replicas * config.attention_dp);
}

} // namespace rackcast::workload

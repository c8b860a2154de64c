#include "tools/report/text/layout.h"
#include "tools/report/text/summary.h"

#include <cmath>

namespace rackcast::report {
namespace {

/// `pool` is a job, or its `prefill`.
std::string describe_replicas(const Record& pool, double gpus) {
  std::string layout = fmt::format("{} on {}", counted_at(pool, "replicas", "replica"),
                                   gpus == std::round(gpus) ? counted(std::llround(gpus), "GPU")
                                                            : fmt::format("{:.3g} GPUs", gpus));
  const Record parallel = pool.at("parallel");
  for (const std::string_view key : {"tp", "attention_dp", "pp", "ep"}) {
    const std::int64_t size = parallel.has(key) ? count_at(parallel, key) : 1;
    layout += size > 1 ? fmt::format(", {} {}", key, size) : "";
  }
  if (pool.has("instances") && count_at(pool, "instances") > 1) {
    layout += fmt::format(", {} instances each", count_at(pool, "instances"));
  }
  return layout;
}

std::string describe_deployment(const Record& job) {
  const std::string model =
      row("Model", "{}, {}, {}", printable(job.text("model")),
          job.has("weights") ? fmt::format("{} with {} weights", job.text("precision"), job.text("weights"))
                             : std::string{job.text("precision")},
          printable(job.text("engine")));
  if (!job.has("prefill")) {
    return model + row("Layout", describe_replicas(job, job.number("gpus")));
  }
  const auto line = [](std::string_view label, const Record& pool, const Record& use) {
    return row(label, "{}; {:.0f}% busy", describe_replicas(pool, use.number("gpus")),
               100 * use.number("busy_fraction"));
  };
  return model + line("Prefill", job.at("prefill"), job.at("prefill")) +
         line("Decode", job, job.at("decode"));
}

/// The limits and the cache are those of each group of attention_dp.
std::string_view in_each_group(const Record& pool) {
  return pool.has("parallel.attention_dp") && count_at(pool, "parallel.attention_dp") > 1 ? " in each group"
                                                                                          : "";
}

std::string describe_served(const Record& job) {
  const std::int64_t rejected = count_at(job, "rejected_requests");
  std::string text = row("Requests", "{} in {}, {} a second{}", format_count(count_at(job, "requests")),
                         format_seconds(job.number("time_s")), format_figure(job.number("requests_per_s")),
                         rejected > 0 ? fmt::format("; {} turned away", format_count(rejected)) : "");
  if (job.has("kv_cache")) {
    const double rate = job.number("output_tokens_per_s");
    text += row("Throughput", "{} output tokens/s, {} a GPU; {} input tokens/s", format_figure(rate),
                format_figure(rate / job.number("gpus")), format_figure(job.number("input_tokens_per_s")));
  }
  if (job.has("currency")) {
    const bool by_token = job.has("cost_per_million_tokens");
    text += row("Cost", "{:.3g} {} a million {}{}",
                job.number(by_token ? "cost_per_million_tokens" : "cost_per_million_requests"),
                printable(job.text("currency")), by_token ? "output tokens" : "requests",
                job.number("illustrative_prices") > 0 ? ", at illustrative prices" : "");
  }
  text += row("Batch", "{:.1f} requests on average{}, of up to {}", job.number("mean_batch"),
              in_each_group(job), format_count(count_at(job, "max_batch")));
  if (job.has("speculation")) {
    text += row("Speculation", "{:.2f} tokens a pass for each request, with a draft of {}",
                job.number("speculation.tokens_per_pass"), count_at(job, "speculation.tokens"));
  }
  if (job.has("prefix_cache")) {
    text +=
        row("Prefix cache", "{:.1f}% of input tokens were cached", 100 * job.number("prefix_cache.hit_rate"));
  }
  if (job.has("kv_transfer")) {
    const Record sent = job.at("kv_transfer");
    text += row("KV transfers", "{} in all; {} each on average, and {} at most",
                format_bytes(sent.number("bytes")), format_seconds(sent.number("time_s.mean")),
                format_seconds(sent.number("time_s.max")));
  }
  return text;
}

std::string describe_latencies(const Record& job) {
  const auto line = [&job](std::string_view label, std::string_view key) {
    std::string cells;
    for (const std::string_view column : {"mean", "p50", "p90", "p99", "max"}) {
      cells += fmt::format("{:>10} ",
                           key.empty() ? std::string{column} : format_seconds(job.at(key).number(column)));
    }
    cells.pop_back();
    return row(label, cells);
  };
  std::string text = line("Latency", "") + line("  in the queue", "queue_s");
  if (job.number("per_token_s.max") > 0) {
    text += line("  to the first token", "first_token_s") + line("  for each later token", "per_token_s");
  }
  return text + line("  to the whole answer", "latency_s");
}

std::string describe_target(const Record& job) {
  const Record target = job.at("target");
  const bool behind = target.number("met") == 0 && job.number("overloaded") > 0;
  std::string text = row("Target", "{} for {:g}% of requests{}", target.number("met") > 0 ? "met" : "MISSED",
                         target.number("percentile"), behind ? "; the queue keeps growing" : "");
  for (const auto& [key, label] : {std::pair{"first_token", "  first token"},
                                   {"per_token", "  each later token"},
                                   {"latency", "  whole answer"}}) {
    if (target.has(key)) {
      // Rounded down, so that a near miss does not read as a hit.
      text += row(label, "{:.2f}% within {}", std::floor(1e4 * target.at(key).number("attainment")) / 100,
                  format_seconds(target.at(key).number("limit_s")));
    }
  }
  return text;
}

/// `job` may be a job's `prefill`. The job took `seconds`.
std::string describe_serving_gpus(const Record& job, double seconds) {
  const auto percent = [&](std::string_view key) {
    return 100 * job.at("breakdown_s").number(key) / seconds;
  };
  const Record memory = job.at("memory");
  std::string text =
      row("Where the time goes",
          "{:.0f}% compute, {:.0f}% communication, {:.0f}% waiting for the host, {:.0f}% idle",
          percent("compute"), percent("exposed_communication"), percent("host"), percent("idle")) +
      row("Memory", "{} of weights and {} of activations, of {}",
          format_bytes(memory.number("weights_bytes")), format_bytes(memory.number("activations_bytes")),
          format_bytes(memory.number("capacity_bytes")));
  if (job.has("kv_cache")) {
    const std::int64_t preemptions = count_at(job, "kv_cache.preemptions");
    text += row("KV cache", "{} in {}, for {} tokens{}; {:.0f}% full at most{}",
                format_bytes(memory.number("kv_cache_bytes")), job.text("kv_cache.precision"),
                format_count(count_at(job, "kv_cache.tokens")), in_each_group(job),
                100 * job.number("kv_cache.peak_fraction"),
                preemptions > 0 ? "; " + counted(preemptions, "pre-emption") : "");
  }
  return text;
}

std::string summarise_serve(const Record& job) {
  const double seconds = job.number("time_s");
  const std::string text = describe_deployment(job) + describe_served(job) + describe_latencies(job) +
                           (job.has("target") ? describe_target(job) : "");
  if (!job.has("prefill")) {
    return text + describe_serving_gpus(job, seconds);
  }
  return text + "  On a GPU that prefills\n" + describe_serving_gpus(job.at("prefill"), seconds) +
         "  On a GPU that decodes\n" + describe_serving_gpus(job, seconds);
}

} // namespace

JobPresenter serve_presenter() {
  return {{"serve"}, summarise_serve};
}

} // namespace rackcast::report

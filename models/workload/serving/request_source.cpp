#include "models/workload/serving/request_source.h"

#include "models/workload/job/job_spec.h"
#include "sim/arithmetic.h"
#include "sim/io/format.h"
#include "sim/io/strings.h"
#include "sim/random.h"
#include "sim/settings/quantity.h"

#include <fmt/core.h>

#include <cmath>
#include <numeric>

namespace rackcast::workload {
namespace {

/// "100", "100/s", "100 req/s", "100rps" or "6000/min".
double read_request_rate(const Node& node) {
  const std::string text = lower_case(trim(node.text()));
  const std::string count = text.substr(0, text.find_first_not_of("0123456789.,_e+-"));
  std::string_view unit = trim(std::string_view{text}.substr(count.size()));
  for (const std::string_view noun : {"requests", "req"}) {
    unit = unit.starts_with(noun) ? trim(unit.substr(noun.size())) : unit;
  }
  unit = unit.empty() || unit == "rps" || unit == "qps" || unit == "hz" ? "/s"
         : unit == "rpm"                                                ? "/min"
                                                                        : unit;
  const std::optional<double> seconds =
      unit.starts_with('/') ? seconds_in_unit(unit.substr(1)) : std::nullopt;
  if (count.empty() || !seconds) {
    node.fail(fmt::format("'{}' is not a rate of requests; write it like 100/s or 6000/min",
                          printable(node.text().substr(0, 80))));
  }
  return Value<double>::read(Node::scalar(count, node.position()), {1e-6, 1e9}) / *seconds;
}

TokenRange read_token_range(const Node& node) {
  TokenRange range;
  if (!node.is_mapping()) {
    range.least = range.most = Value<int>::read(node, {1, most_request_tokens});
    return range;
  }
  Keys keys;
  keys.add("min", range.least, "The fewest tokens.").range(1, most_request_tokens).required();
  keys.add("max", range.most, "The most tokens.").range(1, most_request_tokens).required();
  keys.read(node);
  if (range.most < range.least) {
    node.nearest("max").fail("'max' is below 'min'; swap them");
  }
  return range;
}

void refuse_if(bool wrong, std::string_view key, const std::string& message) {
  if (wrong) {
    throw BadSetting(fmt::format("requests.{}", key), message);
  }
}

/// Whether the requests come at a trace's own times.
bool replays_times(const RequestSource& source) {
  return !source.trace.is_empty() && !source.per_second && !source.concurrency;
}

void check_arrivals(const RequestSource& source) {
  const bool replayed = replays_times(source);
  refuse_if(source.per_second && source.concurrency, "concurrency",
            "requests come either at a rate or from a fixed number of clients; remove one of the two");
  refuse_if(source.arrivals && !source.per_second, "arrivals",
            "'arrivals' spaces requests that come at a rate; give a rate, or remove it");
  refuse_if(source.burstiness && (!source.per_second || source.arrivals == ArrivalPattern::even),
            "burstiness",
            "'burstiness' shapes the random gaps at a rate; give a rate without even arrivals, or remove it");
  refuse_if(source.speedup && !replayed, "speedup",
            "'speedup' scales a trace's own times, which are not in use; remove it");
  refuse_if(source.time_unit && !replayed, "time_unit",
            "'time_unit' is for a trace's own times, which are not in use; remove it");
  refuse_if(source.duration && !source.per_second && !replayed, "duration",
            "'duration' needs a rate or a trace's times; give a rate, or a count in its place");
  refuse_if(source.trace.is_empty() && !source.count && !source.duration, "count",
            "say how many requests there are: give a count, a rate with a duration, or a trace");
  if (source.per_second && source.duration && !source.count) {
    const double expected = *source.per_second * source.duration->seconds();
    refuse_if(expected > 0.99 * most_requests, "duration",
              fmt::format("this comes to {:.3g} requests, and the limit is {}; shorten it", expected,
                          format_count(most_requests)));
  }
}

void check_lengths(const RequestSource& source, bool fixed_shape) {
  const bool traced = !source.trace.is_empty();
  for (const auto& [key, given] : {std::pair{"input_tokens", source.input_tokens.has_value()},
                                   {"output_tokens", source.output_tokens.has_value()}}) {
    refuse_if(traced && given, key, fmt::format("the trace gives each request's length; remove {}", key));
    refuse_if(!traced && !given && !fixed_shape, key,
              fmt::format("'{}' is missing; give a number, a {{min, max}} range, or a trace", key));
  }
  refuse_if(traced && source.shared_prefix, "shared_prefix",
            "a trace marks shared prefixes with its own hash_ids; remove shared_prefix");
  refuse_if(source.input_tokens && source.shared_prefix > source.input_tokens->least, "shared_prefix",
            "the shared prefix is part of every prompt, and is longer than the shortest; lower it, or raise "
            "input_tokens");
}

RequestTrace usable_trace(const RequestSource& source, bool fixed_shape, Warnings& warnings) {
  const std::string name = printable(source.trace.file().filename().string());
  RequestTrace trace = *source.recorded;
  warnings.add_all(trace.notes);
  if (!trace.unit_note.empty()) {
    warnings.add(trace.unit_note);
  }
  refuse_if(source.time_unit && !trace.unit, "time_unit",
            "the trace's times are not plain numbers, so they need no unit; remove time_unit");
  if (!trace.has_times && replays_times(source)) {
    refuse_if(source.speedup || source.duration, source.speedup ? "speedup" : "duration",
              "the trace has no times; name their column 'timestamp', or give a rate");
    warnings.add(fmt::format("{} has no column 'timestamp', so its requests all come at once", name));
  }
  const auto empty = std::erase_if(trace.entries, [fixed_shape](const RequestTrace::Entry& entry) {
    return entry.input_tokens == 0 || (entry.output_tokens == 0 && !fixed_shape);
  });
  refuse_if(trace.entries.empty(), "trace", "no request in the trace has both input and output tokens");
  if (empty > 0) {
    warnings.add(fmt::format("left out of {}: {} with no input or no output tokens", name,
                             counted(static_cast<std::int64_t>(empty), "request")));
  }
  return trace;
}

/// From the gamma distribution with a scale of 1, by Marsaglia and Tsang's method.
double draw_gamma(double shape, Random& random) {
  const double boost = shape < 1 ? std::pow(random.uniform(), 1 / shape) : 1;
  const double base = (shape < 1 ? shape + 1 : shape) - 1.0 / 3;
  for (;;) {
    const double normal = random.normal();
    const double cube = std::pow(1 + normal / std::sqrt(9 * base), 3);
    if (cube > 0 && -random.exponential(1) < normal * normal / 2 + base * (1 - cube + std::log(cube))) {
      return boost * base * cube;
    }
  }
}

int draw_length(TokenRange range, Random& random) {
  return range.least + static_cast<int>(random.below(range.most - range.least + 1));
}

} // namespace

void RequestSource::declare(Keys& keys) {
  keys.add("count", count,
           "How many requests there are. They come all at once, unless another key spaces them.")
      .range(1, most_requests)
      .respelled(decimal_amount)
      .otherwise("those of the duration or the trace");
  keys.custom("rate", "like `100/s` or `6000/min`", "The mean rate of arrival.",
              [this](const Node& node) { per_second = read_request_rate(node); });
  keys.add("duration", duration, "For how long requests arrive. The job then runs until all are answered.")
      .range(1e-6, 4e6);
  keys.add("arrivals", arrivals, "How requests at a rate are spaced.").otherwise("`poisson`");
  keys.add("burstiness", burstiness,
           "The shape of a gamma distribution of the gaps, as in vLLM's benchmark. Below 1, requests come in "
           "bursts.")
      .range(0.01, 1e6)
      .otherwise("1, which is Poisson");
  keys.add("concurrency", concurrency, "Clients that each send a request as soon as their last is answered.")
      .range(1, most_requests);
  keys.custom(
      "input_tokens", "whole number, or `{min, max}`",
      "The length of a prompt, or an even range to draw it from. An encoder's is its seq_len by default.",
      [this](const Node& node) { input_tokens = read_token_range(node); });
  keys.custom("output_tokens", "whole number, or `{min, max}`", "The length of an answer, likewise.",
              [this](const Node& node) { output_tokens = read_token_range(node); });
  keys.add("shared_prefix", shared_prefix, "How many of its input_tokens every prompt begins with alike.")
      .range(0, most_request_tokens)
      .otherwise("0");
  keys.custom("trace", "file",
              "A table or JSON lines of requests. With a rate or concurrency, only its lengths are used.",
              [this](const Node& node) { trace = Node::scalar(node.text(), node.position()); });
  keys.add("speedup", speedup, "How many times as fast the trace is replayed.")
      .range(1e-6, 1e9)
      .otherwise("1");
  keys.add("time_unit", time_unit, "Of a trace whose times are plain numbers.")
      .otherwise("as its columns suggest");
}

double RequestSource::draw_gap(double mean, Random& random) const {
  return burstiness ? mean * draw_gamma(*burstiness, random) / *burstiness : random.exponential(mean);
}

void RequestSource::load(const JobFiles& files) {
  if (!trace.is_empty()) {
    check_arrivals(*this);
    check_lengths(*this, false);
    recorded =
        std::make_shared<const RequestTrace>(files.request_trace(trace, time_unit, replays_times(*this)));
  }
}

std::shared_ptr<const PrefixBlocks> RequestSource::prefix_blocks() const {
  if (recorded) {
    refuse_if(!recorded->prefix_fault.empty(), "trace", recorded->prefix_fault);
    return recorded->prefixes;
  }
  if (!shared_prefix) {
    return nullptr;
  }
  auto blocks = std::make_shared<PrefixBlocks>();
  blocks->hashes.resize(ceil_div(*shared_prefix, blocks->block_tokens));
  std::iota(blocks->hashes.begin(), blocks->hashes.end(), 0);
  return blocks;
}

double RequestSource::least_count() const {
  const double traced = recorded ? static_cast<double>(recorded->entries.size()) : 0;
  if (!duration) {
    return count ? *count : traced;
  }
  return std::min<double>(per_second.value_or(0) * duration->seconds(), count.value_or(most_requests));
}

std::vector<ServedRequest> RequestSource::draw(std::uint64_t seed, std::optional<int> fixed_input,
                                               Warnings& warnings) const {
  check_arrivals(*this);
  check_lengths(*this, fixed_input.has_value());
  const std::vector<RequestTrace::Entry> traced =
      trace.is_empty() ? std::vector<RequestTrace::Entry>{}
                       : usable_trace(*this, fixed_input.has_value(), warnings).entries;
  const bool replayed = replays_times(*this);
  refuse_if(replayed && count > std::ssize(traced), "count",
            fmt::format("the trace has only {}; lower count, or give a rate to go round it again",
                        counted(std::ssize(traced), "request")));
  const std::size_t most = count ? *count : (replayed || !duration ? traced.size() : most_requests);

  Random gaps{seed, "arrivals"};
  Random inputs{seed, "inputs"};
  Random outputs{seed, "outputs"};
  const TokenRange input =
      input_tokens.value_or(TokenRange{fixed_input.value_or(1), fixed_input.value_or(1)});
  std::vector<ServedRequest> requests;
  double seconds = 0;
  for (std::size_t i = 0; i < most; ++i) {
    if (replayed) {
      seconds = traced[i].seconds / speedup.value_or(1);
    } else if (!arrival_seconds.empty()) {
      seconds = arrival_seconds.at(i);
    } else if (per_second) {
      seconds = arrivals == ArrivalPattern::even ? static_cast<double>(i) / *per_second
                                                 : seconds + draw_gap(1 / *per_second, gaps);
    }
    if (duration && seconds >= duration->seconds()) {
      break;
    }
    refuse_if(seconds > Time::horizon().seconds(), replayed ? "trace" : "rate",
              "these requests go on for longer than a run can, about 53 days; give a duration");
    const RequestTrace::Entry lengths =
        traced.empty() ? RequestTrace::Entry{0, draw_length(input, inputs),
                                             draw_length(output_tokens.value_or(TokenRange{}), outputs)}
                       : traced[i % traced.size()];
    requests.push_back(
        {Time::from_seconds(seconds), lengths.input_tokens, fixed_input ? 0 : lengths.output_tokens});
    requests.back().prefix = traced.empty() ? PromptPrefix{.tokens = shared_prefix.value_or(0)}
                                            : PromptPrefix{lengths.prefix.first_block, lengths.prefix.tokens,
                                                           static_cast<int>(i / traced.size())};
  }
  refuse_if(requests.empty(), "duration", "no request arrives in this time; raise the duration or the rate");
  return requests;
}

} // namespace rackcast::workload

#include "tools/plan/serving/layout_screen.h"

#include "sim/io/format.h"
#include "tools/plan/serving/fewest_replicas.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

namespace rackcast::plan {
namespace {

class LayoutScreen {
public:
  LayoutScreen(ServiceTrials& trials, const Demand& demand, const ScreenQuestion& question)
      : trials_(trials), service_(trials.service()), demand_(demand), question_(question),
        fixed_(question.role == PoolRole::prefill ? service_.fixed_prefill : service_.fixed_pool) {}

  ScreenFindings run() {
    const std::vector<ReplicaLayout> layouts = service_.layouts(fixed_);
    std::vector<ReplicaLayout> too_large;
    for (std::size_t i = 0; i < layouts.size(); ++i) {
      trials_.progress().report(1.0 * i / layouts.size(), "");
      if ((question_.exhaustive || !widening_has_stopped_paying(layouts[i])) && !examine(layouts[i])) {
        too_large.push_back(layouts[i]);
      }
    }
    // Data-parallel attention makes room without a pipeline, so the list has already tried that.
    const bool widens = std::ranges::max(layouts, {}, &ReplicaLayout::attention_dp).attention_dp >
                        layouts.front().attention_dp;
    for (const ReplicaLayout& layout : too_large) {
      if (question_.exhaustive || !widens || (found_.sized.empty() && layout.attention_dp == 1)) {
        examine_on_more_stages(layout);
      }
    }
    while (const std::optional<ReplicaLayout> next = untried_neighbour()) {
      examine(*next);
    }
    if (!found_.sized.empty() || !found_.rejected.empty()) {
      found_.first_error = nullptr;
    }
    return std::move(found_);
  }

private:
  /// The times that tp and attention_dp are doubled.
  using Doublings = std::pair<int, int>;

  [[nodiscard]] double best_gpus() const {
    double gpus = question_.most_gpus;
    for (const ScreenedLayout& each : found_.sized) {
      gpus = std::min(gpus, each.safe_gpus);
    }
    return gpus;
  }

  /// Whether the step that leads to `layout` last led to a worse layout that is out of the running. A step
  /// doubles tp or attention_dp, or gives tp a factor of two of attention_dp.
  bool widening_has_stopped_paying(const ReplicaLayout& layout) {
    const auto need_at = [&](Doublings step, int times) {
      const auto known = needs_.find({std::ldexp(layout.tp, -times * step.first),
                                      std::ldexp(layout.attention_dp, -times * step.second)});
      return known != needs_.end() ? std::optional{known->second} : std::nullopt;
    };
    for (const Doublings& step : {Doublings{1, 0}, Doublings{0, 1}, Doublings{1, -1}}) {
      if (step.second < 0 && layout.attention_dp == 1) {
        continue; // Its tokens need no dispatch, so the trend may not hold.
      }
      const std::optional<double> last = need_at(step, 1);
      const std::optional<double> before = need_at(step, 2);
      if (last && before && *last > *before &&
          *last > std::max(screen_error, question_.most_over_best) * best_gpus()) {
        needs_[{layout.tp, layout.attention_dp}] = screen_error * *last;
        pass_over(layout, "similar layouts did ever worse on the way to it");
        return true;
      }
    }
    return false;
  }

  /// Another number of stages, or of groups of experts, for a layout that leads.
  [[nodiscard]] std::optional<ReplicaLayout> untried_neighbour() const {
    for (const ScreenedLayout& leader : found_.sized) {
      const ReplicaLayout& layout = leader.pool.layout;
      // A pipeline of wider stages is slow to simulate, since its sends meet its stages' own exchanges.
      const bool may_deepen = question_.exhaustive || layout.devices() == layout.pp;
      for (const auto& next : {may_deepen ? service_.deeper(layout, fixed_) : std::nullopt,
                               service_.with_fewer_expert_groups(layout, fixed_)}) {
        if (next && !tried_.contains(*next)) {
          return next;
        }
      }
      if (!question_.exhaustive) {
        break;
      }
    }
    return std::nullopt;
  }

  /// For a layout that does not fit as it is.
  void examine_on_more_stages(const ReplicaLayout& layout) {
    if (const std::optional<ReplicaLayout> next = service_.deeper(layout, fixed_)) {
      std::erase_if(found_.rejected, [&](const RejectedLayout& one) { return one.layout == layout; });
      if (!examine(*next)) {
        examine_on_more_stages(*next);
      }
    }
  }

  /// Returns whether it fits in memory.
  bool examine(const ReplicaLayout& layout) {
    tried_.insert(layout);
    try {
      size(layout);
    } catch (const CannotFinish& failure) {
      trials_.progress().throw_if_stopped();
      reject(layout, failure.what());
      return false;
    } catch (const InputError&) {
      found_.first_error = found_.first_error ? found_.first_error : std::current_exception();
    }
    return true;
  }

  /// One of `replicas`. A replica that decodes has more than its part of the prefill, so that it sets the
  /// pace.
  [[nodiscard]] ServiceDesign one_of(const ReplicaLayout& layout, int replicas) const {
    constexpr double ample = 1.25;
    ServiceDesign design{{layout}, question_.prefill};
    if (design.prefill) {
      design.prefill->replicas = static_cast<int>(std::ceil(ample * design.prefill->replicas / replicas));
    }
    return design;
  }

  /// Why no number of replicas will do, if that is plain from a few requests that had one to themselves.
  [[nodiscard]] std::optional<std::string> too_slow(const ServiceVerdict& alone) const {
    // The sample is small, so only a clear miss counts.
    constexpr double standard_errors = 4;
    constexpr double clearly = 1.05;
    const workload::ServeOutcome& served = alone.served;
    const workload::LatencyTarget& target = demand_.target();
    const double share = demand_.share_to_meet();
    if (!served.target || demand_.reuses_prefixes()) {
      return std::nullopt;
    }
    const auto count = static_cast<double>(served.requests);
    const double least = share - standard_errors * std::sqrt(share * (1 - share) / count) - 2 / count;
    for (const workload::TargetOutcome::Limit& limit : served.target->limits) {
      if (limit.name != "per_token" && limit.attainment < least) {
        return alone.shortfall();
      }
    }
    const double token_s = served.per_token.p50;
    if (target.per_token && share >= 0.5 && token_s > clearly * target.per_token->seconds()) {
      return "a token takes " + format_seconds(token_s);
    }
    const double answer_s = token_s * (demand_.output_at_percentile() - 1);
    if (target.latency && answer_s > clearly * target.latency->seconds()) {
      return "a long answer takes " + format_seconds(answer_s);
    }
    return std::nullopt;
  }

  /// A full batch takes some times as long as one request, unless the target forbids it.
  [[nodiscard]] Lifetime guess_lifetime(const workload::ServeOutcome& alone) const {
    constexpr double usual_slowing = 3;
    if (!found_.sized.empty()) {
      return found_.sized.front().trial.verdict.lifetime;
    }
    const double most = demand_.target().per_token.value_or(Time::horizon()).seconds();
    return demand_.lifetime(usual_slowing * alone.first_token.mean,
                            std::min(usual_slowing * alone.per_token.mean, most));
  }

  /// The most replicas of `each` GPUs that are worth having.
  [[nodiscard]] int most_replicas(double each) const {
    const double gpus = std::min(question_.most_gpus, question_.most_over_best * best_gpus());
    return static_cast<int>(std::min<double>(gpus / each + 1e-9, demand_.most_replicas()));
  }

  void size(const ReplicaLayout& layout) {
    if (!service_.sliced() && most_replicas(layout.devices()) == 0) {
      pass_over(layout, "one replica has too many GPUs to win");
      return;
    }
    const ServiceTrial alone =
        trials_.run(one_of(layout, workload::most_requests), demand_.unloaded(), Surroundings::none);
    const workload::ServeOutcome& unloaded = alone.verdict.served;

    if (const std::optional<std::string> reason = too_slow(alone.verdict)) {
      reject(layout, "even one at a time, " + *reason);
      return;
    }
    const double each = alone.gpus() * layout.devices() / alone.design.devices();
    Lifetime lifetime = guess_lifetime(unloaded);
    constexpr double tolerance = 0.03;
    ReplicaRange range{.most = most_replicas(each), .tolerance = tolerance};
    // Against a rival, one simulation at the most that could win settles most layouts.
    range.start = !found_.sized.empty() && question_.most_over_best <= screen_error
                      ? range.most
                      : demand_.guess_replicas(question_.prefill ? 0 : unloaded.first_token.mean, lifetime,
                                               layout.attention_dp);
    std::map<int, ServiceTrial> made;
    const std::optional<int> fewest = fewest_replicas(range, [&](int replicas) {
      const auto share = [&](const Lifetime& known) { return demand_.share(replicas, known); };
      return attempt_of(made[replicas] = trials_.run_settled(one_of(layout, replicas), share, lifetime,
                                                             Surroundings::none));
    });
    fewest ? keep(layout, *fewest, each, made) : give_up(layout, each, made);
  }

  void keep(const ReplicaLayout& layout, int replicas, double each, const std::map<int, ServiceTrial>& made) {
    constexpr double narrowly = 1.03;
    const ServiceTrial& met = made.at(replicas);
    const double safe = std::max(1.0 * replicas, std::ceil(replicas * met.verdict.pressure * narrowly));
    ScreenedLayout sized{{layout, replicas}, replicas * each, safe * each, met};
    for (const auto& [fewer, trial] : made) {
      sized.clearly_too_few = trial.verdict.pressure > screen_error ? fewer : sized.clearly_too_few;
    }
    needs_.try_emplace({layout.tp, layout.attention_dp}, sized.gpus);
    found_.sized.push_back(std::move(sized));
    std::ranges::stable_sort(found_.sized, {}, [](const ScreenedLayout& one) {
      return std::pair{std::llround(1e6 * one.gpus), one.trial.verdict.pressure};
    });
  }

  void give_up(const ReplicaLayout& layout, double each, const std::map<int, ServiceTrial>& made) {
    if (made.empty()) {
      pass_over(layout, "one replica has too many GPUs to win");
      return;
    }
    const auto& [replicas, last] = *made.rbegin();
    needs_.try_emplace({layout.tp, layout.attention_dp}, replicas * each * last.verdict.pressure);
    const bool outrun = !last.idle && (!found_.sized.empty() || question_.has_rival);
    reject(layout, fmt::format("with {}, {}{}", counted(replicas, "replica"), last.verdict.shortfall(),
                               outrun ? ", and more would not win" : ""));
  }

  void pass_over(const ReplicaLayout& layout, const std::string& reason) {
    found_.rejected.push_back({layout, question_.role, reason, false});
  }

  void reject(const ReplicaLayout& layout, const std::string& reason) {
    found_.rejected.push_back({layout, question_.role, reason.substr(0, reason.find('\n'))});
  }

  ServiceTrials& trials_;
  const OpenService& service_;
  const Demand& demand_;
  const ScreenQuestion& question_;
  const FixedSizes& fixed_;
  ScreenFindings found_;
  std::set<ReplicaLayout> tried_;
  /// The GPUs that the first layout of each tp and attention_dp needs, or a guess at them.
  std::map<std::pair<double, double>, double> needs_;
};

} // namespace

ScreenFindings screen_layouts(ServiceTrials& trials, const Demand& demand, const ScreenQuestion& question) {
  return LayoutScreen{trials, demand, question}.run();
}

} // namespace rackcast::plan

#include "tools/plan/serving/service_search.h"

#include "sim/io/format.h"
#include "tools/plan/serving/whole_service.h"

#include <algorithm>
#include <cmath>

namespace rackcast::plan {
namespace {

constexpr double most_service_gpus = 8192;
/// Among this few layouts, the runners-up are sized too, up to so many times the best one's GPUs.
constexpr std::size_t few_layouts = 8;
constexpr double far_behind = 2;
constexpr double strictly_fewer = 0.999;
/// Runners-up are confirmed while the search has taken fewer events than this.
constexpr std::int64_t few_events = 500'000;

struct ServiceLead {
  ServiceCandidate candidate;
  TooFew too_few;
  double safe_gpus = 0;
  /// Its run in the scenario as it is written, once it has led.
  std::optional<ServiceTrial> as_written;

  /// Of two with equal GPUs, one that is known to work comes first.
  [[nodiscard]] auto rank() const {
    return std::tuple{std::llround(1e6 * candidate.gpus), !candidate.confirmed,
                      candidate.confirmed ? candidate.verdict.served.latency.p99
                                          : candidate.verdict.pressure};
  }
};

class ServiceSearch {
public:
  ServiceSearch(ServiceTrials& trials, const Demand& demand, bool exhaustive, double from, double to)
      : trials_(trials), service_(trials.service()), demand_(demand), exhaustive_(exhaustive), from_(from),
        to_(to) {}

  ServiceFindings run() {
    const bool few = exhaustive_ || service_.layouts(service_.fixed_pool).size() <= few_layouts;
    const double most_over_best = few ? far_behind : screen_error;
    if (service_.may_share) {
      screen_shared(most_over_best);
    }
    if (service_.may_separate) {
      const auto best = std::ranges::min_element(leads_, {}, &ServiceLead::safe_gpus);
      screen_separate(best == leads_.end() ? most_service_gpus : most_over_best * best->safe_gpus);
    }
    enter_part(0.6, 1, "the whole service");
    settle();
    std::ranges::stable_partition(found_.rejected, &RejectedLayout::simulated);
    for (const ServiceLead& lead : leads_) {
      found_.candidates.push_back(lead.candidate);
    }
    if (!leads_.empty()) {
      found_.as_written = *leads_.front().as_written;
      found_.error = nullptr;
    }
    return std::move(found_);
  }

private:
  void enter_part(double from, double to, std::string_view label) {
    trials_.progress().enter_part(std::lerp(from_, to_, from), std::lerp(from_, to_, to),
                                  printable(service_.name) + ", " + std::string{label});
  }

  ScreenFindings screen(const Demand& demand, const ScreenQuestion& question) {
    ScreenFindings screened = screen_layouts(trials_, demand, question);
    found_.rejected.insert(found_.rejected.end(), screened.rejected.begin(), screened.rejected.end());
    found_.error = found_.error ? found_.error : screened.first_error;
    return screened;
  }

  void add_lead(const ScreenedLayout& own, const ScreenedLayout* prefill) {
    ServiceLead lead{{{own.pool}, own.gpus, 1, own.trial.verdict}, {own.clearly_too_few}, own.safe_gpus};
    ServiceCandidate& candidate = lead.candidate;
    if (prefill != nullptr) {
      candidate.design.prefill = prefill->pool;
      candidate.gpus += prefill->gpus;
      lead.safe_gpus += prefill->gpus;
      lead.too_few.prefill = prefill->clearly_too_few;
    }
    // A router that looks at loads or caches does better than the turns that one replica's share stands for.
    const workload::ServeConfig& config = service_.config();
    if (config.routing.value_or(workload::RequestRouting::round_robin) !=
            workload::RequestRouting::round_robin ||
        !config.requests.per_second || demand_.reuses_prefixes()) {
      lead.too_few = {};
    }
    candidate.nodes = trials_.least_nodes(candidate.design);
    candidate.verdict.served.requests_per_s *= own.pool.replicas;
    candidate.verdict.served.output_tokens_per_s *= own.pool.replicas;
    leads_.push_back(std::move(lead));
  }

  void screen_shared(double most_over_best) {
    enter_part(0, 0.3, "one replica");
    const ScreenFindings shared =
        screen(demand_, {PoolRole::shared, {}, most_service_gpus, most_over_best, exhaustive_});
    for (const ScreenedLayout& each : shared.sized) {
      add_lead(each, nullptr);
    }
  }

  /// The pools' GPUs add up, so each is screened on its own. Prefill is sized closely, so its best will do.
  void screen_separate(double most_gpus) {
    const double most_over_best = exhaustive_ ? far_behind : strictly_fewer;
    constexpr std::size_t most_decode_layouts = 4;
    const std::size_t kept = exhaustive_ ? 3 : 1;
    enter_part(0.3, 0.4, "one prefill replica");
    const Demand prompts = demand_.prompts_only();
    const ScreenFindings prefill =
        screen(prompts, {PoolRole::prefill, {}, most_gpus, most_over_best, exhaustive_, !leads_.empty()});
    if (prefill.sized.empty()) {
      return;
    }
    enter_part(0.4, 0.6, "one decode replica");
    const ScreenedLayout& best = prefill.sized.front();
    const ScreenFindings decode = screen(demand_, {PoolRole::decode, best.pool, most_gpus - best.gpus,
                                                   most_over_best, exhaustive_, !leads_.empty()});
    for (std::size_t i = 0; i < std::min(kept, prefill.sized.size()); ++i) {
      for (std::size_t j = 0; j < std::min(most_decode_layouts, decode.sized.size()); ++j) {
        add_lead(decode.sized[j], &prefill.sized[i]);
      }
    }
  }

  /// Confirms leads until the first is confirmed and has run as written.
  void settle() {
    while (!leads_.empty()) {
      std::ranges::stable_sort(leads_, {}, &ServiceLead::rank);
      auto lead =
          std::ranges::find_if(leads_, [](const ServiceLead& one) { return !one.candidate.confirmed; });
      if (std::ranges::none_of(leads_, [](const ServiceLead& one) { return one.candidate.confirmed; })) {
        // A design that is sure to do well limits how far the others are followed.
        lead = std::ranges::min_element(leads_, {}, &ServiceLead::safe_gpus);
      } else if (lead == leads_.end() || (lead != leads_.begin() && !can_afford_more())) {
        lead = leads_.begin();
        if (lead->as_written) {
          return;
        }
      }
      try {
        lead->candidate.confirmed ? check(*lead) : confirm(*lead);
        continue;
      } catch (const CannotFinish& failure) {
        trials_.progress().throw_if_stopped();
        const ServiceDesign& design = lead->candidate.design;
        const std::string reason = failure.what();
        // Why a leader failed matters more than why the others did not lead.
        found_.rejected.insert(found_.rejected.begin() + failed_leads_++,
                               {design.pool.layout, design.prefill ? PoolRole::decode : PoolRole::shared,
                                reason.substr(0, reason.find('\n'))});
      } catch (const InputError&) {
        found_.error = found_.error ? found_.error : std::current_exception();
      }
      leads_.erase(lead);
    }
  }

  [[nodiscard]] bool can_afford_more() const { return exhaustive_ || trials_.events() < few_events; }

  [[nodiscard]] WholeService whole_service(const ServiceCandidate& candidate, double most_gpus) {
    const double devices = most_gpus * candidate.design.devices() / candidate.gpus;
    return {trials_, demand_, candidate.verdict.lifetime, static_cast<int>(devices + 1e-6)};
  }

  void confirm(ServiceLead& lead) {
    const auto rival =
        std::ranges::find_if(leads_, [](const ServiceLead& one) { return one.candidate.confirmed; });
    double most_gpus = most_service_gpus;
    if (rival != leads_.end()) {
      most_gpus = std::max(rival->candidate.gpus * (can_afford_more() ? far_behind : strictly_fewer),
                           lead.candidate.gpus);
    }
    adopt(lead, whole_service(lead.candidate, most_gpus).size(lead.candidate.design, lead.too_few));
  }

  void check(ServiceLead& lead) {
    WholeService whole = whole_service(lead.candidate, most_service_gpus);
    lead.as_written = whole.check_as_written(lead.candidate.design);
    if (lead.as_written->design.devices() > lead.candidate.design.devices()) {
      adopt(lead, whole.trial(lead.as_written->design));
    }
    lead.candidate.nodes = lead.as_written->nodes;
  }

  static void adopt(ServiceLead& lead, const ServiceTrial& trial) {
    lead.candidate = {trial.design, trial.gpus(), trial.nodes, trial.verdict, true};
  }

  ServiceTrials& trials_;
  const OpenService& service_;
  const Demand& demand_;
  bool exhaustive_;
  double from_;
  double to_;
  std::vector<ServiceLead> leads_;
  ServiceFindings found_;
  int failed_leads_ = 0;
};

} // namespace

ServiceFindings search_service(ServiceTrials& trials, const Demand& demand, bool exhaustive, double from,
                               double to) {
  return ServiceSearch{trials, demand, exhaustive, from, to}.run();
}

} // namespace rackcast::plan

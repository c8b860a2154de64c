#include "models/network/packet/episodes.h"

#include "sim/literals.h"

#include <set>

namespace rackcast::network::packet {
namespace {

/// A sender that takes longer still feels one crowding when the next comes.
constexpr Time brief_recovery = 10_ms;

/// Where NICs space their messages more widely than a message takes to arrive, one round holds up the next.
Time shortest_round(const Topology& topology, const Settings& settings) {
  constexpr double intervals = 100;
  const Time hop =
      topology.nic_count() > 0 ? topology.graph().link(topology.fabric().uplink(0)).latency : Time{};
  return settings.message_interval > hop + hop ? settings.message_interval * intervals : Time{};
}

} // namespace

Episodes::Episodes(Engine& engine, Nics& nics, const EventWheel& wheel, const Topology& topology,
                   const Settings& settings, Time recovery)
    : engine_(engine), nics_(nics), recovery_(recovery), shortest_(shortest_round(topology, settings)),
      surveyor_(nics, topology, settings, recovery > brief_recovery), tallies_(nics.fabric, wheel),
      shares_(surveyor_.whole_fabric() + 1), errors_s_(surveyor_.whole_fabric()) {}

Episodes::PatternId Episodes::describe(std::span<const Messages> messages, const Rehearse& rehearse) {
  footprints_.push_back(surveyor_.survey(messages, rehearse));
  return static_cast<PatternId>(footprints_.size() - 1);
}

template <class Visit>
void Episodes::for_each_neighbour(EpisodeId id, const Visit& visit) const {
  for (const Demand& demand : episodes_[id].footprint->demands) {
    for (const LinkShares::User& user : shares_.users(demand.link)) {
      if (user.episode != id) {
        visit(user.episode, demand.link);
      }
    }
  }
}

template <class Fits>
std::optional<std::vector<Episodes::EpisodeId>> Episodes::component_of(EpisodeId id, const Fits& fits) {
  std::vector<EpisodeId> found{id};
  std::set<EpisodeId> known{id};
  bool all_fit = true;
  for (std::size_t next = 0; next < found.size() && all_fit; ++next) {
    for_each_neighbour(found[next], [&](EpisodeId other, LinkId /*link*/) {
      if (episodes_[other].state == Episode::State::waiting && known.insert(other).second) {
        found.push_back(other);
        all_fit = all_fit && fits(episodes_[other]);
      }
    });
  }
  return all_fit ? std::optional{std::move(found)} : std::nullopt;
}

Episodes::EpisodeId Episodes::begin(const Round& round, Callback go_on) {
  hold_clock();
  const EpisodeId id = episodes_.acquire();
  Episode& episode = episodes_[id] = {.state = Episode::State::waiting,
                                      .round = round,
                                      .footprint = &footprints_[round.pattern],
                                      .history = &histories_[round.family],
                                      .go_on = go_on,
                                      .began = engine_.now(),
                                      .counted = engine_.now()};
  episode.seconds_alone = seconds_alone(episode);
  shares_.add(id, episode.footprint->demands, moved_);
  moved_.push_back(id);
  take_new_shares();
  for_each_neighbour(id, [&](EpisodeId other, LinkId /*link*/) {
    episode.had_company = episodes_[other].had_company = true;
  });

  if (strangers_ == 0 && episode.seconds_alone >= shortest_.seconds() && senders_ready(*episode.footprint) &&
      fits_beside_others(id) &&
      std::ranges::all_of(moved_, [this](EpisodeId each) { return may_wait_in_crowd(each); })) {
    episode.congests = !rehearsed(*episode.footprint);
    congesting_ += episode.congests ? 1 : 0;
  } else {
    const std::vector<EpisodeId> component = *component_of(id, [](const Episode&) { return true; });
    start_sending(id);
    std::ranges::for_each(std::span{component}.subspan(1), [this](EpisodeId each) { interrupt(each); });
  }
  set_timers();
  return id;
}

std::optional<double> Episodes::left_to_send(EpisodeId id) const {
  const Episode& episode = episodes_[id];
  return episode.state == Episode::State::waiting ? std::nullopt : std::optional{episode.unsent};
}

void Episodes::end(EpisodeId id) {
  hold_clock();
  Episode& episode = episodes_[id];
  if (episode.state == Episode::State::sending) {
    --sending_;
    count_progress(episode);
    learn_from(episode);
  }
  shares_.remove(id, episode.footprint->demands, moved_);
  episode = {};
  episodes_.release(id);
  take_new_shares();
  set_timers();
}

void Episodes::begin_stranger() {
  hold_clock();
  if (strangers_++ == 0) {
    interrupt_all();
  }
}

void Episodes::end_stranger() {
  hold_clock();
  --strangers_;
}

void Episodes::forget() {
  hold_clock();
  interrupt_all();
  changed_ = true;
  for (auto& [family, history] : histories_) {
    history = {};
  }
}

std::optional<double> Episodes::seconds_alone(const Episode& episode) const {
  if (rehearsed(*episode.footprint)) {
    return episode.footprint->idle_time->whole.seconds() * episode.round.share;
  }
  const std::optional<double> each = episode.history->seconds_for_each_unit(recovery_);
  return each ? std::optional{*each * episode.round.size} : std::nullopt;
}

/// A rehearsal knows nothing of a sender that has yet to recover from earlier congestion.
bool Episodes::senders_ready(const Footprint& footprint) const {
  const Time now = engine_.now() - nics_.fabric.statistics.skipped;
  return !rehearsed(footprint) || std::ranges::all_of(footprint.senders, [&](const auto& sender) {
    const Allowance allowance = nics_.queue_pairs()[sender.first].sender.control->allowance(now);
    return allowance.rate * full_load >= sender.second && allowance.window == Allowance{}.window;
  });
}

bool Episodes::fits_beside_others(EpisodeId id) const {
  const Footprint& own = *episodes_[id].footprint;
  bool fits = true;
  for_each_neighbour(id, [&](EpisodeId neighbour, LinkId link) {
    const Episode& other = episodes_[neighbour];
    fits = fits && !changed_ && own.paced && other.footprint->paced &&
           other.state != Episode::State::sending && own.traffic_class == other.footprint->traffic_class &&
           surveyor_.absorbs(link, shares_.queue_pairs(link));
  });
  return fits;
}

bool Episodes::may_wait_in_crowd(EpisodeId id) {
  // As shares of the job's time: the error that one family may bring, and all that leave by one port.
  constexpr double family_allowance = 0.005;
  constexpr double port_allowance = 0.02;
  constexpr double widest_ratio = 16;
  const Episode& episode = episodes_[id];
  if (!episode.slowdown || episode.state != Episode::State::waiting) {
    return true;
  }
  const History& history = *episode.history;
  const double error = history.crowding_error();
  const double seconds = episode.crowded_s + seconds_to_go(episode);
  if (!episode.footprint->fluid || recovery_ > brief_recovery ||
      error * (history.crowded_unseen_s + seconds) > family_allowance * compute_s_ ||
      std::ranges::any_of(episode.footprint->sending_ports, [&](LinkId port) {
        return errors_s_[port] + error * seconds > port_allowance * compute_s_;
      })) {
    return false;
  }
  // Packets show what a first crowding costs, unless a far longer episode would have to be sent for that.
  const auto work_of = [](const Episode& each) {
    return each.footprint->traffic.totals.packet_hops * each.round.share;
  };
  return history.crowded.weight > 0 || !component_of(id, [&](const Episode& other) {
           return work_of(other) <= widest_ratio * work_of(episode) &&
                  work_of(episode) <= widest_ratio * work_of(other);
         });
}

double Episodes::seconds_to_go(const Episode& episode) {
  return episode.left * *episode.seconds_alone *
         (episode.slowdown ? *episode.slowdown * episode.history->crowding_cost() : 1);
}

void Episodes::count_progress(Episode& episode) const {
  const Time now = engine_.now();
  const Time from = std::exchange(episode.counted, now);
  if (episode.slowdown) {
    episode.crowded_s += (now - from).seconds();
    episode.crowded_work_s += (now - from).seconds() / *episode.slowdown;
  }
  if (episode.state == Episode::State::waiting && now > from) {
    episode.left *= (*episode.ends - now).seconds() / (*episode.ends - from).seconds();
  }
}

void Episodes::take_new_shares() {
  std::ranges::sort(moved_);
  moved_.erase(std::ranges::unique(moved_).begin(), moved_.end());
  for (const EpisodeId id : moved_) {
    Episode& episode = episodes_[id];
    count_progress(episode);
    // One that is not paced never waits in company, unless it is left to run out.
    episode.slowdown = episode.footprint->paced ? shares_.slowdown(episode.footprint->demands) : std::nullopt;
  }
}

void Episodes::set_timers() {
  for (const EpisodeId id : moved_) {
    Episode& episode = episodes_[id];
    if (episode.state == Episode::State::waiting && (episode.footprint->fluid || !episode.ends)) {
      const Time ends = engine_.now() + Time::from_seconds(seconds_to_go(episode));
      if (std::exchange(episode.ends, ends) != ends) {
        engine_.at(ends, Callback::to<&Episodes::on_timer>(this, id));
      }
    }
  }
  moved_.clear();
}

void Episodes::on_timer(std::int64_t id) {
  Episode& episode = episodes_[id];
  if (episode.state == Episode::State::waiting && episode.ends == engine_.now()) {
    hold_clock();
    count_progress(episode);
    episode.unsent = 0;
    stop_waiting(episode);
    episode.state = Episode::State::waited;
    Callback{episode.go_on}();
  }
}

void Episodes::start_sending(EpisodeId id) {
  Episode& episode = episodes_[id];
  const Footprint& footprint = *episode.footprint;
  Statistics& statistics = nics_.fabric.statistics;
  episode.state = Episode::State::sending;
  episode.began = engine_.now();
  episode.crowded_s = episode.crowded_work_s = 0;
  if (sending_++ == 0) {
    statistics.episode_peak(statistics.all_ports()) = 0;
  }
  const bool sample_alone = !rehearsed(footprint) && !episode.had_company && episode.left == 1;
  const bool sample_crowded = footprint.fluid && !changed_;
  if (strangers_ > 0 || (!sample_alone && !sample_crowded)) {
    return;
  }
  episode.before = tallies_.read(footprint);
  for (const Tally::Entry& port : episode.before->ports) {
    if (std::ranges::none_of(shares_.users(port.link), [&](const LinkShares::User& user) {
          return user.episode != id && episodes_[user.episode].state == Episode::State::sending;
        })) {
      statistics.episode_peak(port.link) = 0;
    }
  }
}

/// What is left of a round pays its latency again, so one that has little else left runs out.
void Episodes::interrupt(EpisodeId id) {
  constexpr double least_on_wire = 0.05;
  Episode& episode = episodes_[id];
  count_progress(episode);
  const double latency =
      episode.congests ? 0 : episode.footprint->idle_time->latency.seconds() / *episode.seconds_alone;
  if (episode.ends == engine_.now() || episode.left <= latency ||
      (episode.congests && episode.round.on_wire.seconds() < least_on_wire * *episode.seconds_alone)) {
    return;
  }
  episode.unsent = (episode.left - latency) / (1 - latency);
  stop_waiting(episode);
  start_sending(id);
  episode.go_on();
}

void Episodes::interrupt_all() {
  for (EpisodeId id = 0; std::cmp_less(id, episodes_.extent()); ++id) {
    if (episodes_[id].state == Episode::State::waiting) {
      interrupt(id);
    }
    episodes_[id].before.reset();
  }
}

void Episodes::stop_waiting(Episode& episode) {
  const Footprint& footprint = *episode.footprint;
  History& history = *episode.history;
  const Time now = engine_.now();
  const double done = 1 - episode.unsent;
  congesting_ -= episode.congests ? 1 : 0;
  if (done == 0) {
    return;
  }
  tallies_.enter(footprint.traffic, done * episode.round.share, episode.began, now);
  if (footprint.first_queue && episode.began + footprint.first_queue->second <= now) {
    nics_.fabric.statistics.note_congestion(footprint.first_queue->first,
                                            episode.began + footprint.first_queue->second);
  }
  if (episode.congests && history.alone.weight > 0) {
    tallies_.enter(history.alone.tally, done * episode.round.size / history.alone.weight, episode.began, now);
  }
  if (episode.crowded_s > 0) {
    if (history.crowded.weight > 0) {
      tallies_.enter(history.crowded.tally, episode.crowded_s / history.crowded.weight, episode.began, now);
    }
    history.crowded_unseen_s += episode.crowded_s;
    const double error_s = episode.crowded_s * history.crowding_error();
    for (const LinkId port : footprint.sending_ports) {
      errors_s_[port] += error_s;
    }
  }
}

void Episodes::learn_from(const Episode& episode) {
  constexpr double least_crowded_share = 0.1;
  if (!episode.before) {
    return;
  }
  History& history = *episode.history;
  const double seconds = (engine_.now() - episode.began).seconds();
  const Tally tally =
      tallies_.since(*episode.before, *episode.footprint, episode.unsent * episode.round.share);
  if (!rehearsed(*episode.footprint)) {
    if (!episode.had_company) {
      history.add_alone(seconds, episode.round.size, tally);
    }
  } else if (episode.crowded_s > 0) {
    history.crowded.add(tally, episode.crowded_s);
    // Whatever it did not do on free links, it did in the crowd.
    const double work_s = episode.left * *episode.seconds_alone - (seconds - episode.crowded_s);
    if (std::min(work_s, episode.crowded_work_s) >= least_crowded_share * *episode.seconds_alone) {
      history.crowded.values.push_back(episode.crowded_work_s / work_s);
    }
  }
}

/// The packets' clock stands still while only congestion is being waited for, so that senders do not take the
/// time for a lull in which to recover. This is called before any of the counts below changes.
void Episodes::hold_clock() {
  const Time since = std::exchange(clock_held_until_, engine_.now());
  if (congesting_ > 0 && sending_ == 0 && strangers_ == 0) {
    nics_.fabric.statistics.skipped += engine_.now() - since;
  }
}

} // namespace rackcast::network::packet

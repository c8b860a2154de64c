#pragma once

#include "models/network/packet/history.h"
#include "models/network/packet/link_shares.h"
#include "models/network/packet/tallies.h"

#include <deque>

namespace rackcast::network::packet {

/// Decides which rounds of announced traffic need packets. An episode is one round while it is under way.
///
/// An episode is only waited for if its time is known, from a rehearsal or from earlier runs on the same
/// links. Paced episodes may share links. Where they overload one they go on at their fair shares, corrected
/// by what packets have shown, while the likely error stays small beside the job's time. Episodes that share
/// links are all waited for, or all sent as packets.
class Episodes final : public Recurrences {
public:
  /// `recovery` is the congestion control's recovery_time().
  Episodes(Engine& engine, Nics& nics, const EventWheel& wheel, const Topology& topology,
           const Settings& settings, Time recovery);

  PatternId describe(std::span<const Messages> messages, const Rehearse& rehearse) override;
  void expect_compute(Time time) override { compute_s_ += time.seconds(); }
  EpisodeId begin(const Round& round, Callback go_on) override;
  [[nodiscard]] std::optional<double> left_to_send(EpisodeId id) const override;
  void end(EpisodeId id) override;

  /// A transfer that was not announced is about to start, or has ended. Nothing is reused or learnt between.
  void begin_stranger();
  void end_stranger();
  /// A link or a NIC has changed, so what was learnt or rehearsed no longer holds.
  void forget();

private:
  struct Episode {
    enum class State { over, waiting, waited, sending };

    State state = State::over;
    Round round;
    const Footprint* footprint = nullptr;
    History* history = nullptr;
    Callback go_on;
    /// Of the whole round on idle links, if that is known.
    std::optional<double> seconds_alone;
    /// As LinkShares has it.
    std::optional<double> slowdown;
    /// The share of that time which is left or, once it is sending, was left to the packets.
    double left = 1;
    /// The same of its bytes, once it has ceased to wait.
    double unsent = 1;

    /// Since it began to wait or to send, and up to `counted`: its seconds on overloaded links, and what
    /// those would come to on idle ones by fair shares.
    Time began;
    Time counted;
    double crowded_s = 0;
    double crowded_work_s = 0;
    /// While it waits.
    std::optional<Time> ends;
    bool congests = false;
    /// While it sends: the counters at the start, if it may become a sample, and whether it has shared a
    /// link.
    std::optional<Tally> before;
    bool had_company = false;
  };

  template <class Visit>
  void for_each_neighbour(EpisodeId id, const Visit& visit) const;
  /// Those that are joined to `id` by shared links, with itself. Stops at the first that `fits` refuses.
  template <class Fits>
  std::optional<std::vector<EpisodeId>> component_of(EpisodeId id, const Fits& fits);

  [[nodiscard]] bool rehearsed(const Footprint& footprint) const { return footprint.idle_time && !changed_; }
  [[nodiscard]] std::optional<double> seconds_alone(const Episode& episode) const;
  [[nodiscard]] bool senders_ready(const Footprint& footprint) const;
  [[nodiscard]] bool fits_beside_others(EpisodeId id) const;
  [[nodiscard]] bool may_wait_in_crowd(EpisodeId id);
  [[nodiscard]] static double seconds_to_go(const Episode& episode);

  void count_progress(Episode& episode) const;
  void take_new_shares();
  void set_timers();
  void on_timer(std::int64_t id);
  void start_sending(EpisodeId id);
  void interrupt(EpisodeId id);
  void interrupt_all();
  void stop_waiting(Episode& episode);
  void learn_from(const Episode& episode);
  void hold_clock();

  Engine& engine_;
  Nics& nics_;
  Time recovery_;
  /// Of the rounds that may be waited for.
  Time shortest_;
  Surveyor surveyor_;
  Tallies tallies_;
  LinkShares shares_;
  std::deque<Footprint> footprints_;
  std::unordered_map<std::int64_t, History> histories_;
  Pool<Episode> episodes_;
  /// Those whose shares are about to change.
  std::vector<EpisodeId> moved_;
  bool changed_ = false;

  double compute_s_ = 0;
  /// By a NIC's link: the likely error of all that has left by it without packets.
  std::vector<double> errors_s_;

  int strangers_ = 0;
  int sending_ = 0;
  /// Those that are waited for, though they congest their links.
  int congesting_ = 0;
  Time clock_held_until_;
};

} // namespace rackcast::network::packet

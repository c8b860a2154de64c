#include "models/network/packet/congestion_control.h"

namespace rackcast {
namespace {

class LineRate final : public CongestionControl {
public:
  void on_feedback(Time /*now*/, const Feedback& /*feedback*/) override {}
  Allowance allowance(Time /*now*/) override { return {Rate::unlimited()}; }
};

class NoControl final : public ControlScheme {
public:
  void declare(Keys& /*keys*/) override {}
  [[nodiscard]] ControlNeeds needs() const override { return {.settling_time = Time{}}; }
  [[nodiscard]] std::unique_ptr<CongestionControl> make(Rate /*line_rate*/,
                                                        Time /*round_trip*/) const override {
    return std::make_unique<LineRate>();
  }
};

} // namespace

std::unique_ptr<ControlScheme> make_no_control() {
  return std::make_unique<NoControl>();
}

} // namespace rackcast

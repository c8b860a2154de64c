#pragma once

#include "validation/acceptance/known_errors.h"
#include "validation/acceptance/wiring.h"

namespace rackcast::validation {

/// One band of sizes of one curve. Each figure is a median over its rows, so that a spike or a sag at one
/// size moves nothing.
struct BandVerdict {
  enum class State { healthy, at_line_rate, slow, too_fast, not_judged };

  SizeBand band = SizeBand::large;
  State state = State::not_judged;
  int rows = 0;
  /// Its time over the model's and over its siblings', less one.
  double over_model = 0;
  std::optional<double> over_siblings;
  /// The most that each may be. The model's is absent where the model is no standard.
  std::optional<double> model_limit;
  double sibling_limit = 0;
  std::optional<KnownErrors::Found> known_error;
  /// Its rate over Wiring::line_rate.
  std::optional<double> line_share;

  [[nodiscard]] bool lags_model() const { return model_limit && over_model > *model_limit; }
  [[nodiscard]] bool lags_siblings() const { return over_siblings && *over_siblings > sibling_limit; }
};
constexpr auto names_of(BandVerdict::State /*tag*/) {
  return std::array{"healthy", "at_line_rate", "slow", "too_fast", "not_judged"};
}

struct CurveVerdict {
  Curve curve;
  std::optional<Wiring> wiring;
  /// Those in which it has rows.
  std::vector<BandVerdict> bands;
  /// Why the model is no standard for it. Empty if it is one.
  std::string model_excuse;
  /// Its fastest row, if the hardware cannot be that fast.
  const Case* impossible = nullptr;

  [[nodiscard]] std::vector<SizeBand> bands_that_are(BandVerdict::State state) const;
  [[nodiscard]] std::vector<SizeBand> slow_bands() const { return bands_that_are(BandVerdict::State::slow); }
};

/// Judges each band of each curve by itself. All rows have been predicted, and `tolerance` is a fraction.
std::vector<CurveVerdict> judge_curves(std::vector<Curve> curves, const KnownErrors& known,
                                       const Catalog& catalog, double tolerance);

/// A collective's size over its measured time, in bytes a second.
double measured_rate_of(const Case& each);

} // namespace rackcast::validation

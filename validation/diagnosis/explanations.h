#pragma once

#include "validation/diagnosis/effects.h"

namespace rackcast::validation::diagnosis {

/// One defect on one part, at the severity that suits the readings best.
struct Explanation {
  const Defect* defect;
  Part part;
  /// The part's healthy rate over its present one. For a defect without a severity, the factor on its effect.
  double severity = 1;
  /// Logarithms of odds against a healthy cluster: of the readings at that severity, and of the explanation
  /// over all severities, with how common such a defect is.
  double likelihood = 0;
  double odds = 0;
  /// Whether it accounts for the slow readings, and no other reading contradicts it.
  bool fits = false;
};

/// Weighs single defects against the readings around one fault.
///
/// A reading's excess is the sum of the model's error on its benchmark, the defect's effect and noise, all
/// normally distributed. Siblings that the defect leaves alone pin the model's error down; without any, the
/// error is free within its usual size, and only the shape across benchmarks tells defects apart.
class Explainer {
public:
  /// `own` are the slow readings of this fault. Other slow ones are left out.
  Explainer(const Evidence& evidence, Effects& effects, std::span<const std::size_t> own);

  /// Every defect on the hosts given, or on all hosts at once, that slows one of the fault's readings. The
  /// likeliest comes first.
  [[nodiscard]] std::vector<Explanation> rank(std::span<const std::string> hosts) const;

  /// The logarithm of the factor by which an explanation slows a reading.
  [[nodiscard]] double effect_on(std::size_t reading, const Explanation& explanation) const;
  /// Whether a reading is no slower than the explanation allows.
  [[nodiscard]] bool accounts_for(std::size_t reading, const Explanation& explanation) const;

private:
  /// Of some excesses.
  struct Sums {
    double count = 0;
    double sum = 0;
    double squares = 0;

    void add(double value);
    [[nodiscard]] Sums without(const Sums& some) const;
    /// The sum of their squared distances from their mean.
    [[nodiscard]] double scatter() const { return squares - sum * sum / count; }
  };
  /// The readings of one benchmark that a defect would slow.
  struct Exposure {
    std::size_t benchmark;
    const Effect* effect;
    Sums readings;
    bool has_slow = false;

    /// Runs whose hosts share a leaf escape a defect of the fabric, and rows do not say whether they do.
    [[nodiscard]] bool may_escape(const Defect& defect) const {
      return !has_slow && defect.place == Defect::Place::fabric;
    }
  };
  /// The mean and variance of a normal distribution.
  struct Normal {
    double mean;
    double variance;
  };

  [[nodiscard]] bool exposes(const Reading& reading, const Defect& defect, const Part& part) const;
  [[nodiscard]] std::vector<Exposure> exposures(const Defect& defect, const Part& part) const;
  /// The model's error on a benchmark, given some healthy readings.
  [[nodiscard]] Normal model_error(std::size_t benchmark, const Sums& healthy) const;
  /// Of how far the mean of the exposed readings lies from where `effect` puts them.
  [[nodiscard]] Normal miss(const Exposure& exposure, const Defect& defect, double effect) const;
  /// Of one reading about the mean of those that are exposed with it.
  [[nodiscard]] double variance_of_reading(std::size_t benchmark, const Defect& defect, double effect) const;
  [[nodiscard]] double log_likelihood(const Exposure& exposure, const Defect& defect, double effect) const;
  [[nodiscard]] bool fits(std::span<const Exposure> exposed, const Explanation& explanation) const;
  void consider(const Defect& defect, const Part& part, double chance, std::vector<Explanation>& found) const;

  const Evidence& evidence_;
  Effects& effects_;
  std::vector<std::size_t> own_;
  /// By reading, whether it is weighed; and by benchmark, the sums of those that are.
  std::vector<bool> weighed_;
  std::vector<Sums> totals_;
};

} // namespace rackcast::validation::diagnosis

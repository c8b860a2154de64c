#include "validation/fit/folds.h"

#include "validation/grouping.h"
#include "validation/rows/serving_columns.h"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <numeric>
#include <set>

namespace rackcast::validation {
namespace {

using RowList = std::vector<std::size_t>;

RowList every_row(std::span<const RowPlace> places) {
  RowList rows(places.size());
  std::iota(rows.begin(), rows.end(), 0);
  return rows;
}

/// None unless there are several.
std::vector<Fold> folds_by(std::span<const RowPlace> places, std::string RowPlace::* name,
                           std::string_view by) {
  // Each fold costs a fit, so operations beyond this many share one.
  constexpr std::size_t most_folds = 6;
  std::vector<Fold> folds;
  std::size_t count = 0;
  for (const auto& [value, rows] :
       group_by(every_row(places), [&](std::size_t row) { return places[row].*name; })) {
    Fold& fold = count < most_folds ? folds.emplace_back(Fold{by}) : folds[count % most_folds];
    fold.name += (count++ < most_folds ? "" : ", ") + value;
    fold.rows.insert(fold.rows.end(), rows.begin(), rows.end());
  }
  return folds.size() > 1 ? folds : std::vector<Fold>{};
}

/// Cuts `rows` into up to `parts` ranges of sizes. The rows of one size stay together.
std::vector<Fold> size_ranges(std::span<const RowPlace> places, const RowList& rows, std::size_t parts) {
  std::set<double> distinct;
  for (const std::size_t row : rows) {
    distinct.insert(places[row].size);
  }
  const std::vector<double> sizes{distinct.begin(), distinct.end()};
  parts = std::min(parts, sizes.size());
  std::vector<Fold> folds;
  for (std::size_t part = 0; part < parts; ++part) {
    const double low = sizes[part * sizes.size() / parts];
    const double high = sizes[(part + 1) * sizes.size() / parts - 1];
    Fold& fold = folds.emplace_back(Fold{"sizes", fmt::format("{:.0f} to {:.0f}", low, high)});
    std::ranges::copy_if(rows, std::back_inserter(fold.rows), [&](std::size_t row) {
      return places[row].size >= low && places[row].size <= high;
    });
  }
  return folds;
}

/// For rows of one operation in one band.
std::vector<Fold> thirds(std::span<const RowPlace> places) {
  constexpr std::size_t most_parts = 3;
  std::vector<Fold> folds = size_ranges(places, every_row(places), most_parts);
  if (folds.size() > 1) {
    return folds;
  }
  folds.clear();
  // The measured columns of one row stay together.
  RowList starts = every_row(places);
  std::erase_if(starts, [places](std::size_t place) { return places[place].repeats_row; });
  const std::size_t count = starts.size();
  starts.push_back(places.size());
  const std::size_t parts = count > 1 ? std::min(most_parts, count) : 0;
  for (std::size_t part = 0; part < parts; ++part) {
    const std::size_t first = starts[part * count / parts];
    RowList rows(starts[(part + 1) * count / parts] - first);
    std::iota(rows.begin(), rows.end(), first);
    folds.push_back({"rows", fmt::format("part {} of {}", part + 1, parts), std::move(rows)});
  }
  return folds;
}

std::vector<Fold> with_operations(std::span<const RowPlace> places, const std::vector<Fold>& by_size) {
  std::vector<Fold> folds = folds_by(places, &RowPlace::operation, "operation");
  if (by_size.size() > 1) {
    folds.insert(folds.end(), by_size.begin(), by_size.end());
  }
  return folds.empty() ? thirds(places) : folds;
}

/// Prompts of other lengths stress other parts of an engine, as other operations do. Load stands for size.
RowPlace place_of_service(const Case& each) {
  const double load = requests_in_flight(each.row);
  return {fmt::format("{}, {}", each.row.text("model"), each.kind->size_of(each.row)),
          load < 9    ? "up to 8 requests at once"
          : load < 33 ? "9 to 32 requests at once"
                      : "over 32 requests at once",
          load};
}

} // namespace

RowPlace RowPlace::of(const Case& each) {
  const Row& row = each.row;
  if (each.kind->is_serving()) {
    return place_of_service(each);
  }
  std::string operation{each.kind->name};
  if (row.has("op") || row.has("kernel") || row.has("model")) {
    operation = row.text(row.has("op") ? "op" : row.has("kernel") ? "kernel" : "model");
  } else if (row.has("dtype")) {
    operation += fmt::format(" {}", row.text("dtype"));
  }
  const std::string_view band = each.kind->size_of(row);
  return {std::move(operation), std::string{band.empty() ? "not stated" : band},
          row.get_or(each.kind->sizes.column, 0.0)};
}

std::vector<Fold> whole_folds(std::span<const RowPlace> places) {
  return with_operations(places, folds_by(places, &RowPlace::band, "sizes"));
}

std::vector<Fold> half_band_folds(std::span<const RowPlace> places) {
  std::vector<Fold> halves;
  for (const auto& [band, rows] :
       group_by(every_row(places), [&](std::size_t row) { return places[row].band; })) {
    std::ranges::move(size_ranges(places, rows, 2), std::back_inserter(halves));
  }
  return with_operations(places, halves);
}

} // namespace rackcast::validation

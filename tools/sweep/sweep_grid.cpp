#include "tools/sweep/sweep_grid.h"

#include "models/scenario/cluster_source.h"
#include "models/scenario/handles.h"
#include "models/scenario/read/named_files.h"
#include "models/scenario/read/read_scenario.h"
#include "models/scenario/simulate.h"
#include "sim/hash.h"
#include "sim/io/format.h"
#include "sim/io/memory_limit.h"
#include "sim/io/strings.h"
#include "sim/io/text_file.h"
#include "sim/settings/yaml.h"

#include <fmt/core.h>

#include <algorithm>

namespace rackcast::sweep {
namespace {

constexpr std::size_t most_sweep_points = 100'000;

[[noreturn]] void refuse_axis(std::string_view text, std::string_view message) {
  throw InputError(fmt::format("--vary {}: {}", printable(text.substr(0, 200)), message));
}

std::vector<std::string_view> split_outside_brackets(std::string_view text) {
  std::vector<std::string_view> parts;
  std::size_t start = 0;
  int depth = 0;
  char quote = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char letter = text[i];
    if (quote != 0) {
      quote = letter == quote ? '\0' : quote;
    } else if ((letter == '"' || letter == '\'') &&
               (i == start || std::string_view{" [{,"}.find(text[i - 1]) != std::string_view::npos)) {
      quote = letter;
    } else if (letter == '[' || letter == '{') {
      ++depth;
    } else if (letter == ']' || letter == '}') {
      --depth;
    } else if (letter == ',' && depth == 0) {
      parts.push_back(trim(text.substr(start, i - start)));
      start = i + 1;
    }
  }
  parts.push_back(trim(text.substr(start)));
  return parts;
}

/// Whether the value is a range of whole numbers, which it then adds.
bool add_range(std::string_view text, std::string_view value, std::vector<std::string>& values) {
  const std::size_t dots = value.find("..");
  if (dots == std::string_view::npos) {
    return false;
  }
  const auto first = to_index(trim(value.substr(0, dots)));
  const auto last = to_index(trim(value.substr(dots + 2)));
  if (!first || !last) {
    return false;
  }
  if (*last < *first || *last - *first + values.size() >= most_sweep_points) {
    refuse_axis(text, fmt::format("a range runs upwards, like 1..20, and a sweep has at most {} points",
                                  format_count(most_sweep_points)));
  }
  for (std::size_t step = 0; step <= *last - *first; ++step) {
    values.push_back(std::to_string(*first + step));
  }
  return true;
}

std::string as_cell(std::string_view text) {
  std::string cell;
  for (const std::string_view line : split(text, '\n')) {
    cell += (cell.empty() ? "" : "; ") + printable(trim(line));
  }
  return cell;
}

/// Adds the numbers and words in `record`. Lists hold flows, links and series, so only `jobs` is entered
/// unless it is asked for by name.
void add_cells(std::string& row, const Record& record, const std::string& path, bool enter_list) {
  const std::vector<std::string> keys = record.keys();
  if (keys.size() == 1 && keys[0].empty()) {
    const std::string json = record.json();
    row += fmt::format("\t{}\t{}", as_cell(path), json.starts_with('"') ? as_cell(record.text("")) : json);
    return;
  }
  if (keys.empty() || (keys[0] == "0" && !enter_list)) {
    return;
  }
  for (const std::string& key : keys) {
    const bool left_out = path.empty() && (key == "engine" || key == "version");
    if (!left_out && !key.empty() && record.has(key)) {
      add_cells(row, record.at(key), path.empty() ? key : fmt::format("{}.{}", path, key), key == "jobs");
    }
  }
}

std::string row_of(const Record& result, const std::vector<std::string>& columns) {
  std::string row = "ok\t";
  if (columns.empty()) {
    add_cells(row, result, "", false);
  }
  for (const std::string& column : columns) {
    if (column != "warnings" && column != "plugins" && result.has(column)) {
      add_cells(row, result.at(column), column, true);
    }
  }
  std::string chosen;
  for (const Record& plugin : result.items("plugins")) {
    if (plugin.size("policies") > 0) {
      chosen += (chosen.empty() ? "" : " | ") + plugin.text("library");
    }
  }
  row += result.has("plugins") ? "\tplugins\t" + chosen : "";
  std::string warnings;
  for (const Record& warning : result.items("warnings")) {
    warnings += (warnings.empty() ? "" : " | ") + as_cell(warning.text(""));
  }
  return row + "\twarnings\t" + warnings;
}

/// Whether the first path is the second, or lies inside it.
bool lies_within(std::string_view first, std::string_view second) {
  const std::vector<std::string_view> a = split(first, '.');
  const std::vector<std::string_view> b = split(second, '.');

  return std::ranges::mismatch(a, b, same_name).in2 == b.end();
}

} // namespace

SweepAxis parse_sweep_axis(std::string_view text) {
  const std::string clean = clean_text(std::string{text}, "--vary");
  const std::size_t equals = clean.find('=');
  if (equals == std::string::npos) {
    refuse_axis(text, "write it as PATH=A,B,C, like cluster.nodes=16,32,64");
  }
  SweepAxis axis{std::string{trim(std::string_view{clean}.substr(0, equals))}};
  for (const std::string_view value : split_outside_brackets(std::string_view{clean}.substr(equals + 1))) {
    if (value.empty()) {
      refuse_axis(text, "a value is empty; remove the stray comma, and quote the whole if it has spaces");
    }
    if (!axis.values.empty() && value.size() >= 3 && value[0] == '0' && to_index(value.substr(0, 3))) {
      refuse_axis(text, "a comma ends a value, so write numbers without commas, like 1024");
    }
    if (!add_range(text, value, axis.values)) {
      axis.values.emplace_back(value);
    }
  }
  return axis;
}

std::uint64_t fingerprint_of_plugins(const Scenario& scenario) {
  std::uint64_t hash = 0;
  for (const auto& library : HandleAccess::plugins(scenario)) {
    hash = hash_of(hash, library->file, fingerprint_of_file(library->file));
  }
  return hash;
}

SweepGrid::SweepGrid(const Scenario& scenario, std::vector<SweepAxis> axes, std::vector<std::string> columns,
                     bool exact, std::uint64_t program)
    : document_(HandleAccess::document(scenario)), plugins_(HandleAccess::plugins(scenario)),
      ledger_(document_.ledger() ? document_.ledger() : std::make_shared<FileLedger>()),
      axes_(std::move(axes)), columns_(std::move(columns)), exact_(exact),
      key_(hash_of(to_yaml(document_), exact, program, fingerprint_of_plugins(scenario))) {
  constexpr std::size_t longest_path = 1000;
  for (const std::string& column : columns_) {
    key_ = hash_of(key_, column);
  }
  const auto& origin = document_.position().source;
  const std::filesystem::path folder = origin ? origin->directory : std::filesystem::path{};
  // The same text in another folder names other files.
  key_ = hash_of(key_, folder.lexically_normal() == "." ? "" : folder.lexically_normal().native());
  for (const SweepAxis& axis : axes_) {
    if (axis.values.empty() || axis.path.size() > longest_path) {
      refuse_axis(axis.path, "give a path and at least one value, like cluster.nodes=16,32,64");
    }
    for (const SweepAxis& earlier : std::span{axes_.data(), &axis}) {
      if (lies_within(earlier.path, axis.path)) {
        refuse_axis(axis.path,
                    fmt::format("this would undo the earlier --vary {}; vary a key once, and after "
                                "any mapping that holds it",
                                printable(earlier.path)));
      }
    }
    if (axis.values.size() > most_sweep_points / size_) {
      refuse_axis(axis.path, fmt::format("this makes more than {} points; split the sweep",
                                         format_count(most_sweep_points)));
    }
    size_ *= axis.values.size();
    std::vector<Setting>& settings = settings_.emplace_back();
    for (const std::string& text : axis.values) {
      const Node value = parse_yaml_value(
          text, {printable(fmt::format("{}={}", axis.path, text).substr(0, 200)), folder, ledger_});
      settings.push_back({value, hash_of(axis.path, text)});
    }
  }
}

std::vector<std::size_t> SweepGrid::place_of(std::size_t point) const {
  std::vector<std::size_t> place(axes_.size());
  for (std::size_t axis = axes_.size(); axis-- > 0; point /= axes_[axis].values.size()) {
    place[axis] = point % axes_[axis].values.size();
  }
  return place;
}

std::uint64_t SweepGrid::key_of(std::size_t point) const {
  const std::vector<std::size_t> place = place_of(point);
  std::uint64_t key = key_;
  for (std::size_t axis = 0; axis < axes_.size(); ++axis) {
    key = hash_of(key, settings_[axis][place[axis]].key);
  }
  return key;
}

Node SweepGrid::document_at(const std::vector<std::size_t>& place) const {
  Node document = document_;
  for (std::size_t axis = 0; axis < axes_.size(); ++axis) {
    document = scenario::with_setting(document, axes_[axis].path, settings_[axis][place[axis]].value);
  }
  return document;
}

void SweepGrid::enter_files(const std::function<bool()>& go_on) const {
  const auto is_pipe = [](const InputPath& file) {
    std::error_code absent;
    return std::filesystem::is_other(std::filesystem::status(file, absent));
  };
  for (std::size_t axis = 0; axis < axes_.size(); ++axis) {
    std::vector<std::size_t> place(axes_.size());
    for (const Setting& setting : settings_[axis]) {
      if (!go_on()) {
        throw CannotFinish("stopped before the first point");
      }
      const std::vector<InputPath> files = scenario::enter_named_files(
          setting.value, std::string_view{axes_[axis].path}.substr(axes_[axis].path.rfind('.') + 1));
      // A pipe can be read only once.
      if (!files.empty() && std::ranges::none_of(files, is_pipe)) {
        try {
          const Node document = document_at(place);
          scenario::read_scenario(document,
                                  HandleAccess::catalog_for(HandleAccess::scenario(document, plugins_)));
        } catch (const Error&) {
          ledger_->check(); // Any other failure is the point's own, and goes into its row.
        }
      }
      ++place[axis];
    }
  }
}

std::optional<FinishedPoint> SweepGrid::run(std::size_t point, const std::function<bool()>& go_on) const {
  PointInputs inputs;
  std::set<std::pair<std::filesystem::path, std::filesystem::path>> found;
  const auto note = [&](const std::filesystem::path& file, const std::filesystem::path& folder) {
    if (!inputs.files.contains(file)) {
      inputs.files[file].fingerprint = fingerprints_->of(file, *ledger_);
    }
    if (!folder.empty() && found.emplace(folder, file).second) {
      inputs.files[folder].found += hash_of(file.native());
    }
    ledger_->add_input(file);
  };
  std::optional<std::string> row = row_at(point, std::make_shared<FileLedger>(note), go_on);
  return row ? std::optional{FinishedPoint{point, std::move(*row), inputs.text()}} : std::nullopt;
}

std::optional<std::string> SweepGrid::row_at(std::size_t point, const std::shared_ptr<FileLedger>& ledger,
                                             const std::function<bool()>& go_on) const {
  const auto failed = [](std::string_view status, std::string_view reason) {
    return fmt::format("{}\t{}", status, as_cell(reason));
  };
  try {
    const Node document = document_at(place_of(point)).with_ledger(ledger);
    const scenario::Simulation simulation = scenario::read_and_run_among_others(
        HandleAccess::scenario(document, plugins_),
        {.exact = exact_, .on_progress = [&go_on](const Progress& /*run*/) { return go_on(); }});
    return row_of(simulation.outcome.record, columns_);
  } catch (const InputError& error) {
    return failed("bad_input", error.what());
  } catch (const CannotFinish& error) {
    return go_on() ? std::optional{failed("cannot_finish", error.what())} : std::nullopt;
  } catch (const std::bad_alloc& failure) {
    return failed("cannot_finish", explain(failure));
  } catch (const std::exception& error) {
    return failed("bug", fmt::format("a bug in Rackcast; please report it: {}", error.what()));
  }
}

} // namespace rackcast::sweep

#include "models/formats/traces/request_file.h"

#include "models/formats/traces/block_hashes.h"
#include "sim/io/column_unit.h"
#include "sim/io/doubtful_rows.h"
#include "sim/io/format.h"
#include "sim/io/json_object.h"
#include "sim/io/line_labels.h"
#include "sim/io/strings.h"
#include "sim/io/table.h"
#include "sim/io/timestamp.h"
#include "sim/settings/node.h"
#include "sim/settings/quantity.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <simdjson.h>
#include <utility>

namespace rackcast::formats {
namespace {

constexpr std::size_t most_trace_rows = 2'000'000;
/// Titles and prompts may come before the header or the first object.
constexpr int lines_searched = 20;
constexpr std::size_t letters_searched = 2000;

// The names in Azure's, Mooncake's, BurstGPT's and Vidur's traces, and in the logs of common servers.
constexpr auto input_names = std::to_array<std::string_view>(
    {"input_tokens", "ContextTokens", "context_tokens", "input_length", "input_len", "input_toks",
     "num_input_tokens", "prompt_tokens", "prompt_len", "prompt_length", "num_prompt_tokens",
     "request_tokens", "num_prefill_tokens", "isl"});
constexpr auto output_names =
    std::to_array<std::string_view>({"output_tokens", "GeneratedTokens", "generated_tokens", "output_length",
                                     "output_len", "output_toks", "num_output_tokens", "completion_tokens",
                                     "completion_length", "response_tokens", "num_decode_tokens", "osl"});
constexpr auto arrival_names = std::to_array<std::string_view>(
    {"timestamp", "arrival_time", "arrival", "arrived_at", "start_time", "created", "time", "created_at",
     "submit_time", "send_time", "sent_at", "datetime", "ts"});

std::string first_column_of(std::span<const std::string_view> wanted, std::span<const std::string> names) {
  for (const std::string_view name : wanted) {
    for (const std::string& written : names) {
      const ColumnUnit parts{written};
      if (same_name(name, parts.unit == "tokens" ? parts.stem : written)) {
        return written;
      }
    }
  }
  return {};
}

/// The unit in which a count since 1970 is a date of this century, if there is one.
std::optional<std::string> unit_of_unix_time(double count) {
  for (const char* unit : {"s", "ms", "us", "ns"}) {
    if (const double years = count * *seconds_in_unit(unit) / seconds_per_year; years > 30 && years < 130) {
      return unit;
    }
  }
  return std::nullopt;
}

/// Which of a request trace's columns, or keys, hold what.
struct TraceColumns {
  std::string input;
  std::string output;
  /// Empty if there is none.
  std::string time;
  std::string hashes;
  /// Whether it has the keys of Alibaba's Bailian traces, which are Mooncake's and more.
  bool chats = false;

  /// Fails at `position` if the lengths are missing.
  TraceColumns(std::span<const std::string> names, const Position& position);

  /// Sets `unit` and `unit_note` for a trace whose sorted entries hold plain numbers, or fails at `file`.
  void choose_unit(workload::RequestTrace& trace, const Position& file) const;
};

TraceColumns::TraceColumns(std::span<const std::string> names, const Position& position)
    : input(first_column_of(input_names, names)), output(first_column_of(output_names, names)),
      time(find_time_column(arrival_names, names)) {
  if (input.empty() || output.empty()) {
    position.fail(fmt::format("a trace of requests needs their {0} tokens; name that column '{0}_tokens'",
                              input.empty() ? "input" : "output"));
  }
  const auto has = [names](std::string_view name) { return !first_column_of({&name, 1}, names).empty(); };
  hashes = first_column_of(std::array<std::string_view, 1>{"hash_ids"}, names);
  chats = has("chat_id") && has("parent_chat_id");
  for (const std::string& name : time.empty() ? names : std::span<const std::string>{}) {
    const std::string lower = lower_case(name);
    if (holds(lower, "arriv") || holds(lower, "timestamp")) {
      position.fail(
          fmt::format("'{}' may hold the times at which requests arrive; if so, name it 'timestamp', and "
                      "if not, leave it out",
                      printable(name.substr(0, 80))));
    }
  }
}

void TraceColumns::choose_unit(workload::RequestTrace& trace, const Position& file) const {
  const ColumnUnit header{time};
  const double first = trace.entries.front().seconds;
  const double span = trace.entries.back().seconds - first;
  const std::string remedy = fmt::format("rename it {0}_s or {0}_ms, or give the job's requests a time_unit",
                                         printable(header.stem));
  const auto ask = [&](std::string_view why) {
    file.fail(fmt::format("what is the unit of '{}'? {}; {}", printable(time), why, remedy));
  };
  if (!header.unit.empty() && !header.seconds) {
    ask("Its name gives none that is known");
  }
  trace.unit = header.seconds ? header.unit : unit_of_unix_time(first);
  if (trace.unit) {
    return;
  }
  const bool like_mooncake = same_name(time, "timestamp") && same_name(input, "input_length") && !chats;
  const auto is_whole = [](const workload::RequestTrace::Entry& entry) {
    return entry.seconds == std::floor(entry.seconds);
  };
  if (like_mooncake && !std::ranges::all_of(trace.entries, is_whole)) {
    ask("The columns are Mooncake's, which counts whole milliseconds, but these times have fractions");
  }
  trace.unit = like_mooncake ? "ms" : "s";
  if (first * *seconds_in_unit(*trace.unit) > 30 * seconds_per_year) {
    ask("It is too large for seconds, and is no date of this century");
  }
  if (!chats && span > 0) {
    trace.unit_note =
        fmt::format("{}: '{}' names no unit, and is read as {}, so the trace spans {}; to settle it, {}",
                    printable(file.source->name), printable(time),
                    like_mooncake ? "milliseconds, as in Mooncake's traces" : "seconds",
                    format_duration(span * *seconds_in_unit(*trace.unit)), remedy);
  }
}

/// What the caller says of the times.
struct TimeRequest {
  std::optional<workload::TraceTimeUnit> unit;
  bool times_count = true;
};

/// Gathers a trace from its cells, in the order of the file.
class TraceBuilder {
public:
  explicit TraceBuilder(TraceColumns columns) : columns_(std::move(columns)) {}

  void learn_date_order(std::string_view time) {
    order_ = order_ == DateOrder::unknown ? proven_date_order(time) : order_;
  }
  [[nodiscard]] const TraceColumns& columns() const { return columns_; }

  /// `cell` gives the node in a column, or fails. `hash_ids` is that column's text.
  template <class Cell>
  void add(const Cell& cell, std::string_view hash_ids) {
    constexpr Bounds lengths{0, workload::most_request_tokens};
    trace_.entries.push_back({columns_.time.empty() ? 0 : read_time(cell(columns_.time)),
                              Value<int>::read(cell(columns_.input), lengths),
                              Value<int>::read(cell(columns_.output), lengths)});
    if (!columns_.hashes.empty()) {
      hashes_.add(hash_ids);
    }
  }

  workload::RequestTrace finish(const TimeRequest& asked, const Position& position) {
    if (trace_.entries.empty()) {
      position.fail("the trace has no requests; give it a row for each");
    }
    if (!columns_.hashes.empty()) {
      hashes_.give_to(trace_);
    }
    std::ranges::stable_sort(trace_.entries, {}, &workload::RequestTrace::Entry::seconds);
    const double first = trace_.entries.front().seconds;
    trace_.has_times = !columns_.time.empty();
    if (asked.unit && bare_.value_or(false)) {
      trace_.unit = name_of(*asked.unit);
    } else if (asked.times_count && bare_.value_or(false)) {
      columns_.choose_unit(trace_, Position{position.source});
    }
    const double scale = seconds_in_unit(trace_.unit.value_or("s")).value_or(1);
    for (workload::RequestTrace::Entry& entry : trace_.entries) {
      entry.seconds = (entry.seconds - first) * scale;
    }
    return std::move(trace_);
  }

private:
  double read_time(const Node& cell) {
    const bool bare = cell.text().empty() || to_real(cell.text());
    if (bare_.value_or(bare) != bare) {
      cell.fail(fmt::format("'{}' is not written like the times before it; use dates or numbers throughout",
                            printable(cell.text().substr(0, 80))));
    }
    bare_ = bare;
    if (bare) {
      return Value<double>::read(cell, {0, 1e19});
    }
    try {
      return parse_timestamp(cell.text(), order_);
    } catch (const InputError& error) {
      cell.fail(error.what());
    }
  }

  TraceColumns columns_;
  DateOrder order_ = DateOrder::unknown;
  std::optional<bool> bare_;
  workload::RequestTrace trace_;
  BlockHashes hashes_;
};

workload::RequestTrace read_trace_table(const Table& table, const TimeRequest& asked) {
  const Position file{std::make_shared<const Source>(Source{table.name, {}})};
  TraceBuilder builder{{table.columns, file}};
  for (const Row& row : table.rows) {
    builder.learn_date_order(row.text(builder.columns().time));
  }
  for (const Row& row : table.rows) {
    builder.add([&row](const std::string& column) { return row.cell(column); },
                row.text(builder.columns().hashes));
  }
  workload::RequestTrace trace = builder.finish(asked, file);
  trace.notes = table.notes;
  return trace;
}

/// Removes the next outermost {...} from `text` and returns it, counting the lines before it. Between objects
/// come the commas and brackets of a list, and comments.
std::string_view take_request_object(std::string_view& text, Position& position) {
  while (!text.empty() && text.front() != '{') {
    if (text.front() == '#' || is_shell_prompt(text)) {
      text.remove_prefix(std::min(text.find('\n'), text.size()));
      continue;
    }
    if (std::string_view{" \t\n,[]"}.find(text.front()) == std::string_view::npos) {
      position.fail("this is not a request; write each as a JSON object, and remove anything else");
    }
    position.line += text.front() == '\n' ? 1 : 0;
    text.remove_prefix(1);
  }
  const std::optional<std::string_view> object = take_json_object(text);
  return object ? *object : std::exchange(text, {});
}

/// The values at the top of a request, by key. Only numbers, text and a list of hash_ids have one.
using RequestValues = std::map<std::string, std::optional<std::string>>;

RequestValues parse_request_object(std::string written, simdjson::ondemand::parser& parser,
                                   const Position& position) {
  using simdjson::ondemand::json_type;
  RequestValues values;
  const std::size_t length = written.size();
  written.append(simdjson::SIMDJSON_PADDING, ' ');
  try {
    simdjson::ondemand::document request = parser.iterate(written.data(), length, written.size());
    for (simdjson::ondemand::field field : request.get_object()) {
      const std::string_view key = field.unescaped_key();
      const auto [entry, fresh] = values.try_emplace(std::string{key});
      if (!fresh) {
        position.fail(fmt::format("'{}' is given twice; keep one", printable(key.substr(0, 80))));
      }
      if (values.size() > max_columns) {
        position.fail(
            fmt::format("more than the limit of {} keys; check that this is a request", max_columns));
      }
      if (const json_type type = field.value().type(); type == json_type::string) {
        entry->second = field.value().get_string().value();
      } else if (type == json_type::number) {
        entry->second = fmt::format("{}", field.value().get_double().value());
      } else if (type == json_type::array && same_name(key, "hash_ids")) {
        entry->second = field.value().get_array().value().raw_json().value();
      }
    }
  } catch (const simdjson::simdjson_error&) {
    position.fail("this request is not valid JSON; mend it, or remove it if the file was cut off");
  }
  return values;
}

Node json_cell(const RequestValues& values, const std::string& key, const Position& position) {
  const auto found = values.find(key);
  if (found == values.end() || !found->second) {
    position.fail(fmt::format("this request has no number for '{}'; add it", printable(key)));
  }
  return Node::scalar(*found->second, position);
}

/// Counts the objects without parsing them, so that too many are refused quickly.
void limit_trace_objects(std::string_view text, Position position) {
  for (std::size_t count = 1; !take_request_object(text, position).empty(); ++count) {
    if (count > most_trace_rows) {
      Position{position.source}.fail(
          fmt::format("more than the limit of {} requests; split the file", format_count(most_trace_rows)));
    }
  }
}

workload::RequestTrace read_trace_objects(std::string_view text, Position position,
                                          const TimeRequest& asked) {
  if (std::cmp_greater(std::ranges::count(text, '{'), most_trace_rows)) {
    limit_trace_objects(text, position);
  }
  std::optional<TraceBuilder> builder;
  simdjson::ondemand::parser parser;
  for (std::string_view written; !(written = take_request_object(text, position)).empty();) {
    const RequestValues object = parse_request_object(std::string{written}, parser, position);
    if (!builder) {
      std::vector<std::string> keys;
      std::ranges::transform(object, std::back_inserter(keys), &RequestValues::value_type::first);
      builder.emplace(TraceColumns{keys, position});
    }
    const auto hash_ids = object.find(builder->columns().hashes);
    builder->add([&](const std::string& key) { return json_cell(object, key, position); },
                 hash_ids == object.end() ? "" : hash_ids->second.value_or(""));
    position.line += static_cast<int>(std::ranges::count(written, '\n'));
  }
  if (!builder) {
    position.fail("the trace has no requests; give it an object for each");
  }
  return builder->finish(asked, position);
}

/// Whether the top of `text` holds one of `names`, as a whole word or words.
bool mentions_any(std::string_view text, std::span<const std::string_view> names) {
  std::string top = "_" + lower_case(text.substr(0, letters_searched)) + "_";
  std::ranges::replace_if(top, [](unsigned char letter) { return std::isalnum(letter) == 0; }, '_');
  return std::ranges::any_of(
      names, [&top](std::string_view name) { return holds(top, fmt::format("_{}_", lower_case(name))); });
}

} // namespace

workload::RequestTrace parse_request_trace(std::string_view text, const std::string& file,
                                           std::optional<workload::TraceTimeUnit> unit, bool times_count) {
  RowNotes notes{file};
  std::string_view rest = text;
  for (int line = 1; line <= lines_searched && !rest.empty(); ++line) {
    const std::string_view from_here = rest;
    const std::string_view content = trim(take_line(rest));
    if (content.starts_with('{') || content.starts_with("[{") || content == "[") {
      workload::RequestTrace trace = read_trace_objects(
          from_here, {std::make_shared<const Source>(Source{file, {}}), line, 1}, {unit, times_count});
      trace.notes = notes.finish();
      return trace;
    }
    if (content.ends_with('}') && !content.starts_with('#')) {
      notes.add(line, "this line is not a whole request, and is passed over");
    }
  }
  return read_trace_table(parse_table(text, file, most_trace_rows), {unit, times_count});
}

bool describe_request_trace(std::string_view text, const std::string& file, const Record& facts) {
  // A table of measured serving runs has lengths too, and so have a scenario and its result.
  const bool other_kind = mentions_any(text, std::array<std::string_view, 1>{"output_tokens_per_s"}) ||
                          holds(text.substr(0, letters_searched), "serve:");
  if (other_kind || !mentions_any(text, input_names) || !mentions_any(text, output_names)) {
    return false;
  }
  const workload::RequestTrace trace = parse_request_trace(text, file);
  std::int64_t input = 0;
  std::int64_t output = 0;
  int longest = 0;
  for (const workload::RequestTrace::Entry& entry : trace.entries) {
    input += entry.input_tokens;
    output += entry.output_tokens;
    longest = std::max(longest, entry.input_tokens);
  }
  facts.set("requests", trace.entries.size());
  if (trace.has_times) {
    facts.set("span_s", std::round(trace.entries.back().seconds * 1e6) / 1e6);
  }
  if (trace.unit) {
    facts.set("time_unit", *trace.unit);
  }
  for (const std::string& note : trace.notes) {
    facts.list("notes").append(note);
  }
  if (!trace.unit_note.empty()) {
    facts.list("notes").append(trace.unit_note);
  }
  facts.set("input_tokens", input);
  facts.set("output_tokens", output);
  facts.set("max_input", longest);
  return true;
}

} // namespace rackcast::formats

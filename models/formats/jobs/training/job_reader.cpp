#include "models/formats/jobs/training/job_reader.h"

#include "sim/io/format.h"
#include "sim/io/strings.h"

#include <fnmatch.h>

#include <algorithm>
#include <cmath>

namespace rackcast::formats {
namespace {

std::string setting_as_written(const JobSetting& setting) {
  constexpr std::size_t longest = 100;
  std::string text = setting.name;
  for (const std::string& value : setting.unresolved.empty() ? setting.values : std::vector<std::string>{}) {
    text += text.size() + value.size() <= longest ? " " + value : text.ends_with(" ...") ? "" : " ...";
  }
  return text;
}

bool says_the_usual(const std::string& name, const JobSetting& setting, std::string_view usual) {
  if (!setting.unresolved.empty() || setting.values.size() != 1) {
    return false;
  }
  const std::string& value = setting.values.front();
  return std::ranges::any_of(words_of(usual, " \n"), [&](std::string_view item) {
    const std::string_view expected = item.substr(item.find('=') + 1);
    return (same_name(value, expected) || (to_real(value) && to_real(value) == to_real(expected))) &&
           matches_any(name, item.substr(0, item.find('=')));
  });
}

} // namespace

std::string plain_setting_name(std::string_view name) {
  std::string plain = lower_case(name.substr(std::min(name.find_first_not_of('-'), name.size())));
  std::ranges::replace(plain, '_', '-');
  return plain;
}

bool matches_any(const std::string& name, std::string_view patterns) {
  return std::ranges::any_of(words_of(patterns, " \n"), [&name](std::string_view pattern) {
    return fnmatch(plain_setting_name(pattern).c_str(), name.c_str(), 0) == 0;
  });
}

JobReader::JobReader(const Source& source, const JobHints& user_hints, const Catalog& entries)
    : hints(user_hints), catalog(entries), file_{std::make_shared<Source>(source)} {
  job.train = Node::mapping({}, file_);
}

void JobReader::add(JobSetting setting) {
  constexpr std::size_t most_settings = 10'000;
  if (entries_.size() >= most_settings) {
    setting.position.fail(fmt::format("a job may have {} settings; remove those that are not its own",
                                      format_count(most_settings)));
  }
  const std::string name = plain_setting_name(setting.name);
  entries_[name] = {std::move(setting)};
}

void JobReader::define(const std::string& name, const std::string& value) {
  const std::vector<std::string_view> parts = words_of(value);
  add({name, {parts.begin(), parts.end()}, {std::make_shared<Source>(Source{"--define"})}});
  entries_[plain_setting_name(name)].is_users = true;
}

bool JobReader::has(std::string_view name) const {
  return std::ranges::any_of(
      split(name, '|'), [this](std::string_view one) { return entries_.contains(plain_setting_name(one)); });
}

bool JobReader::is_known(std::string_view name) const {
  const auto entry = entries_.find(plain_setting_name(name));
  return entry != entries_.end() && entry->second.setting.unresolved.empty() &&
         entry->second.setting.values.size() == 1;
}

const JobSetting* JobReader::take(std::string_view names) {
  last_ = nullptr;
  last_name_ = split(names, '|').front();
  for (const std::string_view name : split(names, '|')) {
    if (const auto entry = entries_.find(plain_setting_name(name)); entry != entries_.end()) {
      entry->second.taken = true;
      last_ = last_ == nullptr || entry->second.is_users ? &entry->second.setting : last_;
    }
  }
  if (last_ != nullptr && !last_->unresolved.empty()) {
    throw InputError(last_->unresolved);
  }
  return last_;
}

void JobReader::pass_over(std::string_view names) {
  for (auto& [name, entry] : entries_) {
    if (!entry.taken && !entry.is_users && matches_any(name, names)) {
      entry.taken = true;
      job.harmless.push_back(entry.setting.name);
    }
  }
}

bool JobReader::flag(std::string_view name, bool otherwise) {
  const JobSetting* setting = take(name);
  if (setting == nullptr || setting->values.empty()) {
    return setting != nullptr || otherwise;
  }
  return choice(name, "", {{"true", "on"}, {"false", "off"}, {"1", "on"}, {"0", "off"}}) == "on";
}

std::vector<std::string> JobReader::words(std::string_view name) {
  const JobSetting* setting = take(name);
  if (setting != nullptr && setting->values.empty() && !setting->lacks_value.empty()) {
    throw InputError(setting->lacks_value);
  }
  return setting == nullptr ? std::vector<std::string>{} : setting->values;
}

std::string JobReader::word(std::string_view name, std::string_view otherwise) {
  const std::vector<std::string> values = words(name);
  if (last_ != nullptr && values.size() != 1) {
    fail(fmt::format("'{}' needs one value; give it one", printable(setting_as_written(*last_))));
  }
  return last_ == nullptr ? std::string{otherwise} : values.front();
}

std::optional<double> JobReader::real(std::string_view name) {
  const std::optional<double> number = to_real(word(name));
  if (last_ != nullptr && !(number && std::isfinite(*number))) {
    fail(fmt::format("'{}' needs a number; write one, or give it with --define {}=VALUE",
                     printable(setting_as_written(*last_)), last_name_));
  }
  return number;
}

std::optional<int> JobReader::whole(std::string_view name, int least) {
  constexpr int most = 1 << 30;
  const std::optional<double> number = real(name);
  if (number && (*number != std::floor(*number) || *number < least || *number > most)) {
    fail(fmt::format("'{}' needs a whole number from {} to {}; correct it",
                     printable(setting_as_written(*last_)), least, format_count(most)));
  }
  return number ? std::optional{static_cast<int>(*number)} : std::nullopt;
}

std::string JobReader::choice(std::string_view name, std::string_view otherwise, const Choices& choices) {
  const std::string value = word(name, otherwise);
  std::vector<std::string> known;
  for (const auto& [theirs, ours] : choices) {
    if (same_name(value, theirs)) {
      return std::string{ours};
    }
    known.emplace_back(theirs);
  }
  if (last_ == nullptr) {
    return "";
  }
  fail(
      fmt::format("'{}' is not simulated; {}", printable(setting_as_written(*last_)), suggest(value, known)));
}

std::string JobReader::key(std::string_view path) const {
  const Node* node = job.train.find(path);
  return node != nullptr && node->is_scalar() ? node->text() : "";
}

void JobReader::approximate(std::string reason) {
  job.could_change_time.push_back(
      {last_ != nullptr ? setting_as_written(*last_) : "the default of " + last_name_, here(),
       std::move(reason)});
}

void JobReader::approximate_unread(std::string_view name, std::string reason) {
  if (const auto entry = entries_.find(plain_setting_name(name)); entry != entries_.end()) {
    entry->second.taken = true;
    last_ = &entry->second.setting;
    approximate(std::move(reason));
  }
}

const catalog::ModelShape& JobReader::settle_model() {
  if (!hints.model.is_empty()) {
    if (job.train.find("model") != nullptr) {
      job.assumptions.emplace_back("the model is that of --model, in place of the file's");
    }
    set_node("model", hints.model);
  }
  const Node* named = job.train.find("model");
  model_ = catalog::read_model(named != nullptr ? *named : job.train, catalog);
  return model_;
}

TrainingJob JobReader::finish(const IgnoredSettings& ignored) {
  for (const auto& [name, entry] : entries_) {
    if (entry.taken) {
      continue;
    }
    if (entry.is_users) {
      entry.setting.position.fail(fmt::format("'{}' is neither a variable of the file nor a setting that "
                                              "this job's scenario uses; check its spelling",
                                              printable(entry.setting.name)));
    }
    if (matches_any(name, ignored.harmless) || says_the_usual(name, entry.setting, ignored.usual)) {
      job.harmless.push_back(entry.setting.name);
    } else {
      job.could_change_time.push_back({setting_as_written(entry.setting), entry.setting.position, ""});
    }
  }
  if (hints.seq_len) {
    set_node("seq_len",
             Node::scalar(std::to_string(*hints.seq_len), {std::make_shared<Source>(Source{"--seq-len"})}));
  }
  std::ranges::sort(job.harmless);
  std::ranges::stable_sort(job.could_change_time, {}, [](const TrainingJob::Ignored& each) {
    return std::pair{each.reason.empty(), each.position.line};
  });
  return std::move(job);
}

} // namespace rackcast::formats

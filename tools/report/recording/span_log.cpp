#include "tools/report/recording/span_log.h"

#include <algorithm>
#include <tuple>
#include <utility>

namespace rackcast::report {

void SpanLog::end(const workload::Op& op, Time started, Time now) {
  const Time from = std::exchange(since_[op.stream], now);
  if (op.stream == workload::main_stream || op.kind != workload::Op::Kind::wait) {
    started = std::max(started, from);
    spans_[op.stream].push_back({&op, from, started, now, now - started, op.idle_account});
  }
}

void SpanLog::idle(workload::Account account, Time now) {
  if (const Time from = std::exchange(since_[workload::main_stream], now); now > from) {
    spans_[workload::main_stream].push_back({nullptr, from, now, now, {}, account});
  }
}

void SpanLog::follow(const SpanLog& timing, Time from, Time now) {
  const Time joined = std::exchange(since_[workload::main_stream], now);
  const Time shift = joined - from;
  const auto place = [&](Time time) { return std::clamp(time + shift, joined, now); };
  for (std::size_t stream = 0; stream < timing.spans_.size() && now > joined; ++stream) {
    const std::vector<Span>& source = timing.spans_[stream];
    std::vector<Span>& spans = spans_[stream];
    for (auto span = std::ranges::upper_bound(source, from, {}, &Span::to);
         span != source.end() && span->from + shift < now; ++span) {
      const bool resumed =
          span->started < from && !spans.empty() && spans.back().op == span->op && spans.back().to == joined;
      if (resumed) {
        spans.back().to = place(span->to);
        spans.back().work = span->to + shift - spans.back().started;
      } else {
        spans.push_back({span->op, place(span->from), place(span->started), place(span->to), span->work,
                         span->idle_account});
      }
    }
  }
}

std::vector<SpanLog::Span> SpanLog::gpu_activity() const {
  std::vector<std::tuple<Time, workload::Account, int>> changes{{clock(), workload::Account::other, 0}};
  const auto add = [&changes](workload::Account account, Time from, Time to) {
    changes.insert(changes.end(), {{from, account, 1}, {to, account, -1}});
  };
  for (const std::vector<Span>& stream : spans_) {
    for (const Span& span : stream) {
      if (span.op != nullptr && span.op->account == workload::Account::pipeline) {
        add(workload::Account::bubble, span.from, span.started);
        add(workload::Account::data, span.started, span.to);
      } else if (span.op != nullptr) {
        add(span.op->account, span.from, span.to);
      }
    }
  }
  std::ranges::sort(changes);
  std::vector<Span> activity;
  workload::ByAccount<int> active{};
  Time since = start_;
  for (const auto& [time, changed, count] : changes) {
    constexpr std::array by_precedence{workload::Account::compute, workload::Account::data,
                                       workload::Account::bubble};
    const auto* const first = std::ranges::find_if(
        by_precedence, [&](workload::Account each) { return active.total_of(each) > 0; });
    const workload::Account account = first == by_precedence.end() ? workload::Account::other : *first;
    if (time > since && !activity.empty() && activity.back().idle_account == account) {
      activity.back().started = activity.back().to = time;
    } else if (time > since) {
      activity.push_back({nullptr, since, time, time, {}, account});
    }
    since = time;
    active.of(changed) += count;
  }
  return activity;
}

} // namespace rackcast::report

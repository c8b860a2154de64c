#include "tools/plan/serving/service_design.h"

#include "sim/io/format.h"

#include <fmt/core.h>

namespace rackcast::plan {

std::string ReplicaLayout::describe(bool sliced) const {
  if (!mig.empty()) {
    return "MIG " + printable(mig);
  }
  if (devices() == 1) {
    return sliced ? "one share" : "one GPU";
  }
  std::string text = fmt::format("tp {}", tp);
  for (const auto& [name, size] : {std::pair{"attention_dp", attention_dp}, {"ep", ep}, {"pp", pp}}) {
    text += size > 1 ? fmt::format(", {} {}", name, size) : "";
  }
  return text;
}

void ReplicaLayout::report(const Record& record) const {
  const Record parallel = record.child("parallel");
  parallel.set("tp", tp);
  parallel.set("pp", pp);
  parallel.set("ep", ep);
  parallel.set("attention_dp", attention_dp);
  if (!mig.empty()) {
    record.set("mig", mig);
  }
}

std::string ServiceDesign::describe(bool sliced) const {
  const auto words = [sliced](const ReplicaPool& each, std::string_view noun) {
    return fmt::format("{} of {}", counted(each.replicas, noun), each.layout.describe(sliced));
  };
  return prefill ? words(*prefill, "prefill replica") + " and " + words(pool, "decode replica")
                 : words(pool, "replica");
}

void ServiceDesign::apply_to(workload::ServeConfig& config) const {
  const auto apply = [](const ReplicaPool& from, auto& to) {
    to.replicas = from.replicas;
    to.tp = from.layout.tp;
    to.pp = from.layout.pp;
    to.ep = from.layout.ep;
    to.attention_dp = from.layout.attention_dp;
  };
  apply(pool, config);
  if (prefill) {
    apply(*prefill, config.prefill ? *config.prefill : config.prefill.emplace());
  } else {
    config.prefill.reset();
  }
}

void ServiceDesign::report(const Record& record, bool sliced) const {
  const auto write = [sliced](const ReplicaPool& each, const Record& entry) {
    entry.set("replicas", each.replicas);
    entry.set("each", each.layout.describe(sliced));
    each.layout.report(entry);
  };
  record.set("layout", describe(sliced));
  write(pool, record);
  if (prefill) {
    write(*prefill, record.child("prefill"));
  }
}

} // namespace rackcast::plan

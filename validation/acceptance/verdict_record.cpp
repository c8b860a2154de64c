#include "validation/acceptance/acceptance.h"

#include <set>

namespace rackcast::validation {
namespace {

void set_unless_empty(const Record& record, std::string_view key, std::string_view text) {
  if (!text.empty()) {
    record.set(key, text);
  }
}

void write_unit(const Record& record, const Unit& unit) {
  set_unless_empty(record, "host", unit.host);
  set_unless_empty(record, "device", unit.device);
  set_unless_empty(record, "peer_host", unit.peer_host);
  set_unless_empty(record, "rail", unit.rail);
}

void write_finding(const Record& record, const Finding& finding) {
  record.set("message", finding.message());
  record.set("kind", finding.kind);
  record.set("part", finding.part);
  record.set("evidence", finding.evidence);
  record.set("likely_cause", finding.likely_cause);
  record.set("next_command", finding.next_command);
  write_unit(record, finding.unit);
  set_unless_empty(record, "suspect_host", finding.suspect_host);
  set_unless_empty(record, "operation", finding.operation);
  for (const SizeBand band : finding.bands) {
    record.list("bands").append(name_of(band));
  }
  if (!finding.bands.empty()) {
    record.set("over_siblings", finding.over_siblings);
    record.set("over_model", finding.over_model);
  }
  for (const diagnosis::Cause& cause : finding.causes) {
    const Record entry = record.list("causes").append();
    entry.set("name", cause.name);
    if (cause.capacity) {
      entry.set("capacity", *cause.capacity);
    }
  }
}

} // namespace

void write_band(const Record& record, const TableKind& kind, const BandVerdict& band) {
  record.set("band", name_of(band.band));
  record.set("sizes", band_name(kind, band.band));
  record.set("verdict", name_of(band.state));
  record.set("rows", band.rows);
  record.set("over_model", band.over_model);
  if (band.known_error) {
    record.set("known_error", band.known_error->error);
    record.set("model_limit", *band.model_limit);
  }
  if (band.over_siblings) {
    record.set("over_siblings", *band.over_siblings);
    record.set("sibling_limit", band.sibling_limit);
  }
  if (band.line_share) {
    record.set("line_rate_fraction", *band.line_share);
  }
}

void write_verdict(const Record& record, const Verdict& verdict) {
  record.set("passed", verdict.passed());
  record.set("tolerance", verdict.tolerance);
  const Record failures = record.list("failures");
  for (const Finding& finding : verdict.findings) {
    write_finding(failures.append(), finding);
  }
  for (const auto& [key, lines] : {std::pair{"remarks", &verdict.remarks}, {"checked", &verdict.checked}}) {
    const Record list = record.list(key);
    for (const std::string& line : *lines) {
      list.append(line);
    }
  }
  const Record unjudged = record.list("not_judged");
  for (const auto& [what, reason] : verdict.unjudged) {
    const Record entry = unjudged.append();
    entry.set("what", what);
    entry.set("reason", reason);
  }
  std::set<Unit> units;
  const Record curves = record.list("curves");
  for (const CurveVerdict& each : verdict.curves) {
    const Record entry = curves.append();
    entry.set("name", each.curve.name());
    entry.set("run", each.curve.run);
    entry.set("table", each.curve.kind().name);
    set_unless_empty(entry, "operation", each.curve.operation);
    write_unit(entry, each.curve.unit);
    for (const BandVerdict& band : each.bands) {
      write_band(entry.list("bands").append(), each.curve.kind(), band);
    }
    if (!each.curve.unit.host.empty()) {
      units.insert(each.curve.unit);
    }
  }
  record.set("units", units.size());
}

} // namespace rackcast::validation

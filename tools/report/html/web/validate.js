// The page for a validation: predicted against measured.

function errorCells(errors) {
  return [count(errors.rows), percent(errors.mean_error), percent(errors.median_error), percent(errors.p90_error), signed(errors.bias, percent)];
}
const errorHeadings = ["rows", "mean error", "median", "p90", "bias"];

function drawScore(parent, score, points) {
  const errors = score.graded ?? score.ungraded;
  const all = (score.graded?.rows ?? 0) + (score.ungraded?.rows ?? 0);
  const node = section(parent, `${score.table}: ${score.column}`, `Mean error ${percent(errors.mean_error)} over ${counted(errors.rows, score.graded ? "graded row" : "ungraded row")}. ` +
    `On the dashed line, the prediction is exact.${points.length < all ? ` An even sample of ${count(points.length)} rows is drawn.` : ""}`);
  const drawn = points.filter((point) => point.predicted > 0);
  if (drawn.length) {
    const values = drawn.flatMap((point) => [point.measured, point.predicted]);
    const [min, max] = [Math.min(...values) / 1.3, Math.max(...values) * 1.3];
    const scored = drawn.filter((point) => point.graded || !score.graded);
    const sources = [...new Set(scored.map((point) => point.source))];
    const dots = (label, members, colour) => ({ label, colour, style: "dots", points: members.map((point) => ({ x: point.measured, y: point.predicted, tip: point.at })) });
    const named = sources.length > 8 ? [dots("graded", scored)] : sources.map((source) => dots(source, scored.filter((point) => point.source === source)));
    const perSecond = { us: 1e6, ms: 1e3, s: 1 }[/(?<!_per)_(us|ms|s)$/.exec(score.column)?.[1]];
    const format = perSecond ? (value) => scaled((value / perSecond) * 1e9, ["ns", "µs", "ms", "s"]) : digits;
    chart(node, {
      tall: true,
      x: { title: "measured", format, log: true, min, max },
      y: { title: "predicted", format, log: true, min, max },
      series: [...named, dots("ungraded", drawn.filter((point) => !point.graded && score.graded), "#b8bfc9"),
        { colour: "#1b2430", style: "dashed", points: [min, max].map((value) => ({ x: value, y: value })) }].filter((line) => line.points.length),
    });
  }
  const details = add(node, "details", add(null, "summary", "Errors by group, and the worst rows"));
  for (const [column, groups] of Object.entries(errors.by)) {
    table(details, [`<${column}`, ...errorHeadings], groups.map((group) => [group.name || "(empty)", ...errorCells(group)]), 40);
  }
  table(details, ["<worst rows", "measured", "predicted", "error"], errors.worst.map((row) =>
    [`${row.file.split("/").at(-1)}:${row.line} ${row.row}`, digits(row.measured), digits(row.predicted), signed(row.error, percent)]));
}

function drawFailures(parent, failures) {
  const most = 100;
  if (!failures.length) return;
  const node = section(parent, "Failures");
  node.classList.add("warnings");
  add(node, "ul", failures.slice(0, most).map((failure) => add(null, "li", add(null, "b", failure.message),
    add(null, "div", `Likely cause: ${failure.likely_cause}`), add(null, "div", "Next: ", add(null, "code", failure.next_command)))));
  if (failures.length > most) add(node, "p.note", "There are more, which --json lists.");
}

// The band begins at the slowest that passes. Its top is only a guide: as far above the model, up to the line rate.
function curveSeries(curve, tolerance) {
  const line = (points, y) => points.map((point) => ({ x: point.size, y: y(point) }));
  const bandOf = (point) => curve.bands.find((band) => band.band === point.band);
  const points = curve.points.filter((point) => point.size > 0);
  const limited = points.filter((point) => bandOf(point).model_limit !== undefined);
  const bottom = (point) => point.predicted / (1 + bandOf(point).model_limit);
  const widest = (point) => Math.max(point.predicted * (1 + bandOf(point).model_limit), bottom(point) * (1 + 2 * tolerance));
  const top = (point) => Math.min(widest(point), Math.max(curve.line_rate ?? Infinity, point.predicted, point.measured));
  const failed = points.filter((point) => ["slow", "too_fast"].includes(bandOf(point).verdict));
  const nearsLine = curve.line_rate && points.some((point) => point.measured > curve.line_rate / 3);
  return [
    { label: "failed", colour: palette[3], style: "dots", radius: 5, points: line(failed, (point) => point.measured) },
    { label: "measured", colour: palette[0], style: curve.line_rate ? "marked" : "dots", points: line(points, (point) => point.measured) },
    { label: "model", colour: palette[2], style: "dashed", points: line(points, (point) => point.predicted) },
    { style: "edge", radius: 0, points: line(limited, bottom) },
    { label: "expected", colour: palette[2], style: "band", radius: 0, points: line(limited, top) },
    { label: "line rate", colour: palette[9], style: "dashed", points: nearsLine ? line(points, () => curve.line_rate) : [] },
  ].filter((series) => series.points.length);
}

function drawCurve(parent, curve, tolerance) {
  const node = section(parent, curve.title);
  // One size is widened, so that its band has an area.
  const series = curveSeries(curve, tolerance).map((line) => (new Set(line.points.map((point) => point.x)).size > 1 || ["dots", "marked"].includes(line.style)
    ? line : { ...line, points: [1 / 1.5, 1.5].map((factor) => ({ ...line.points[0], x: line.points[0].x * factor })) }));
  const sizes = series.flatMap((line) => line.points.map((point) => point.x));
  const failsAtSmallSizes = curve.bands.some((band) => band.band === "small" && band.verdict === "slow");
  if (sizes.length) {
    chart(node, {
      x: { title: curve.line_rate ? "size" : curve.size_column, format: curve.line_rate ? bytes : digits, log: true, min: Math.min(...sizes) / 1.2, max: Math.max(...sizes) * 1.2 },
      y: curve.line_rate ? { title: "size over time", format: byteRate, log: failsAtSmallSizes } : { title: "speed over the model's", format: percent },
      series,
    });
  }
  const shown = (value) => signed(Math.round(100 * value) / 100, percent);
  const clause = (value, words) => (value === undefined ? "" : words.replace("%", shown(value)));
  add(node, "ul", curve.bands.map((band) => add(null, "li", `${capital(band.sizes)}: `, add(null, "b", band.verdict.replaceAll("_", " ")),
    clause(band.over_model, ". Time % on the model's"), clause(band.model_limit, " (limit %)"), clause(band.over_siblings, ", % on its siblings'"), ".")));
}

function drawCurves(main, curves, tolerance) {
  const first = 12;
  const pair = add(main, "div.pair");
  for (const curve of curves.slice(0, first)) drawCurve(pair, curve, tolerance);
  const rest = curves.slice(first);
  if (!rest.length) return;
  const node = section(main, "More curves", "Those that failed come first. The page holds up to 200, and --json has the verdict on each.");
  const frame = add(null, "div");
  const show = (index) => {
    frame.replaceChildren();
    drawCurve(frame, rest[index], tolerance);
  };
  choice(node, "Curve", rest.map((curve) => curve.title), 0, show);
  node.append(frame);
  show(0);
}

function drawAcceptance(main, acceptance, curves) {
  drawFailures(main, acceptance.failures);
  bullets(main, acceptance.passed ? "Found nothing wrong in what was checked" : "Checked", acceptance.checked);
  bullets(main, "Not judged", acceptance.not_judged.map((each) => `${each.what}: ${each.reason}`));
  bullets(main, "Remarks", acceptance.remarks);
  drawCurves(main, curves, acceptance.tolerance);
}

function drawValidation(main, { result, views }) {
  const { scores, acceptance } = result;
  const graded = scores.filter((score) => score.graded);
  const means = (graded.length ? graded : scores).map((score) => (score.graded ?? score.ungraded).mean_error);
  const [best, worst] = [percent(Math.min(...means)), percent(Math.max(...means))];
  const accuracy = !means.length ? "No row has a measurement to score" : best === worst ? `The mean error is ${best}` : `Mean errors run from ${best} to ${worst}`;
  const verdict = acceptance && `Acceptance ${acceptance.passed ? "passed" : "failed"} at a tolerance of ${percent(acceptance.tolerance)}`;
  const header = headline(main, "validate", verdict ?? accuracy, `${verdict ? `${accuracy}. ` : ""}Predicted ${count(result.predicted_rows)} of ${counted(result.rows, "row")}.`,
    "Errors are absolute, as a share of the measurement; bias is the mean signed error.");
  if (scores.length) {
    table(header, ["<table", "<measured column", ...errorHeadings], scores.map((score) =>
      [score.graded ? score.table : `${score.table} (ungraded)`, score.column, ...errorCells(score.graded ?? score.ungraded)]));
  }
  if (acceptance) drawAcceptance(main, acceptance, views.curves);
  else warnings(main, result.faults, "Runs that went wrong");
  const pair = add(main, "div.pair");
  for (const score of scores) drawScore(pair, score, views[`${score.table} ${score.column}`] ?? []);
  bullets(main, "Assumed", result.assumptions.map((each) => `${each.text} (${counted(each.rows, "row")})`));
  bullets(main, "Rows with no prediction", result.unpredicted.map((each) => each.reason), 10);
  if (!acceptance) bullets(main, "Files with no measurements to simulate", result.skipped_files);
  bullets(main, "Notes on the tables", result.notes ?? []);
}

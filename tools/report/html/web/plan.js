// The page for a plan: the winner, the Pareto front, and the runners-up.

function candidateName(candidate, several) {
  return `${several ? `${candidate.cluster}, ` : ""}${counted(candidate.gpus, "GPU")}, ${candidate.layout}`;
}

// Time against cost where there is a cost, and otherwise against memory.
function planAxes(winner) {
  const step = { title: "step time", format: seconds, of: (each) => each.step_time_s, range: (each) => each.step_time_range_s };
  if (winner.duration_s !== undefined) {
    return [{ title: "time to finish", format: seconds, of: (each) => each.duration_s, range: (each) => each.duration_range_s },
      { title: "cost", format: large, of: (each) => each.cost, range: (each) => each.cost_range }];
  }
  if (winner.cost_per_million_tokens !== undefined) return [step, { title: "cost of a million tokens", format: digits, of: (each) => each.cost_per_million_tokens }];
  return [step, { title: "memory on the fullest GPU", format: bytes, of: (each) => each.memory.peak_bytes, ownFront: true }];
}

function drawFront(parent, plan, several) {
  const { candidates, limits = {} } = plan;
  const [x, y] = planAxes(candidates[0]);
  const pointOf = (each) => ({ x: x.of(each), y: y.of(each), tip: candidateName(each, several) });
  const byTime = [...candidates].sort((a, b) => x.of(a) - x.of(b) || y.of(a) - y.of(b));
  let least = Infinity;
  const front = byTime.filter((each) => (y.ownFront ? y.of(each) < least && (least = y.of(each)) : each.pareto));
  const winner = pointOf(candidates[0]);
  const [xRange, yRange] = [x.range?.(candidates[0]), y.range?.(candidates[0])];
  const groups = [...new Set(candidates.map((each) => (several ? each.cluster : "")))];
  const allowed = (each) => each.meets_limits !== false;
  const ys = [...candidates.map(y.of), yRange?.low ?? winner.y, yRange?.high ?? winner.y];
  const xs = candidates.map(x.of);
  const guide = (label, colour, points) => ({ label, colour, style: "dashed", points });
  const series = [
    { label: allowed(candidates[0]) ? "the winner, with its range" : "the nearest miss", style: "dots", radius: 8, colour: "#c2453e", points: [winner] },
    xRange && { colour: "#c2453e", points: [xRange.low, xRange.high].map((value) => ({ x: value, y: winner.y })) },
    yRange && { colour: "#c2453e", points: [yRange.low, yRange.high].map((value) => ({ x: winner.x, y: value })) },
    ...groups.map((group, i) => ({
      label: group || "layouts simulated", style: "dots", radius: 4.5, colour: palette.filter((_, index) => index !== 3)[i % (palette.length - 1)],
      points: candidates.filter((each) => allowed(each) && (!several || each.cluster === group)).map(pointOf),
    })),
    { label: "outside a limit", style: "dots", radius: 4.5, colour: "#aab2bd", points: candidates.filter((each) => !allowed(each)).map(pointOf) },
    { label: "Pareto front", style: "steps", colour: "#1b2430", points: front.map(pointOf) },
    limits.deadline_s && x.title !== "step time" && guide("deadline", "#7e5bb5", [Math.min(...ys), Math.max(...ys)].map((value) => ({ x: limits.deadline_s, y: value }))),
    limits.budget && y.title === "cost" && guide("budget", "#8a6d3b", [Math.min(...xs), Math.max(...xs)].map((value) => ({ x: value, y: limits.budget }))),
  ].filter((line) => line && line.points.length);
  const node = section(parent, `The Pareto front: ${x.title} against ${y.title}`, "Lower and further left is better. No candidate beats one on the front in both.");
  chart(node, { tall: true, x: { ...x, zero: false }, y: { ...y, zero: false }, series });
}

function candidateTable(node, candidates, several, most) {
  const has = (key) => candidates.some((each) => each[key] !== undefined);
  const columns = [
    several && ["<cluster", (each) => each.cluster],
    ["GPUs", (each) => count(each.gpus)],
    ["<layout", (each) => each.layout],
    ["step", (each) => seconds(each.step_time_s)],
    ["MFU", (each) => percent(each.mfu)],
    ["memory", (each) => bytes(each.memory.peak_bytes)],
    has("duration_s") && ["to finish", (each) => seconds(each.duration_s)],
    has("cost") ? ["cost", (each) => large(each.cost)] : has("cost_per_million_tokens") && ["a million tokens", (each) => digits(each.cost_per_million_tokens, 3)],
    has("peak_power_w") && ["peak power", (each) => watts(each.peak_power_w)],
    candidates.some((each) => each.misses?.length) && ["<misses", (each) => (each.misses ?? []).join("; ")],
  ].filter(Boolean);
  return table(node, columns.map(([heading]) => heading), candidates.map((each) => columns.map(([, cell]) => cell(each))), most);
}

function drawMegatron(main, megatron) {
  const node = section(main, "The winner for Megatron-LM", megatron.reason ?? "Add your data, tokenizer and learning rate.");
  const { summary, command, note } = megatron.runner_up ?? megatron;
  if (summary) add(node, "p", summary);
  if (command) add(node, "pre", command);
  if (note) add(node, "p.note", note);
}

function drawPlan(main, { result: plan, cut }) {
  const { candidates, search } = plan;
  const winner = candidates[0];
  const several = new Set(candidates.map((each) => each.cluster)).size > 1;
  const [time] = planAxes(winner);
  const range = time.range(winner);
  const what = `${count(winner.nodes)} × ${winner.node}`;
  const title = winner.duration_s === undefined ? `${seconds(winner.step_time_s)} a step on ${what}` : `${what} finish in ${seconds(winner.duration_s)}`;
  const header = headline(main, "plan", winner.meets_limits === false ? `Nothing meets the limits; at best, ${title}` : title,
    `Likely ${seconds(range.low)} to ${seconds(range.high)}, with ${winner.layout}.`, [several && winner.cluster, counted(winner.gpus, "GPU"), winner.fabric].filter(Boolean).join(" · "));
  add(header, "p", plan.reason);
  figures(header, [winner.cost !== undefined && [money(winner.cost, plan.currency), plan.illustrative_prices ? "cost, at illustrative prices" : "cost"], winner.cost_per_million_tokens !== undefined && [money(winner.cost_per_million_tokens, plan.currency), "a million tokens"],
    winner.peak_power_w !== undefined && [watts(winner.peak_power_w), "peak power"], winner.goodput !== undefined && [percent(winner.goodput), "goodput"],
    [large(winner.tokens_per_s), "tokens a second"], [percent(winner.mfu), "MFU"]]);
  warnings(main, [...(plan.too_close_to_call?.length ? [`Too close to call, since their ranges overlap the winner's: ${plan.too_close_to_call.join(", ")}.`] : []),
    ...(cut.candidates ? [`This page holds the best ${count(candidates.length)} of ${count(cut.candidates)} candidates.`] : []), ...(plan.warnings ?? [])]);
  drawFront(main, plan, several);
  if (plan.clusters?.length > 1) {
    const node = section(main, "The best of each cluster");
    candidateTable(node, plan.clusters.map((cluster) => candidates[cluster.candidate]).filter(Boolean), true, 100);
    for (const cluster of plan.clusters.filter((each) => each.reason)) add(node, "p.note", `${cluster.name}: ${cluster.reason}`);
  }
  barRows(section(main, "Where a step's time goes", "For the best candidates, as the mean over ranks."),
    candidates.slice(0, 8).map((each) => ({ label: candidateName(each, several), parts: stepParts(each) })), seconds);
  const note = search && `Of ${counted(search.layouts, "layout")}, ${count(search.over_memory)} did not fit in memory, ${count(search.ruled_out)} were ruled out by bounds` +
    `${search.unexamined ? `, ${count(search.unexamined)} were not examined` : ""} and ${count(search.simulated)} were simulated.`;
  candidateTable(section(main, "Candidates, best first", note), candidates, several, 30).firstChild.classList.add("best");
  if (plan.megatron) drawMegatron(main, plan.megatron);
}

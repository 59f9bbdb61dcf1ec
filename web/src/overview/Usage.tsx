import type { Loaded } from "../api/hooks";
import type { Replies, UsageRow } from "../api/types";
import { Columns, type Stack } from "../charts/Columns";
import * as format from "../lib/format";
import { href, type Params, setParams, useRoute } from "../lib/router";
import { label } from "../lib/text";
import { Segmented, Select } from "../ui/Controls";
import { Card } from "../ui/Figures";
import { Pending } from "../ui/States";
import { bounds, periodFor, periodLabel, starts } from "./periods";

const METRICS = {
  tokens: {
    title: "All tokens",
    of: (r: UsageRow) => format.sum(r.input_tokens, r.output_tokens),
    show: format.compact,
  },
  output: { title: "Output", of: (r: UsageRow) => r.output_tokens, show: format.compact },
  cost: { title: "Estimated cost", of: (r: UsageRow) => r.estimated_cost_usd, show: format.cost },
};

/** What the chart can be split by, and the run filter that leads to one part. */
const GROUPS = { model: "used_model", project: "project", branch: "branch", format: "format" };
type Group = keyof typeof GROUPS;

const NAMED_SERIES = 6;

export function useUsageGroup(): Group {
  const by = useRoute().query.get("by") ?? "";
  return Object.hasOwn(GROUPS, by) ? (by as Group) : "model";
}

function Chart({
  rows,
  group,
  metric,
  filters,
}: {
  rows: UsageRow[];
  group: Group;
  metric: keyof typeof METRICS;
  filters: Params;
}) {
  const { of, show } = METRICS[metric];
  const dated = rows.flatMap((row) => {
    const value = of(row);
    return row.day && value != null ? [{ day: row.day, key: row[group] ?? "", value }] : [];
  });
  const days = dated.map((row) => row.day).sort();
  const [first, last] = [days[0], days.at(-1)];
  if (!first || !last)
    return <p class="card-empty">These runs record no {metric === "cost" ? "priced" : "dated"} model call.</p>;

  const totals = new Map<string, number>();
  for (const { key, value } of dated) totals.set(key, (totals.get(key) ?? 0) + value);
  const keys = [...totals].sort((a, b) => b[1] - a[1]).map(([key]) => key);
  const named = keys.slice(0, NAMED_SERIES);
  const series = named.map((key) => ({
    name: label(key, `No ${group}`),
    href: href("/runs", { ...filters, [GROUPS[group]]: key }),
  }));
  const others = keys.length > NAMED_SERIES ? [{ name: `${keys.length - NAMED_SERIES} more` }] : [];

  const period = periodFor(first, last);
  const stacks = new Map<string, Stack>();
  for (const start of starts(days, period)) {
    const text = periodLabel(start, period);
    const title = period === "month" ? text : `${period === "week" ? "Week of " : ""}${text}, ${start.slice(0, 4)}`;
    // Over several years, a day alone would not say where on the axis it is.
    const tick = period === "week" && first.slice(0, 4) !== last.slice(0, 4) ? `${text} ’${start.slice(2, 4)}` : text;
    stacks.set(start, { label: tick, title, values: new Array(series.length + others.length).fill(null) });
  }
  for (const { day, key, value } of dated) {
    const [since, until] = bounds(day, period);
    const stack = stacks.get(since);
    if (!stack) continue;
    const s = named.includes(key) ? named.indexOf(key) : NAMED_SERIES;
    stack.values[s] = (stack.values[s] ?? 0) + value;
    stack.href ??= href("/runs", { ...filters, ...(period === "day" ? { day } : { since, until }) });
  }
  return <Columns series={[...series, ...others]} stacks={[...stacks.values()]} show={show} />;
}

export function Usage({ usage, filters }: { usage: Loaded<Replies["/api/stats/usage"]>; filters: Params }) {
  const group = useUsageGroup();
  const asked = useRoute().query.get("metric");
  const metric = asked === "output" || asked === "cost" ? asked : "tokens";
  const report = usage.data;
  const undated = format.sum(...(report?.rows.filter((row) => !row.day).map(METRICS[metric].of) ?? []));
  const notes = report && [
    undated &&
      `${METRICS[metric].show(undated)} ${metric === "cost" ? "is" : "tokens are"} left out for having no date.`,
    report.repeats.calls > 0 && `Repeats in resumed logs are left out: ${format.plural(report.repeats.calls, "call")}.`,
    metric === "cost" && `Prices of ${report.prices_date}.`,
    metric === "cost" &&
      report.unpriced_models.length > 0 &&
      `No price for ${label(report.unpriced_models.join(", "))}.`,
    report.truncated && "The chart is cut short: filter the runs to see all of it.",
  ];

  return (
    <Card
      title="Tokens over time"
      hint={report && `Time zone ${report.timezone}`}
      controls={
        <>
          <Segmented
            label="Figure"
            value={metric}
            options={Object.entries(METRICS).map(([name, { title }]) => [name, title])}
            onChange={(value) => setParams({ metric: value })}
          />
          <Select
            label="Split by"
            value={group}
            options={Object.keys(GROUPS).map((name) => [name, `By ${name}`])}
            onChange={(by) => setParams({ by })}
          />
        </>
      }
    >
      <div class="usage-chart">
        {report ? <Chart rows={report.rows} group={group} metric={metric} filters={filters} /> : <Pending on={usage} />}
      </div>
      {notes?.some(Boolean) && <p class="note">{notes.filter(Boolean).join(" ")}</p>}
    </Card>
  );
}

import { ChartColumn } from "lucide-preact";
import type { QueryResult } from "../api/types";
import { Columns } from "../charts/Columns";
import * as format from "../lib/format";
import { setParams, useRoute } from "../lib/router";
import { clean } from "../lib/text";
import { Select } from "../ui/Controls";
import { Empty } from "../ui/States";
import { cellText, isNumeric } from "./Grid";

const MAX_COLUMNS = 150;

export function QuickChart({ result }: { result: QueryResult }) {
  const { query } = useRoute();
  const names = result.columns;
  const numeric = names.filter((_, c) => isNumeric(result.column_types[c]));
  const x = names.find((name) => name === query.get("x")) ?? names.find((n) => !numeric.includes(n)) ?? names[0];
  const y = numeric.find((name) => name === query.get("y")) ?? numeric.find((name) => name !== x) ?? numeric[0];
  if (x === undefined || y === undefined) {
    return (
      <Empty icon={ChartColumn} title="Nothing to chart">
        <p>A chart needs a column of numbers.</p>
      </Empty>
    );
  }

  const stacks = result.rows.slice(0, MAX_COLUMNS).map((row) => {
    const value = Number(cellText(row[names.indexOf(y)]));
    const name = row[names.indexOf(x)];
    return {
      label: name === null ? "NULL" : clean(cellText(name).slice(0, 80)),
      values: [Number.isFinite(value) ? value : null],
    };
  });
  return (
    <div class="quick-chart">
      <div class="inline">
        <Select
          label="Value"
          value={y}
          options={numeric.map((n) => [n, n])}
          onChange={(n) => setParams({ y: n }, true)}
        />
        <span class="muted">by</span>
        <Select
          label="Label"
          value={x}
          options={names.map((n) => [n, n])}
          onChange={(n) => setParams({ x: n }, true)}
        />
        {result.rows.length > MAX_COLUMNS && <span class="muted">The first {MAX_COLUMNS} rows</span>}
      </div>
      <Columns series={[{ name: clean(y) }]} stacks={stacks} show={format.compact} named={!numeric.includes(x)} />
    </div>
  );
}

import { ChevronRight, CornerDownRight, ListX, SearchX } from "lucide-preact";
import { useState } from "preact/hooks";
import { useApi, usePages } from "../api/hooks";
import type { Run } from "../api/types";
import * as format from "../lib/format";
import { useTitle, useWidth } from "../lib/hooks";
import { href, hrefWith, runHref, setParams, useRoute } from "../lib/router";
import { clean, runTitle } from "../lib/text";
import { SearchBox } from "../ui/Controls";
import { Figure, Name, Reward } from "../ui/Figures";
import { inZone, noFilters, RunFilters, useFilters } from "../ui/RunFilters";
import { Caveats, Empty, Pending } from "../ui/States";
import { type Column, Row, Table } from "../ui/Table";

/** A run at its place in the tree of subagents. */
interface Line {
  run: Run;
  depth: number;
  open: boolean;
  toggle(): void;
}

function Title({ run, depth, open, toggle }: Line) {
  const title = runTitle(run);
  return (
    <span class="run-title" style={{ paddingLeft: `${Math.max(0, depth - 1) * 16}px` }}>
      {depth > 0 && <CornerDownRight size={13} class="faint" />}
      <a class="row-link ellipsis" href={runHref(run)} title={`${title}\n${clean(run.file)}`}>
        {title}
      </a>
      {run.is_continuation && <span class="badge">continued</span>}
      {run.is_subagent && depth === 0 && <span class="badge">subagent</span>}
      {run.child_count > 0 && (
        <button
          type="button"
          class="fold-count"
          aria-expanded={open}
          aria-label={`${format.plural(run.child_count, "subagent")} of ${title}`}
          title={format.plural(run.child_count, "subagent")}
          onClick={toggle}
        >
          <ChevronRight size={12} class="chevron" />
          {run.child_count}
        </button>
      )}
    </span>
  );
}

function figure(title: string, sort: string, width: number, show: (run: Run) => string): Column<Line> {
  return { title, sort, width: `${width}px`, numeric: true, cell: ({ run }) => <Figure of={show(run)} /> };
}

/** The columns, each with the narrowest table that has room for it. */
const COLUMNS: [Column<Line>, number][] = [
  [{ title: "Run", sort: "title", width: "minmax(150px, 3.4fr)", cell: (line) => <Title {...line} /> }, 0],
  [
    { title: "Agent", sort: "agent_name", width: "minmax(84px, 1fr)", cell: (l) => <Name text={l.run.agent_name} /> },
    0,
  ],
  [{ title: "Model", sort: "model", width: "minmax(104px, 1.4fr)", cell: (l) => <Name text={l.run.model} /> }, 0],
  [{ title: "Reward", sort: "reward", width: "72px", numeric: true, cell: (l) => <Reward value={l.run.reward} /> }, 0],
  [
    {
      title: "Error",
      sort: "error",
      width: "minmax(64px, 0.9fr)",
      cell: ({ run }) => run.error && <Name text={run.error} class="bad-text" />,
    },
    0,
  ],
  [figure("Steps", "step_count", 60, (run) => format.count(run.step_count)), 0],
  [figure("Calls", "tool_call_count", 60, (run) => format.count(run.tool_call_count)), 1100],
  [figure("Tokens in", "input_tokens", 80, (run) => format.compact(run.input_tokens)), 0],
  [figure("Out", "output_tokens", 60, (run) => format.compact(run.output_tokens)), 960],
  [figure("Cost", "cost_usd", 68, (run) => format.cost(run.cost_usd)), 1200],
  [figure("Time", "duration_ms", 76, (run) => format.duration(run.duration_ms)), 0],
  [figure("Started", "started_at", 142, (run) => format.dateTime(run.started_at)), 0],
];

/** Which runs are unfolded. It outlives the page, so that Back finds them as they were. */
const unfolded = new Set<string>();

function Family({ run, depth, columns }: { run: Run; depth: number; columns: Column<Line>[] }) {
  const id = runHref(run);
  const [, redraw] = useState({});
  // The depth limit ends a cycle of runs that name each other as parent.
  const open = unfolded.has(id) && depth < 8;
  const detail = useApi("/api/run", open ? { file: run.file, document_id: run.document_id } : null);
  function toggle() {
    if (!unfolded.delete(id)) unfolded.add(id);
    redraw({});
  }
  return (
    <>
      <Row columns={columns} row={{ run, depth, open, toggle }} class={depth ? "child" : ""} />
      {open && !detail.data && !detail.error && <Row columns={columns} class="child" />}
      {detail.error && <Row columns={[{ title: "", width: "1fr", cell: clean }]} row={detail.error.message} />}
      {detail.data?.children.map((child) => (
        <Family key={runHref(child)} run={child} depth={depth + 1} columns={columns} />
      ))}
    </>
  );
}

export function NoRuns({ filtered }: { filtered: boolean }) {
  return filtered ? (
    <Empty icon={SearchX} title="No run passes these filters">
      <a class="button" href={hrefWith(noFilters)}>
        Clear the filters
      </a>
    </Empty>
  ) : (
    <Empty icon={ListX} title="No runs in this folder">
      <p>
        Chronicle reads ATIF, ACTF, OpenAI messages, Storyline, and Claude Code and Codex logs.{" "}
        <a href={href("/sources")}>Sources</a> says what it found here, and why a file was skipped.
      </p>
    </Empty>
  );
}

export function Runs() {
  useTitle("Runs");
  const { query } = useRoute();
  const filters = useFilters();
  const q = query.get("q") || null;
  const order = { sort: query.get("sort") ?? "started_at", descending: query.get("direction") !== "asc" };
  const params = { ...inZone(filters), q, sort: order.sort, direction: order.descending ? "desc" : "asc" };
  const pages = usePages("/api/runs", params, 100);
  const [frame, width] = useWidth<HTMLDivElement>();
  const columns = COLUMNS.filter(([c, needs]) => needs <= width || c.sort === order.sort).map(([c]) => c);
  // While another order or filter loads, the old rows stay in view.
  const shown = pages.data ?? (pages.error ? undefined : pages.latest);

  return (
    <div class="page" ref={frame}>
      <div class="toolbar">
        <h1>Runs</h1>
        <span class="badge" role="status" aria-label="Number of runs">
          {format.count(shown?.total)}
        </span>
        <span class="grow" />
        <RunFilters />
        <SearchBox
          label="Filter by title, id or path"
          value={q ?? ""}
          onChange={(text) => setParams({ q: text || null }, true)}
        />
      </div>
      <Caveats on={pages} />
      {!shown ? (
        <Pending on={pages} />
      ) : shown.total === 0 ? (
        <NoRuns filtered={q !== null || Object.keys(filters).length > 0} />
      ) : (
        <Table
          label="Runs"
          resetOn={href("", params)}
          class={pages.data ? "" : "outdated"}
          columns={columns}
          count={shown.total}
          order={order}
          onSort={({ sort, descending }) => setParams({ sort, direction: descending ? "desc" : "asc" })}
          onRange={pages.show}
        >
          {(index) => {
            const [page, at] = pages.data ? pages.at(index) : [shown, index - shown.offset];
            const run = page?.runs[at];
            return run ? (
              <Family key={runHref(run)} run={run} depth={0} columns={columns} />
            ) : (
              <Row columns={columns} />
            );
          }}
        </Table>
      )}
    </div>
  );
}

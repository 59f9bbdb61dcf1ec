import { ChevronLeft, ChevronRight } from "lucide-preact";
import { useLayoutEffect } from "preact/hooks";
import { usePages } from "../api/hooks";
import type { RunRef } from "../api/types";
import { count } from "../lib/format";
import { useKeys } from "../lib/hooks";
import { navigate, type Params, runHref } from "../lib/router";
import { IconButton } from "../ui/Controls";

export const RUNS_PAGE = 100;

interface Place {
  /** The table's filters and order. */
  params: Params;
  index: number;
}

/** Where the table last showed each run. */
const places = new Map<string, Place>();

export function notePlace(run: RunRef, params: Params, index: number) {
  if (places.size > 10_000) places.clear();
  places.set(runHref(run), { params, index });
}

function Arrows({ run, params, index }: Place & { run: RunRef }) {
  const pages = usePages("/api/runs", params, RUNS_PAGE, index);
  useLayoutEffect(() => pages.show(Math.max(0, index - 1), index + 1));
  function runAt(i: number) {
    const [page, at] = pages.at(i);
    return page?.runs[at];
  }
  // A newer snapshot may have moved the run.
  const there = runAt(index);
  const valid = there && runHref(there) === runHref(run);
  function go(by: number) {
    const next = valid && runAt(index + by);
    if (!next) return;
    notePlace(next, params, index + by);
    navigate(runHref(next));
  }
  useKeys({ "[": () => go(-1), "]": () => go(1) });
  if (!valid) return null;

  return (
    <div class="neighbours">
      <span class="muted figure">
        Run {count(index + 1)} of {count(pages.data?.total)}
      </span>
      <IconButton icon={ChevronLeft} label="Previous run" disabled={!runAt(index - 1)} onClick={() => go(-1)} />
      <IconButton icon={ChevronRight} label="Next run" disabled={!runAt(index + 1)} onClick={() => go(1)} />
    </div>
  );
}

/** Leads to the runs before and after this one in the table that the reader came from. */
export function Neighbours({ run }: { run: RunRef }) {
  const place = places.get(runHref(run));
  return place ? <Arrows run={run} {...place} /> : null;
}

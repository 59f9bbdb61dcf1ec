import { ArrowLeftRight } from "lucide-preact";
import { useApi } from "../api/hooks";
import { count } from "../lib/format";
import { type Params, scope, setParams, useRoute } from "../lib/router";
import { clean } from "../lib/text";
import { IconButton, Segmented } from "../ui/Controls";

export const SIDES = ["baseline", "candidate"] as const;
export type Side = (typeof SIDES)[number];
export const SIDE_NAMES = { baseline: "Baseline", candidate: "Candidate" };

const KINDS = { folder: "Folders", model: "Models", agent: "Agents", dataset: "Mounts" };
type Kind = keyof typeof KINDS;

export interface Sides {
  kind: Kind;
  baseline: string | null;
  candidate: string | null;
  /** The values that a side can take, with their numbers of runs. */
  options: { value: string; runs?: number }[] | undefined;
  kinds: Kind[];
  /** What the API takes, once both sides are chosen. */
  params: Params | null;
}

/** The folders that hold runs, and those above them. A folder with others below it has no known count. */
function withParents(folders: { value: string; runs: number }[]) {
  const parents = new Set(
    folders.flatMap(({ value }) => [...value.matchAll(/\//g)].map((slash) => value.slice(0, slash.index))),
  );
  return [...[...parents].map((value) => ({ value })), ...folders.filter(({ value }) => !parents.has(value))];
}

export function useSides(): Sides {
  const { query } = useRoute();
  const facets = useApi("/api/facets").latest;
  const mounts = useApi("/api/mounts", { dataset: null, prefix: null }).latest?.mounts ?? [];
  const kinds = (Object.keys(KINDS) as Kind[]).filter((k) => k !== "dataset" || (mounts.length > 1 && !scope().prefix));
  const fallback = facets && facets.folder.length < 2 && facets.model.length > 1 ? "model" : "folder";
  const kind = kinds.find((k) => k === query.get("by")) ?? fallback;
  const [baseline, candidate] = [query.get("baseline"), query.get("candidate")];
  return {
    kind,
    kinds,
    baseline,
    candidate,
    options:
      kind === "dataset"
        ? mounts.map((mount) => ({ value: mount.name }))
        : kind === "folder"
          ? facets && withParents(facets.folder)
          : facets?.[kind],
    params: baseline && candidate ? { [`baseline_${kind}`]: baseline, [`candidate_${kind}`]: candidate } : null,
  };
}

function Picker({ side, sides }: { side: Side; sides: Sides }) {
  const value = sides[side] ?? "";
  const options = (sides.options ?? []).toSorted((a, b) => a.value.localeCompare(b.value, "en", { numeric: true }));
  const choose = (chosen: string) => setParams({ by: sides.kind, [side]: chosen || null, status: null });
  const known = options.some((option) => option.value === value);
  return (
    <label class="side-picker">
      <span>{SIDE_NAMES[side]}</span>
      <select class="select" value={value} onChange={(event) => choose(event.currentTarget.value)}>
        {!known && <option value={value}>{clean(value) || "Choose…"}</option>}
        {options.map((option) => (
          <option key={option.value} value={option.value}>
            {clean(option.value)}
            {option.runs !== undefined && ` (${count(option.runs)})`}
          </option>
        ))}
      </select>
    </label>
  );
}

export function SidePickers({ sides }: { sides: Sides }) {
  const { kind, kinds, baseline, candidate } = sides;
  return (
    <>
      <Segmented
        label="What to compare"
        value={kind}
        options={kinds.map((k) => [k, KINDS[k]])}
        onChange={(by) => setParams({ by, baseline: null, candidate: null, status: null })}
      />
      <div class="side-pickers">
        <Picker side="baseline" sides={sides} />
        <IconButton
          icon={ArrowLeftRight}
          label="Swap the sides"
          onClick={() => setParams({ baseline: candidate, candidate: baseline })}
        />
        <Picker side="candidate" sides={sides} />
      </div>
    </>
  );
}

import { CircleAlert, CornerLeftUp, MessageSquareOff } from "lucide-preact";
import { useApi } from "../api/hooks";
import type { RunDetail } from "../api/types";
import * as format from "../lib/format";
import { useTitle } from "../lib/hooks";
import { runHref, useRoute } from "../lib/router";
import { clean, runTitle } from "../lib/text";
import { Neighbours } from "../runs/Neighbours";
import { Reader } from "../transcript/Reader";
import { RunPanel } from "../transcript/RunPanel";
import { Name, Reward } from "../ui/Figures";
import { Empty, Pending } from "../ui/States";

function Header({ detail: { run, parent, error_message } }: { detail: RunDetail }) {
  const figures = [
    [format.count(run.step_count), run.step_count === 1 ? "step" : "steps"],
    [format.count(run.tool_call_count), run.tool_call_count === 1 ? "call" : "calls"],
    [format.compact(run.input_tokens), "tokens in"],
    [format.compact(run.output_tokens), "out"],
    [format.cost(run.cost_usd), ""],
    [format.duration(run.duration_ms), ""],
  ].filter(([value]) => value !== format.UNKNOWN);
  return (
    <div class="run-header">
      {parent && (
        <a class="parent" href={runHref(parent)}>
          <CornerLeftUp size={13} />
          <span class="ellipsis">
            {run.is_continuation ? "Continues" : "Subagent of"} {runTitle(parent)}
          </span>
        </a>
      )}
      <div class="run-name">
        <h1 class="ellipsis" title={runTitle(run)}>
          {runTitle(run)}
        </h1>
        {run.reward !== null && <Reward value={run.reward} />}
        <Neighbours run={run} />
      </div>
      <div class="run-figures">
        {run.agent_name && <Name text={run.agent_name} />}
        {run.model && <Name text={run.model} />}
        {figures.map(([value, unit], i) => (
          <span key={i}>
            <b>{value}</b> {unit}
          </span>
        ))}
      </div>
      {run.error && (
        <p class="run-error" title={clean(error_message ?? "")}>
          <CircleAlert size={14} />
          <span>
            <b>{clean(run.error)}</b> {clean(error_message ?? "")}
          </span>
        </p>
      )}
    </div>
  );
}

export function RunPage() {
  const { query } = useRoute();
  const run = { file: query.get("file") ?? "", document_id: query.get("document_id") ?? "" };
  const detail = useApi("/api/run", run);
  const timeline = useApi("/api/run/timeline", run);
  const steps = timeline.data?.steps;
  useTitle(detail.data ? runTitle(detail.data.run) : "Run");
  if (!detail.data) return <Pending on={detail} />;

  return (
    <div class="page" key={runHref(run)}>
      <Header detail={detail.data} />
      {!steps ? (
        <Pending on={timeline} />
      ) : steps.length > 0 ? (
        <Reader run={run} detail={detail.data} steps={steps} />
      ) : (
        <div class="reader">
          <Empty icon={MessageSquareOff} title="This run has no steps">
            <p>Its files record an outcome, but no trajectory.</p>
          </Empty>
          <RunPanel detail={detail.data} steps={steps} />
        </div>
      )}
    </div>
  );
}

import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";

export interface Call {
  tool: string;
  args: object;
  result: string;
  exit?: number;
}

export const bash = (command: string, result: string, exit = 0): Call => ({
  tool: "bash",
  args: { command },
  result,
  exit,
});

export const user = (message: string, more: object = {}) => ({ source: "user", message, ...more });

export function agent(message: string, calls: Call[] = [], more: object = {}) {
  return {
    source: "agent",
    message,
    tool_calls: calls.map((call, i) => ({ tool_call_id: `c${i}`, function_name: call.tool, arguments: call.args })),
    observation: {
      results: calls.map((call, i) => ({
        source_call_id: `c${i}`,
        content: call.result,
        extra: { exit_code: call.exit },
      })),
    },
    ...more,
  };
}

/** An ATIF document whose steps are ten seconds apart. Agent step n reads 100 n tokens and writes 10. */
export function atif(
  id: string,
  steps: { source: string }[],
  model = "heron-1",
  start = "2026-03-01T09:00:00Z",
): string {
  return JSON.stringify({
    schema_version: "ATIF-v1.7",
    session_id: id,
    agent: { name: "tinker", version: "1.0", model_name: model },
    steps: steps.map((step, i) => ({
      step_id: i + 1,
      timestamp: new Date(Date.parse(start) + i * 10_000).toISOString(),
      metrics: step.source === "agent" ? { prompt_tokens: 100 * (i + 1), completion_tokens: 10 } : undefined,
      ...step,
    })),
  });
}

export function write(root: string, files: Record<string, string>) {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(root, name)), { recursive: true });
    writeFileSync(join(root, name), content);
  }
}

// `npm run types` writes schema.d.ts from the server's OpenAPI description, so tsc checks the pages against it.
import type { components, paths } from "./schema";

type Schemas = components["schemas"];

/** The reply to a GET of each route. */
export type Replies = {
  [P in keyof paths]: paths[P] extends { get: { responses: { 200: { content: { "application/json": infer R } } } } }
    ? R
    : never;
};

export type Alignment = Schemas["Alignment"];
export type Browse = Schemas["Browse"];
export type Call = Schemas["Call"];
export type Comparison = Schemas["Comparison"];
export type Match = Schemas["Match"];
export type Outcome = Schemas["Outcome"];
export type QueryResult = Schemas["QueryResult"];
export type RewardRow = Schemas["RewardRow"];
export type Run = Schemas["RunSummary"];
export type RunDetail = Schemas["RunDetail"];
export type Source = Schemas["Source"];
export type Step = Schemas["Step"];
export type TaskComparison = Schemas["TaskComparison"];
export type Text = Schemas["Text"];
export type TimelineStep = Schemas["TimelineStep"];
export type TreeChild = Schemas["TreeChild"];
export type UsageRow = Schemas["UsageRow"];

/** Names a run. A mount is given only for a run outside the page's scope. */
export type RunRef = { file: string; document_id: string; dataset?: string; prefix?: null };
export type Mount = Replies["/api/mounts"]["mounts"][number];

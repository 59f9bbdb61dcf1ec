import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { type ApiError, request } from "../api/client";
import type { QueryResult } from "../api/types";
import { href } from "../lib/router";
import { parseExact } from "../lib/text";

export type QueryState =
  | { is: "idle" | "running" | "cancelled" }
  | { is: "failed"; error: ApiError }
  | { is: "done"; sql: string; result: QueryResult };

export const post = <T>(sql: string, format: string, read: (response: Response) => Promise<T>, signal?: AbortSignal) =>
  request(href("/api/query"), { method: "POST", body: { sql, format, errors: "report" }, read, signal });

/** Runs one query at a time. Dropping the request is what cancels it on the server. */
export function useQuery() {
  const [state, setState] = useState<QueryState>({ is: "idle" });
  const flight = useRef<AbortController>(null);
  useLayoutEffect(() => () => flight.current?.abort(), []);

  function stop(is: "idle" | "running" | "cancelled") {
    flight.current?.abort();
    setState({ is });
  }

  async function run(sql: string) {
    stop("running");
    flight.current = new AbortController();
    const { signal } = flight.current;
    try {
      const result = await post(
        sql,
        "json",
        async (response) => parseExact(await response.text()) as QueryResult,
        signal,
      );
      if (!signal.aborted) setState({ is: "done", sql, result });
    } catch (error) {
      if (!signal.aborted) setState({ is: "failed", error: error as ApiError });
    }
  }

  return { state, run, stop };
}

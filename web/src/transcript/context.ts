import { createContext } from "preact";
import { useContext, useState } from "preact/hooks";
import type { RunRef } from "../api/types";

export type Field = "message" | "reasoning" | "observation" | "arguments" | "result";

/** A place in a run to bring into view: a step, and perhaps a spot in one of its texts. */
export interface Target {
  step: number;
  field?: string | null;
  call?: number | null;
  /** An offset into the field, in code points. */
  at?: number;
}

export interface Reading {
  run: RunRef;
  /** Shows messages as typed, without Markdown. */
  raw: boolean;
  /** Whether reasoning and tool calls start open. */
  expanded: boolean;
  /** What the reader opened or closed. A step forgets its own state when it scrolls out of view. */
  folds: Map<string, boolean>;
  target?: Target;
}

export const ReadingContext = createContext<Reading>(null as never);

export const callFold = (step: number, call: number) => `${step} call ${call}`;

export function useFold(key: string, initially: boolean): [boolean, () => void] {
  const { folds } = useContext(ReadingContext);
  const [, redraw] = useState({});
  const open = folds.get(key) ?? initially;
  return [
    open,
    () => {
      folds.set(key, !open);
      redraw({});
    },
  ];
}

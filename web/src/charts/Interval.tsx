import { type Scale, span } from "./scale";

/** An estimate as a dot, and its confidence interval as a bar. */
export function Interval({ on, value, range }: { on: Scale; value: number | null; range: number[] | null }) {
  const [low, high] = range ?? [];
  return (
    <span class="interval" aria-hidden="true">
      {on.ticks.map((tick) => (
        <i key={tick} class={tick === 0 ? "tick zero" : "tick"} style={{ left: `${on.at(tick)}%` }} />
      ))}
      {low !== undefined && high !== undefined && <i class="range" style={span(on, low, high)} />}
      {value !== null && <i class="dot" style={{ left: `${on.at(value)}%` }} />}
    </span>
  );
}

export function Axis({ on }: { on: Scale }) {
  return (
    <span class="axis" aria-hidden="true">
      {on.ticks.map((tick) => (
        <span key={tick} style={{ left: `${on.at(tick)}%` }}>
          {String(tick).replace("-", "−")}
        </span>
      ))}
    </span>
  );
}

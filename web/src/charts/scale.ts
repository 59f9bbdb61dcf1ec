export interface Scale {
  ticks: number[];
  /** Where a value lies, from 0 to 100. */
  at(value: number): number;
}

/** A scale over some values, widened to round ticks. */
export function scale(values: number[], intervals = 4): Scale {
  const low = values.reduce((a, b) => Math.min(a, b), 0);
  const high = values.reduce((a, b) => Math.max(a, b), 0);
  const rough = (high - low || 1) / intervals;
  const unit = 10 ** Math.floor(Math.log10(rough));
  const step = unit * ([1, 2, 2.5, 5].find((factor) => factor * unit >= rough * 0.999) ?? 10);
  const first = Math.floor(low / step + 1e-9);
  const last = Math.max(first + 1, Math.ceil(high / step - 1e-9));
  return {
    ticks: Array.from({ length: last - first + 1 }, (_, i) => Number(((first + i) * step).toPrecision(12))),
    at: (value) => (100 * (value / step - first)) / (last - first),
  };
}

/** The style of a horizontal span between two values. */
export const span = (on: Scale, from: number, to: number) => ({
  left: `${on.at(from)}%`,
  width: `${on.at(to) - on.at(from)}%`,
});

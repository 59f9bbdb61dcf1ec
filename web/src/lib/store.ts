import { useLayoutEffect, useState } from "preact/hooks";

/** A value outside the component tree that components can follow. */
export class Store<T> {
  private listeners = new Set<() => void>();

  constructor(public value: T) {}

  set(value: T) {
    if (Object.is(value, this.value)) return;
    this.value = value;
    for (const listener of [...this.listeners]) listener();
  }

  subscribe(listener: () => void) {
    this.listeners.add(listener);
    return () => void this.listeners.delete(listener);
  }
}

export function useStore<T>(store: Store<T>): T {
  const [, setSeen] = useState(store.value);
  useLayoutEffect(() => {
    setSeen(store.value);
    return store.subscribe(() => setSeen(store.value));
  }, [store]);
  return store.value;
}

/** What the reader has typed or chosen in this tab. Pages reach it through `useKept`. */

const values = new Map<string, unknown>();
const watchers = new Set<{ key: string; onChange: () => void }>();

/** A browser may forbid its storage, or find it full. Values then last only until a reload. */
function stored<T>(use: (storage: Storage) => T): T | undefined {
  try {
    return use(sessionStorage);
  } catch {
    return undefined;
  }
}

export function readKept(key: string): unknown {
  if (!values.has(key)) {
    values.set(
      key,
      stored((storage): unknown => JSON.parse(storage.getItem(key) ?? 'null')),
    );
  }
  return values.get(key);
}

export function keep(key: string, value: unknown): void {
  values.set(key, value);
  stored((storage) => {
    // If the new value does not fit, a reload must not bring back an older one.
    storage.removeItem(key);
    if (value !== undefined) storage.setItem(key, JSON.stringify(value));
  });
  for (const watcher of watchers) if (watcher.key === key) watcher.onChange();
}

/** Returns what stops it. */
export function watchKept(key: string, onChange: () => void): () => void {
  const watcher = { key, onChange };
  watchers.add(watcher);
  return () => void watchers.delete(watcher);
}

/** For signing out on purpose, after which someone else may use the tab. */
export function forgetKept(): void {
  values.clear();
  stored((storage) => storage.clear());
}

import { useCallback, useLayoutEffect, useState } from 'preact/hooks';
import { useSession } from './session';
import { keep, readKept, watchKept } from './kept';

type Change<T> = T | ((last: T) => T);

/**
 * Like `useState`, but the value outlasts a link, Back, a reload and signing in again in this tab.
 * It is the signed-in developer's alone. It must be JSON, and hold no secret.
 */
export function useKept<T>(name: string, initial: T): [T, (change: Change<T>) => void] {
  const key = JSON.stringify([useSession().developer_uid, name]);
  const [, render] = useState(0);
  useLayoutEffect(() => watchKept(key, () => render((count) => count + 1)), [key]);
  const read = (): T => (readKept(key) ?? initial) as T;
  const set = useCallback(
    (change: Change<T>) =>
      keep(key, typeof change === 'function' ? (change as (last: T) => T)(read()) : change),
    [key],
  );
  return [read(), set];
}

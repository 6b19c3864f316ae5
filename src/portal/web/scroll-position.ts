/**
 * Puts the reader back where they were after Back, Forward or a reload. The browser cannot, because
 * a page is still loading, and too short, when it tries.
 */
import { keep, readKept } from './kept';

const KEY = 'scroll-positions';
const MOST_KEPT = 50;
const LOADING_MS = 15_000;
/** A part that loads last, above the reader's place, still moves it. */
const SETTLING_MS = 1000;
const READER_EVENTS = ['wheel', 'touchstart', 'pointerdown', 'keydown'];

type Position = [entry: string, y: number];

const positions = (): Position[] => (readKept(KEY) ?? []) as Position[];

/** The id of the history's entry that is shown. */
let entry = '';
let restoring: { y: number; stop: () => void } | undefined;

function remember(): void {
  const others = positions().filter(([id]) => id !== entry);
  keep(KEY, [...others.slice(1 - MOST_KEPT), [entry, restoring?.y ?? scrollY]]);
  restoring?.stop();
}

function arrive(): void {
  entry = (history.state as { entry?: string } | null)?.entry ?? Math.random().toString(36);
  history.replaceState({ entry }, '');
  const position = positions().find(([id]) => id === entry);
  if (position) restore(position[1]);
}

/** Scrolls to `y` each time the page grows, until it is there or the reader takes over. */
function restore(y: number): void {
  const ended = new AbortController();
  const observer = new ResizeObserver(() => {
    scrollTo(0, y);
    if (Math.abs(scrollY - y) < 1) setTimeout(stop, SETTLING_MS);
  });
  function stop(): void {
    if (ended.signal.aborted) return;
    ended.abort();
    observer.disconnect();
    restoring = undefined;
  }
  restoring = { y, stop };
  observer.observe(document.body);
  setTimeout(stop, LOADING_MS);
  for (const name of READER_EVENTS) {
    addEventListener(name, stop, { signal: ended.signal, passive: true });
  }
}

/** Like `history.pushState` and `replaceState`, which would lose track of the position. */
export function changeAddress(to: string, replace: boolean): void {
  if (replace) return history.replaceState({ entry }, '', to);
  remember();
  // Signing in by a link clears the entry's state.
  history.replaceState({ entry }, '');
  history.pushState(null, '', to);
  arrive();
}

history.scrollRestoration = 'manual';
addEventListener('pagehide', remember);
addEventListener('popstate', ({ isTrusted }) => {
  // The router sends this event too, after `changeAddress`.
  if (!isTrusted) return;
  remember();
  arrive();
});
arrive();

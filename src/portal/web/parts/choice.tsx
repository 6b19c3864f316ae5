import type { VNode } from 'preact';
import { COMPARE, compareAddress, labelledAddress } from '../addresses';
import { Link } from '../router';
import { useKept } from '../use-kept';

/** The submissions that are ticked for a comparison. They stay ticked across pages and filters. */
export interface Choice {
  ids: string[];
  toggle: (id: string) => void;
  clear: () => void;
}

export function useChoice(list: string): Choice {
  const [ids, setIds] = useKept<string[]>(`${list}/ticked`, []);
  return {
    ids,
    toggle: (id) =>
      setIds((last) => (last.includes(id) ? last.filter((one) => one !== id) : [...last, id])),
    clear: () => setIds([]),
  };
}

export function Tick({ id, choice }: { id: string; choice: Choice }): VNode {
  return (
    <label class="checkbox tick">
      <input
        type="checkbox"
        aria-label={`Compare ${id}`}
        checked={choice.ids.includes(id)}
        onChange={() => choice.toggle(id)}
      />
    </label>
  );
}

/** Links to a comparison of the ticked submissions, or else of all with the list's label. */
export function CompareBar({ choice, label }: { choice: Choice; label: string }): VNode {
  const { ids } = choice;
  return (
    <div class="row compare-bar">
      {ids.length > 1 ? (
        <Link class="button" to={compareAddress(ids)}>
          Compare these {ids.length}
        </Link>
      ) : label && ids.length === 0 ? (
        <Link class="button" to={labelledAddress(COMPARE, label)}>
          Compare all with this label
        </Link>
      ) : (
        <span class="hint">Tick two or more to compare them.</span>
      )}
      {ids.length > 0 && (
        <button class="quiet" onClick={choice.clear}>
          Untick all
        </button>
      )}
    </div>
  );
}

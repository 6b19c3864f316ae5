import type { VNode } from 'preact';
import { useId } from 'preact/hooks';
import { client } from '../client';
import { useRequest } from '../use-request';
import type { Binding } from './field';

const TYPING_MS = 150;

/** A field for one label, which suggests those in use. It still works if they fail to load. */
export function LabelFilter({ value, onValue }: Binding): VNode {
  const id = useId();
  const part = value.trim();
  const labels = useRequest(part, (signal) => client.labels(part, signal), TYPING_MS).value;
  return (
    <div class="field">
      <label for={id}>Label</label>
      <input
        id={id}
        type="text"
        list={`${id}-labels`}
        value={value}
        placeholder="Any"
        autocomplete="off"
        autocapitalize="off"
        spellcheck={false}
        onInput={({ currentTarget }) => onValue(currentTarget.value)}
      />
      <datalist id={`${id}-labels`}>
        {labels?.map((label) => (
          <option key={label} value={label} />
        ))}
      </datalist>
    </div>
  );
}

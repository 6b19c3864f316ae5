import type { ComponentChildren, VNode } from 'preact';
import { useId, useLayoutEffect, useRef } from 'preact/hooks';

/** What ties a field to a form's state. */
export interface Binding {
  value: string;
  onValue: (value: string) => void;
  error?: string;
}

interface FieldProps extends Binding {
  label: string;
  hint?: ComponentChildren;
  placeholder?: string;
  /** Makes it a menu, of values and their names. */
  options?: Record<string, string>;
  /** Makes it a text area. */
  rows?: number;
  kind?: 'code' | 'secret' | 'search';
}

/** A labelled control, whose hint and error are read out with it. An error unfolds its section. */
export function Field(props: FieldProps): VNode {
  const { label, value, onValue, hint, error, placeholder, options, rows, kind } = props;
  const id = useId();
  const box = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    if (error) box.current?.closest('details')?.setAttribute('open', '');
  }, [error]);
  const control = {
    id,
    value,
    class: kind,
    'aria-invalid': error ? true : undefined,
    'aria-describedby': error || hint ? `${id}-note` : undefined,
    onInput: (event: { currentTarget: { value: string } }) => onValue(event.currentTarget.value),
  };
  const typed = {
    ...control,
    placeholder,
    autocomplete: 'off',
    ...(kind && { spellcheck: false, autocapitalize: 'off' as const }),
  };
  return (
    <div class="field" ref={box}>
      <label for={id}>{label}</label>
      {options ? (
        <select {...control}>
          {Object.entries(options).map(([option, name]) => (
            <option key={option} value={option}>
              {name}
            </option>
          ))}
          {/* A kept choice may no longer be offered, and must not be sent unseen. */}
          {!Object.hasOwn(options, value) && <option value={value}>{value}</option>}
        </select>
      ) : rows ? (
        <textarea {...typed} rows={rows} />
      ) : kind === 'secret' ? (
        <input {...typed} type="password" />
      ) : (
        <input {...typed} type="text" />
      )}
      {(error || hint) && (
        <p id={`${id}-note`} class={error ? 'error' : 'hint'} role={error ? 'alert' : undefined}>
          {error || hint}
        </p>
      )}
    </div>
  );
}

export function Checkbox(props: {
  label: string;
  checked: boolean;
  onValue: (checked: boolean) => void;
}): VNode {
  return (
    <label class="checkbox">
      <input
        type="checkbox"
        checked={props.checked}
        onChange={({ currentTarget }) => props.onValue(currentTarget.checked)}
      />
      {props.label}
    </label>
  );
}

import type { VNode } from 'preact';
import { DEFAULT_GENERATION_PARAMS, type GenerationParams } from '../../../../chat/generation';
import { type Binding, Field } from '../../parts/field';
import { Card } from '../../parts/page';
import { PARAMETER_LABELS } from '../../wording';
import type { Draft, FormPart } from './draft';

const NUMBERS = [
  ...['temperature', 'top_p', 'min_p', 'top_k', 'presence_penalty', 'frequency_penalty'],
  ...['repetition_penalty', 'best_of', 'max_input_tokens', 'max_output_tokens'],
] as const;

/** The optional samplers, each with the engine's default. */
const DRY_AND_XTC = [
  ['dry_multiplier', 'off'],
  ['dry_base', '1.75'],
  ['dry_allowed_length', '2'],
  ['dry_penalty_last_n', 'no limit'],
  ['xtc_probability', 'off'],
  ['xtc_threshold', '0.1'],
] as const;

interface ParameterProps {
  value: Draft['generation'];
  errors: FormPart['errors'];
  onValue: (value: Draft['generation']) => void;
}

export function GenerationFields(props: FormPart & { defaults?: GenerationParams }): VNode {
  const { draft, change, errors, defaults = DEFAULT_GENERATION_PARAMS } = props;
  return (
    <Card title="Generation" aside={<span class="hint">Empty fields take the value shown</span>}>
      <ParameterFields
        path="generation_params"
        value={draft.generation}
        onValue={(generation) => change({ generation })}
        {...{ errors, defaults }}
      />
    </Card>
  );
}

export function OverrideFields(props: ParameterProps): VNode {
  return (
    <Card title="Overrides" aside={<span class="hint">Empty fields keep each member's own</span>}>
      <ParameterFields path="override" {...props} />
    </Card>
  );
}

function ParameterFields(
  props: ParameterProps & { path: string; defaults?: GenerationParams },
): VNode {
  const { value, onValue, errors, path, defaults } = props;
  const bind = (name: keyof GenerationParams): Binding & { label: string } => ({
    label: PARAMETER_LABELS[name],
    value: value[name] ?? '',
    error: errors[`${path}.${name}`],
    onValue: (text) => onValue({ ...value, [name]: text }),
  });
  return (
    <>
      <div class="fields">
        {NUMBERS.map((name) => (
          <Field
            key={name}
            placeholder={defaults && `${defaults[name] ?? 'off'}`}
            {...bind(name)}
          />
        ))}
      </div>
      <Field
        kind="code"
        rows={2}
        placeholder={defaults && '\\n'}
        hint={'One a line. Write \\n for a line break.'}
        {...bind('stopping_words')}
      />
      <details>
        <summary>DRY and XTC samplers</summary>
        <div class="stack">
          <div class="fields">
            {DRY_AND_XTC.map(([name, usual]) => (
              <Field key={name} placeholder={defaults && usual} {...bind(name)} />
            ))}
          </div>
          <Field
            kind="code"
            rows={4}
            placeholder={defaults && '\\n\n:\n"\n*'}
            hint="One a line. A repeat is not followed across them."
            {...bind('dry_sequence_breakers')}
          />
        </div>
      </details>
    </>
  );
}

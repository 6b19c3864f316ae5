import type { VNode } from 'preact';
import { TEMPLATE_FIELDS, type Templates } from '../../../../chat/formatter';
import { PRESET_NAMES } from '../../../../chat/formatter-presets';
import {
  anyOf,
  expectsBos,
  fillSections,
  inOrder,
  promptSections,
  spanText,
  withOneBos,
} from '../../../../chat/prompt-parts';
import { SAMPLE_CONVERSATION as SAMPLE } from '../../../../chat/sample';
import type { TokenizerFacts } from '../../../../quantizer/model';
import type { Findings } from '../../../../submission/findings';
import { Checkbox, Field } from '../../parts/field';
import { Card } from '../../parts/page';
import { TEMPLATE_LABELS } from '../../wording';
import type { FormPart } from './draft';

const { chat_history: history, ...persona } = SAMPLE;
const SAMPLE_TEXT = new RegExp(
  `(${anyOf([...Object.values(persona), ...history.map(({ message }) => message)])})`,
);

export function FormatFields(props: FormPart & { templates?: Templates }): VNode {
  const { draft, change, errors, templates } = props;
  const { preset, edits } = draft;
  const options = ['' as const, ...PRESET_NAMES].map((name): [string, string] => [
    name,
    `${name || "The model's own"}${edits[name] ? ', edited' : ''}`,
  ]);
  const edit = (edited?: Templates): void => change({ edits: { ...edits, [preset]: edited } });
  return (
    <Card title="Prompt format">
      <Field
        label="Preset"
        options={Object.fromEntries(options)}
        value={preset}
        error={errors['formatter.preset']}
        onValue={(chosen) => change({ preset: PRESET_NAMES.find((name) => name === chosen) ?? '' })}
      />
      {templates && (
        <details>
          <summary>Edit the templates</summary>
          <div class="stack">
            {!preset && !edits[preset] && (
              <p class="hint">
                These are the nearest to the model's own format. Once edited, they replace it.
              </p>
            )}
            {TEMPLATE_FIELDS.map((field) => (
              <Field
                key={field}
                label={TEMPLATE_LABELS[field]}
                kind="code"
                rows={3}
                value={templates[field]}
                error={errors[`formatter.${field}`]}
                onValue={(text) => edit({ ...templates, [field]: text })}
              />
            ))}
            {edits[preset] && (
              <div class="row">
                <button type="button" onClick={() => edit()}>
                  Drop these edits
                </button>
              </div>
            )}
          </div>
        </details>
      )}
      <Checkbox
        label="Cut a long history at whole messages"
        checked={draft.truncate_by_message}
        onValue={(truncate_by_message) => change({ truncate_by_message })}
      />
    </Card>
  );
}

/** `chosen` templates are filled here, as they are typed. The model's own format comes from Preflight. */
export function Preview({ chosen, findings }: { chosen?: Templates; findings?: Findings }): VNode {
  const text = chosen ? filled(chosen, findings?.facts.tokenizer) : findings?.preview;
  if (!text) {
    return (
      <Card title="Prompt preview">
        <p class="muted">
          {findings
            ? "The model's chat template fails on a sample chat. Choose a preset."
            : 'Name a repository or choose a preset to see what the model will read.'}
        </p>
      </Card>
    );
  }
  const source =
    !chosen && findings?.uses_chat_template ? "the model's chat template" : 'the templates';
  return (
    <Card title="Prompt preview">
      <pre tabIndex={0}>
        {text.split(SAMPLE_TEXT).map((part, index) => (index % 2 ? <mark>{part}</mark> : part))}
      </pre>
      <p class="hint">Marked text comes from a sample chat, and the rest from {source}.</p>
    </Card>
  );
}

function filled(templates: Templates, tokenizer?: TokenizerFacts): string {
  const sections = promptSections({ ...templates, truncate_by_message: false }, SAMPLE);
  const spans = fillSections(inOrder(sections), SAMPLE);
  return spanText(
    withOneBos(spans, tokenizer?.bos_token ?? null, !!tokenizer && expectsBos(tokenizer)),
  );
}

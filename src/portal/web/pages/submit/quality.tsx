import type { ComponentChildren, VNode } from 'preact';
import { Field } from '../../parts/field';
import { Card } from '../../parts/page';
import type { FormPart, SharedDraft } from './draft';
import { bind } from './frame';

export function QualityFields({
  children,
  ...form
}: FormPart<SharedDraft> & { children?: ComponentChildren }): VNode {
  return (
    <Card title="Quality" aside={<span class="hint">All optional</span>}>
      <Field
        label="Baseline"
        kind="code"
        hint="The id of a submission to compare this one with."
        {...bind(form, 'baseline')}
      />
      <Field
        label="Checks"
        kind="code"
        rows={3}
        placeholder='{"prompt": "What is the capital of France?", "contains": "Paris"}'
        hint="JSON Lines or CSV: a prompt, with contains, not_contains, matches, equals or is_json."
        {...bind(form, 'checks')}
      />
      <Field
        label="Held-out conversations"
        kind="code"
        rows={3}
        placeholder='{"messages": [{"role": "user", "content": "Hello"}]}'
        hint="JSON Lines. They replace Paddock's English test text and prompts."
        {...bind(form, 'conversations')}
      />
      {children}
    </Card>
  );
}

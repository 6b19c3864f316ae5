import type { VNode } from 'preact';
import { Field } from '../../parts/field';
import { Card } from '../../parts/page';
import type { FormPart } from './draft';
import { type OtherSettings, readSettings } from './other-settings';

export function OtherSettingsField(props: FormPart<OtherSettings>): VNode | null {
  const { other } = props.draft;
  if (other === undefined) return null;
  return (
    <Card title="Also submitted">
      <Field
        label="Other settings"
        kind="code"
        rows={5}
        hint="The original has these too, and the form has no field for them. Empty this to drop them."
        value={other}
        error={readSettings(other) ? undefined : 'Write a JSON object, or leave it empty.'}
        onValue={(other) => props.change({ other })}
      />
    </Card>
  );
}

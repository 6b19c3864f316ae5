import type { VNode } from 'preact';
import type { BlendSubmission } from '../../../../chat/composite';
import { client } from '../../client';
import { placeErrors } from '../../field-errors';
import { type Binding, Field } from '../../parts/field';
import { Card, Notice } from '../../parts/page';
import { DeployedCard } from './deployed';
import {
  type Draft,
  EMPTY_SHARED,
  generationDraftOf,
  generationOf,
  numberOf,
  type SharedDraft,
  sharedDraftOf,
  sharedOf,
} from './draft';
import { bind, LABELS, NAME, Origin, SubmitButton, SubmitFrame } from './frame';
import { OverrideFields } from './generation';
import {
  type OtherSettings,
  otherSettingsOf,
  readSettings,
  withOtherSettings,
} from './other-settings';
import { OtherSettingsField } from './other-settings-field';
import { QualityFields } from './quality';
import { type Start, useForm } from './use-form';

const FIELDS =
  /^(submissions(\[\d+\]\.(submission_id|weight|override))?|override\.[a-z_]+|model_name|labels|baseline|checks|conversations)/;

interface Member {
  id: string;
  weight: string;
  /** As JSON. Only a member of a copied blend can have it. */
  override?: string;
}

interface BlendDraft extends SharedDraft, OtherSettings {
  members: Member[];
  override: Draft['generation'];
}

const BLANK: Member = { id: '', weight: '1' };
const EMPTY: BlendDraft = { ...EMPTY_SHARED, members: [BLANK, BLANK], override: {} };
const isFilled = ({ id }: Member): boolean => id.trim() !== '';

function blendOf(draft: BlendDraft): object {
  const submissions = draft.members.filter(isFilled).map(({ id, weight, override }) => ({
    submission_id: id.trim(),
    weight: numberOf(weight.trim() || BLANK.weight),
    override: override?.trim() ? (readSettings(override) ?? override) : undefined,
  }));
  const body = { submissions, override: generationOf(draft.override), ...sharedOf(draft) };
  return withOtherSettings(body, draft);
}

function draftOf(input: BlendSubmission): BlendDraft {
  const [shared, { submissions }] = sharedDraftOf(input);
  const [override, untyped] = generationDraftOf(input.override);
  const members = submissions.map((member) => ({
    id: member.submission_id,
    weight: String(member.weight),
    override: member.override && JSON.stringify(member.override),
  }));
  return { ...shared, members, override, other: otherSettingsOf({ override: untyped }) };
}

export function SubmitBlendPage(): VNode {
  return <SubmitFrame kind="blend" empty={EMPTY} draftOf={draftOf} form={BlendForm} />;
}

function BlendForm(start: Start<BlendDraft>): VNode {
  const sending = useForm(start);
  const { draft, change } = sending;
  const errors = placeErrors(sending.error, 'form', FIELDS);
  const form = { draft, change, errors };
  const { members } = draft;

  function submit(event: Event): void {
    event.preventDefault();
    if (!readSettings(draft.other)) sending.showFirstError();
    else sending.submit((key) => client.submitBlend(blendOf(draft), key));
  }

  function add(id: string): void {
    const blank = members.findIndex((member) => !isFilled(member));
    const filled = members.map((member, index) => (index === blank ? { ...member, id } : member));
    change({ members: blank < 0 ? [...members, { ...BLANK, id }] : filled });
  }

  return (
    <>
      <Origin {...sending} />
      <form class="columns" ref={sending.element} onSubmit={submit}>
        <div class="stack interleaved">
          <Card title="Blend">
            <MemberFields {...{ members, errors }} onValue={(members) => change({ members })} />
            <Field {...NAME} {...bind(form, 'model_name')} />
            <Field {...LABELS} {...bind(form, 'labels')} />
          </Card>
          <OverrideFields
            value={draft.override}
            errors={errors}
            onValue={(override) => change({ override })}
          />
          <OtherSettingsField {...form} />
          <QualityFields {...form} />
        </div>
        <div class="stack interleaved">
          <DeployedCard chosen={members.map(({ id }) => id.trim())} onAdd={add} />
          <SubmitButton form={sending} error={errors.form} />
        </div>
      </form>
    </>
  );
}

function MemberFields(props: {
  members: Member[];
  errors: Record<string, string>;
  onValue: (members: Member[]) => void;
}): VNode {
  const { members, errors, onValue } = props;
  // The error for an unknown or undeployed member names its id, and not its row.
  const refusals = errors.submissions?.split('\n') ?? [];
  const names = (refusal: string, { id }: Member): boolean =>
    refusal.match(/[\w-]+/g)?.includes(id.trim()) ?? false;
  const rest = refusals.filter((refusal) => !members.some((member) => names(refusal, member)));
  return (
    <>
      {members.map((member, index) => {
        // Blank rows are not sent, so the portal does not count them.
        const path = `submissions[${members.slice(0, index).filter(isFilled).length}]`;
        const bindMember = (name: keyof Member, field: string): Binding => ({
          value: member[name] ?? '',
          error: isFilled(member) ? errors[`${path}.${field}`] : undefined,
          onValue: (text) =>
            onValue(members.map((old, at) => (at === index ? { ...old, [name]: text } : old))),
        });
        const id = bindMember('id', 'submission_id');
        return (
          <div class="member" key={index}>
            <Field
              label={`Member ${index + 1}`}
              kind="code"
              placeholder="A submission's id"
              {...id}
              error={id.error ?? refusals.find((refusal) => names(refusal, member))}
            />
            <Field
              label={`Weight ${index + 1}`}
              placeholder={BLANK.weight}
              {...bindMember('weight', 'weight')}
            />
            <button
              type="button"
              class="quiet"
              aria-label={`Remove member ${index + 1}`}
              onClick={() => onValue(members.filter((_, at) => at !== index))}
            >
              ✕
            </button>
            {member.override !== undefined && (
              <div class="own-overrides">
                <Field
                  label={`Overrides of member ${index + 1}`}
                  kind="code"
                  hint="As JSON. They win over the blend's."
                  {...bindMember('override', 'override')}
                />
              </div>
            )}
          </div>
        );
      })}
      {rest.length > 0 && <Notice tone="bad">{rest.join('\n')}</Notice>}
      <div class="row">
        <button type="button" onClick={() => onValue([...members, BLANK])}>
          Add a member
        </button>
      </div>
    </>
  );
}

import type { VNode } from 'preact';
import { type FunctionSubmission, membersCalledIn } from '../../../../chat/composite';
import { client } from '../../client';
import { placeErrors } from '../../field-errors';
import { Field } from '../../parts/field';
import { Card } from '../../parts/page';
import { DeployedCard } from './deployed';
import { EMPTY_SHARED, type SharedDraft, sharedDraftOf, sharedOf } from './draft';
import { bind, LABELS, NAME, Origin, SubmitButton, SubmitFrame } from './frame';
import { QualityFields } from './quality';
import { type Start, useForm } from './use-form';

const FIELDS = /^(source|members|model_name|labels|baseline|checks|conversations)/;
const PLACEHOLDER = 'member-id';
const EXAMPLE = `export default async function reply(conversation, { call }) {
  return await call('${PLACEHOLDER}', conversation, { temperature: 0.7 });
}
`;

interface FunctionDraft extends SharedDraft {
  source: string;
  members: string;
}

const EMPTY: FunctionDraft = { ...EMPTY_SHARED, source: EXAMPLE, members: '' };

/** Members that the source spells out follow its edits, so they are not listed again. */
function draftOf(input: FunctionSubmission): FunctionDraft {
  const [shared, { source, members }] = sharedDraftOf(input);
  const called = membersCalledIn(source);
  return { ...shared, source, members: members.filter((id) => !called.includes(id)).join('\n') };
}

export function SubmitFunctionPage(): VNode {
  return <SubmitFrame kind="function" empty={EMPTY} draftOf={draftOf} form={FunctionForm} />;
}

function FunctionForm(start: Start<FunctionDraft>): VNode {
  const sending = useForm(start);
  const { draft, change } = sending;
  const { source } = draft;
  const members = draft.members.split(/[\s,;]+/).filter(Boolean);
  const errors = placeErrors(sending.error, 'form', FIELDS);
  // The portal puts a refused member under the source, also one that only the list names.
  const refused = /^This names (\S+),/.exec(errors.source ?? '')?.[1];
  if (errors.source && refused && !source.includes(refused)) {
    errors.members = errors.source;
    delete errors.source;
  }
  const form = { draft, change, errors };
  const add = (id: string): void =>
    change({
      source: source.replace(`'${PLACEHOLDER}'`, () => `'${id}'`),
      members: [...members, id].join('\n'),
    });
  function submit(event: Event): void {
    event.preventDefault();
    sending.submit((key) => client.submitFunction({ source, members, ...sharedOf(draft) }, key));
  }

  return (
    <>
      <Origin {...sending} />
      <form class="columns" ref={sending.element} onSubmit={submit}>
        <Card title="Function">
          <Field
            label="Source"
            kind="code"
            rows={12}
            hint="It has no files, network or processes, and its time, memory and calls are limited."
            {...bind(form, 'source')}
          />
          <Field
            label="Members"
            kind="code"
            rows={3}
            hint="The ids that it calls, one a line. Optional where each call spells out its id."
            {...bind(form, 'members')}
          />
          <Field {...NAME} {...bind(form, 'model_name')} />
          <Field {...LABELS} {...bind(form, 'labels')} />
        </Card>
        <div class="stack">
          <DeployedCard chosen={members} onAdd={add} />
          <QualityFields {...form} />
          <SubmitButton form={sending} error={errors.form} />
        </div>
      </form>
    </>
  );
}

import type { VNode } from 'preact';
import { type BlendSubmission, isComposite } from '../../../../chat/composite';
import { TEMPLATE_FIELDS } from '../../../../chat/formatter';
import type { FormatterChoice } from '../../../../chat/formatter-input';
import type { AnySubmission } from '../../../../submission/composite-input';
import type { Submission } from '../../../../submission/input';
import type { SubmissionRecord } from '../../../../submission/record';
import { settingText } from '../../../../submission/setting-text';
import { submissionAddress } from '../../addresses';
import { Card, Facts, Loading, Problem } from '../../parts/page';
import { Link } from '../../router';
import type { Requested } from '../../use-request';
import { FIELD_LABELS, TEMPLATE_LABELS } from '../../wording';
import { jsonLines } from '../submit/draft';
import { copyAddress } from '../submit/frame';

/** All that was submitted, for its developer and operators. */
export function InputCard(props: {
  record: SubmissionRecord;
  input: Requested<AnySubmission>;
}): VNode {
  const { value, error, reload } = props.input;
  return (
    <Card
      title="As submitted"
      aside={
        <Link class="button" to={copyAddress(props.record)}>
          Edit and submit again
        </Link>
      }
    >
      {error && <Problem error={error} onRetry={reload} />}
      {!value && !error && <Loading what="the input" />}
      {value && <Substance input={value} />}
      <List title="Checks" rows={value?.checks} />
      <List title="Held-out conversations" rows={value?.conversations} />
    </Card>
  );
}

/** What decides its replies: a function's source, a blend's members, or a model's settings. */
export function Substance({ input }: { input: AnySubmission }): VNode {
  if (!isComposite(input)) return <Model {...input} />;
  return input.kind === 'function' ? <Text of={input.source} /> : <Blend {...input} />;
}

function Model(input: Submission): VNode {
  return (
    <>
      <Facts
        of={{
          Repository: input.model_repo,
          Revision: input.revision,
          Subfolder: input.subfolder,
          File: input.model_file,
          'Base model': input.base_model,
          Engine: input.engine,
          'Weight type': input.quantization,
          Preset: describeChoice(input.formatter) ?? "The model's own",
          'Reward model': input.reward_repo,
          'Reward formatter': describeChoice(input.reward_formatter),
          Generation: describeParameters(input.generation_params),
          Baseline: input.baseline,
          Profile: input.skip_profile && 'Skipped',
        }}
      />
      <Templates title="Templates" of={input.formatter} />
      <Templates title="The reward model's templates" of={input.reward_formatter} />
    </>
  );
}

function Blend({ submissions, override }: BlendSubmission): VNode {
  return (
    <>
      <table aria-label="Members and weights">
        <thead>
          <tr>
            <th scope="col">Member</th>
            <th scope="col">Weight</th>
          </tr>
        </thead>
        <tbody>
          {submissions.map((member) => (
            <tr>
              <th scope="row">
                <Link to={submissionAddress(member.submission_id)}>{member.submission_id}</Link>
                <p class="hint">{describeParameters(member.override)}</p>
              </th>
              <td>{member.weight}</td>
            </tr>
          ))}
        </tbody>
      </table>
      <Facts of={{ Overrides: describeParameters(override) || 'None' }} />
    </>
  );
}

function describeParameters(parameters: object = {}): string {
  return Object.entries(parameters)
    .map(([name, value]) => `${FIELD_LABELS[name] ?? name} ${settingText(value)}`)
    .join(' · ');
}

function describeChoice(choice: FormatterChoice = {}): string | undefined {
  const parts = [
    choice.preset,
    TEMPLATE_FIELDS.some((field) => choice[field] !== undefined) && 'the templates below',
    choice.truncate_by_message && 'a long history cut at whole messages',
  ];
  return parts.filter(Boolean).join(', with ') || undefined;
}

function Templates({ title, of = {} }: { title: string; of?: FormatterChoice }): VNode | null {
  const given = TEMPLATE_FIELDS.filter((field) => of[field] !== undefined);
  if (given.length === 0) return null;
  const texts = given.map((field): [string, VNode] => [
    TEMPLATE_LABELS[field],
    <Text of={of[field] ?? ''} />,
  ]);
  return (
    <details open>
      <summary>{title}</summary>
      <Facts of={Object.fromEntries(texts)} />
    </details>
  );
}

function List({ title, rows }: { title: string; rows?: object[] }): VNode | null {
  if (!rows) return null;
  return (
    <details>
      <summary>
        {title} ({rows.length})
      </summary>
      <Text of={jsonLines(rows)} />
    </details>
  );
}

function Text({ of }: { of: string }): VNode {
  return <pre tabIndex={0}>{of}</pre>;
}
